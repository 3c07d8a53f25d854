// The range and the mean of each channel of an 8-bit image, in one pass over its pixels.
#include <cstdint>
#include <cstdio>
#include <vector>

#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

int main() {
  const std::vector<std::uint8_t> pixels{10, 0, 200, 20, 0, 250, 30, 1, 250, 40, 1, 100};
  const lf::view image(pixels.data(), {2, 2, 3});  // rows, columns, channels
  std::vector<int> least(3), greatest(3);
  std::vector<double> mean(3);

  lf::reduce_axes(lf::cpu{},                             // the executor: where it runs
                  image, {0, 1},                         // the input, and the axes to reduce
                  lf::fuse(lf::min, lf::max, lf::mean),  // the operator: what it computes
                  lf::outputs(least, greatest, mean));   // where the results go

  for (int c = 0; c < 3; ++c) std::printf("%d to %d, mean %g\n", least[c], greatest[c], mean[c]);
  return least[0] == 10 && greatest[2] == 250 && mean == std::vector{25.0, 0.5, 200.0} ? 0 : 1;
}
