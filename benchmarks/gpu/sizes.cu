// The float sum at every size from 2^10 to 2^30, beside CUB's.
#include <cstdio>
#include <memory>

#include "whole.hpp"

namespace bench {
namespace {

constexpr int input_bits = 28;
constexpr int64_t input_count = int64_t{1} << input_bits;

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

/// `next(copy)` gives the 2^`bits` values of each call. The first call's sum is `expected`.
void compare(harness& h, const std::string& name, int bits, bool in_graph,
             const std::function<const float*(int copy)>& next, float expected) {
  const int64_t count = int64_t{1} << bits;
  const launch ours = [&](int copy) {
    lf::reduce_into(h.gpu, lf::view(next(copy), count), lf::sum, h.output<float>());
  };
  const launch theirs = [&](int copy) { cub_sum(h, next(copy), count, h.output<float>()); };
  h.run_once<float>(ours);
  require(same_bits(h.result<float>(), expected), name);

  const auto timed = [&](const launch& work) {
    return in_graph ? time_in_graph(h, work, 200) : h.time(work, 9, bits > 22 ? 10 : 200);
  };
  const double target = bits < 14 || bits > 18 ? 0 : (in_graph ? 0.9 : 1.8);
  h.report({name, 4.0 * count, timed(ours), "CUB", timed(theirs), 0, target,
            in_graph ? "in a graph" : "on a stream", count});
}

/// Each call reads the next stretch of the input.
void within_input(harness& h, const std::string& name, int bits, bool in_graph) {
  const int64_t count = int64_t{1} << bits;
  int64_t at = 0;
  const auto next = [&](int copy) {
    return h.input<float>(copy) + std::exchange(at, (at + count) % input_count);
  };
  compare(h, name, bits, in_graph, next,
          lf::reduce(lf::cpu{}, lf::view(h.on_host<float>(), count), lf::sum));
}

/// The values are copies of the input, copy k from its value k on. They are so many that a call
/// finds none of the last call's in L2.
void beyond_input(harness& h, const std::string& name, int bits) {
  std::vector<float> subtrees(1 << (bits - input_bits));
  float* values = nullptr;
  if (!lf::detail::runtime::succeeded(cudaMalloc(&values, subtrees.size() * gib))) {
    std::fprintf(stderr, "%s is skipped: the GPU has too little memory\n", name.c_str());
    return;
  }
  const std::unique_ptr<float, cudaError_t (*)(void*)> owner(values, cudaFree);
  for (int64_t k = 0; k < std::ssize(subtrees); ++k) {
    check(cudaMemcpyAsync(values + k * input_count, h.input<float>(0) + k, gib,
                          cudaMemcpyDeviceToDevice, h.gpu.stream()));
    subtrees[k] = lf::reduce(lf::cpu{}, lf::view(h.on_host<float>() + k, input_count), lf::sum);
  }
  const auto same_values = [&](int /*copy*/) { return values; };
  compare(h, name, bits, false, same_values, lf::reduce(lf::cpu{}, subtrees, lf::sum));
}

}  // namespace

void sizes(harness& h) {
  for (const bool in_graph : {false, true}) {
    for (int bits = 10; bits <= (in_graph ? 22 : 30); ++bits) {
      const std::string name =
          "size: sum of 2^" + std::to_string(bits) + (in_graph ? ", in a graph" : ", on a stream");
      if (!h.wants(name)) continue;
      h.fill<float>();
      if (bits <= input_bits) {
        within_input(h, name, bits, in_graph);
      } else {
        beyond_input(h, name, bits);
      }
    }
  }
}

}  // namespace bench
