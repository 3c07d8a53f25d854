// The float sum at every size, and a user's operator.
#include "whole.hpp"

#include <cmath>

namespace bench {
namespace {

struct alignas(16) matrix {
  std::uint32_t a, b, c, d;
};

/// Reads a value as a matrix whose determinant is odd, so that a long product does not decay to 0.
struct invertible {
  LF_INLINE matrix operator()(matrix m) const { return {m.a | 1, m.b & ~1U, m.c, m.d | 1}; }
};

struct multiply {
  LF_INLINE matrix operator()(matrix x, matrix y) const {
    return {x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d, x.c * y.a + x.d * y.c,
            x.c * y.b + x.d * y.d};
  }
};

/// The time of one of `calls` launches that were captured in a graph.
double time_in_graph(const harness& h, const launch& work, int calls) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaStreamBeginCapture(h.gpu.stream(), cudaStreamCaptureModeGlobal));
  for (int i = 0; i < calls; ++i) work(i % 2);
  check(cudaStreamEndCapture(h.gpu.stream(), &graph));
  check(cudaGraphInstantiate(&ready, graph));
  const double seconds = h.time([&](int) { check(cudaGraphLaunch(ready, h.gpu.stream())); });
  check(cudaGraphExecDestroy(ready));
  check(cudaGraphDestroy(graph));
  return seconds / calls;
}

}  // namespace

void whole_arrays(harness& h) {
  for (const int skip : {0, 1}) {
    const std::string name = skip == 0 ? "whole: sum float32" : "whole: sum float32, misaligned";
    if (!h.wants(name)) continue;
    h.fill<float>();
    h.report({name, gib, time_whole<float>(h, name, lf::sum, skip), "CUB",
              time_cub_sum<float>(h, skip), 0, skip == 0 ? 0.99 : 0.97});
  }
  if (const std::string name = "whole: product of 2x2 matrices"; h.wants(name)) {
    h.fill<std::uint32_t>();
    const auto product = lf::map(invertible{}, lf::fold(multiply{}));
    h.report({.name = name,
              .bytes = gib,
              .seconds = time_whole<matrix>(h, name, product),
              .ceiling_target = 0.85});
  }
}

void small_arrays(harness& h) {
  for (const bool in_graph : {false, true}) {
    for (const int bits : {10, 14, 16, 18, 20, 22, 24, 26}) {
      const std::string name =
          "size: sum of 2^" + std::to_string(bits) + (in_graph ? ", in a graph" : ", on a stream");
      if (!h.wants(name) || (in_graph && bits > 20)) continue;
      h.fill<float>();
      const int64_t count = int64_t{1} << bits;
      // Each call reads the next stretch of the input.
      int64_t at = 0;
      const auto next = [&](int copy) {
        return h.input<float>(copy) + std::exchange(at, (at + count) % (gib / 4));
      };
      const launch ours = [&](int copy) {
        lf::reduce_into(h.gpu, lf::view(next(copy), count), lf::sum, h.output<float>());
      };
      const launch theirs = [&](int copy) { cub_sum(h, next(copy), count, h.output<float>()); };
      h.run_once<float>(ours);
      const float expected = lf::reduce(lf::cpu{}, lf::view(h.on_host<float>(), count), lf::sum);
      require(same_bits(h.result<float>(), expected), name);

      const auto timed = [&](const launch& work) {
        return in_graph ? time_in_graph(h, work, 200) : h.time(work, 9, bits > 22 ? 10 : 200);
      };
      const double target = bits < 14 || bits > 18 ? 0 : (in_graph ? 0.9 : 1.8);
      h.report({name, 4.0 * count, timed(ours), "CUB", timed(theirs), 0, target});
    }
  }
}

}  // namespace bench
