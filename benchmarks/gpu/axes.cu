// Shapes on which array libraries are fast, and shapes on which they fall off a cliff.
#include "axes.hpp"

namespace bench {

void axes(harness& h) {
  const auto run = [&](const std::string& name, const auto& op, const std::vector<int64_t>& shape,
                       const std::vector<int>& along) {
    if (h.wants(name)) h.report(time_axes<float>(h, name, shape, along, op, 0.8));
  };
  run("axis: sum (16384, 16384), axis 0", lf::sum, {16384, 16384}, {0});
  run("axis: sum (16384, 16384), axis 1", lf::sum, {16384, 16384}, {1});
  run("axis: sum (2^26, 3), axis 0", lf::sum, {1 << 26, 3}, {0});
  run("axis: sum (2^26, 3), axis 1", lf::sum, {1 << 26, 3}, {1});
  run("axis: sum (4, 2^26), axis 1", lf::sum, {4, 1 << 26}, {1});
  run("axis: sum (2^22, 50), axis 1", lf::sum, {1 << 22, 50}, {1});
  run("axis: sum (256, 4096, 256), axis 1", lf::sum, {256, 4096, 256}, {1});
  run("axis: argmax (2^22, 50), axis 1", lf::argmax, {1 << 22, 50}, {1});
  run("axis: argmax (16384, 16384), axis 0", lf::argmax, {16384, 16384}, {0});
  run("axis: variance (2^18, 768), axis 1", lf::variance, {1 << 18, 768}, {1});
  run("axis: variance (256, 64, 112, 112), axes 0, 2, 3", lf::variance, {256, 64, 112, 112},
      {0, 2, 3});
}

}  // namespace bench
