// The float sum of 1 GiB, and a user's operator.
#include "whole.hpp"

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

}  // namespace bench
