// An operator of your own, beside a built-in one in the same pass.
#include <cstdint>
#include <cstdio>
#include <vector>

#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

/// Counts the places where a value is less than the one before it.
struct descents {
  struct state {
    float first, last;
    std::int64_t count;
  };
  LF_HOST_DEVICE state lift(float x, std::int64_t /*index*/) const { return {x, x, 0}; }
  LF_HOST_DEVICE state combine(state left, state right) const {
    return {left.first, right.last, left.count + right.count + (right.first < left.last ? 1 : 0)};
  }
  LF_HOST_DEVICE std::int64_t finish(state all) const { return all.count; }
};

int main() {
  const std::vector<float> x{3, 1, 4, 1, 5, 10};
  const auto [mean, falls] = lf::reduce(lf::cpu{}, x, lf::fuse(lf::mean, descents{}));
  std::printf("mean %g, with %d descents\n", mean, static_cast<int>(falls));
  return mean == 4 && falls == 2 ? 0 : 1;
}
