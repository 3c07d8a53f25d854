// Sums of ragged segments, beside CUB's.
#include <algorithm>
#include <cmath>
#include <cub/device/device_segmented_reduce.cuh>
#include <numeric>
#include <random>

#include "harness.hpp"

namespace bench {
namespace {

constexpr int values = gib / sizeof(float);

void run(harness& h, const std::string& name, double target,
         const std::function<int64_t(std::mt19937_64&)>& draw_length, bool sorted = false) {
  if (!h.wants(name)) return;
  h.fill<float>();
  std::mt19937_64 random(1);
  std::vector<int> offsets{0};
  for (int64_t total = 0; total < values; total += offsets.back()) {
    offsets.push_back(static_cast<int>(std::min(draw_length(random), values - total)));
  }
  if (sorted) std::sort(offsets.begin(), offsets.end());
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const auto count = static_cast<int>(offsets.size() - 1);
  // CUB's scratch is the start of the spare memory.
  int* cuts = static_cast<int*>(h.spare()) + 64;
  check(cudaMemcpy(cuts, offsets.data(), offsets.size() * sizeof(int), cudaMemcpyHostToDevice));

  const launch ours = [&](int copy) {
    lf::reduce_segments(h.gpu, lf::view(h.input<float>(copy), values), lf::view(cuts, count + 1),
                        lf::sum, lf::view(h.output<float>(), count));
  };
  const launch theirs = [&](int copy) {
    std::size_t bytes = 256;
    check(cub::DeviceSegmentedReduce::Sum(h.spare(), bytes, h.input<float>(copy), h.output<float>(),
                                          count, cuts, cuts + 1, h.gpu.stream()));
  };
  h.run_once<float>(ours, count);
  for (int sample = 0; sample < std::min(count, 100); ++sample) {
    const auto k = static_cast<int>(random() % count);
    const lf::view alone(h.on_host<float>() + offsets[k], offsets[k + 1] - offsets[k]);
    require(same_bits(h.result<float>(k), lf::reduce(lf::cpu{}, alone, lf::sum)), name);
  }
  h.report({name, gib + 8.0 * count, h.time(ours), "CUB", h.time(theirs, 1, 1), target});
}

}  // namespace

void segments(harness& h) {
  for (const int mean : {4, 32, 256, 1000, 10000}) {
    run(h, "ragged: mean length " + std::to_string(mean), mean == 4 ? 0.6 : 0.85,
        [mean](std::mt19937_64& random) { return random() % (2 * mean + 1); });
  }
  // Pareto's law with exponent 1.1: most lengths are under 8, and the longest are millions.
  const auto power_law = [](std::mt19937_64& random) {
    const double uniform = (static_cast<double>(random() >> 11) + 1) * 0x1p-53;
    return static_cast<int64_t>(4 * std::pow(uniform, -1 / 1.1));
  };
  run(h, "ragged: power law", 0.55, power_law);
  run(h, "ragged: power law, sorted", 0.55, power_law, true);
  run(h, "ragged: 4 huge segments", 0.85,
      [](std::mt19937_64& random) { return values / 4 + random() % 1000; });
}

}  // namespace bench
