// Sums of rows and of columns at every length from 1 to 2^26, to show that no shape is slow.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cmath>
#include <cub/device/device_segmented_reduce.cuh>
#include <set>

#include "axes.hpp"

namespace bench {
namespace {

/// Powers of two, their neighbours, and lengths between them.
std::set<int64_t> lengths() {
  std::set<int64_t> all;
  for (int64_t power = 1; power <= 1 << 26; power *= 2) {
    all.insert({power, std::min<int64_t>(power + 1, 1 << 26), power * 3 / 4 | 1});
  }
  // Few long columns are the mirror image of short rows.
  for (const int columns : {5, 6, 7, 9, 11, 17, 33, 65}) all.insert((int64_t{1} << 27) / columns);
  return all;
}

struct row_start {
  int length;
  LF_INLINE int operator()(int row) const { return row * length; }
};

/// Adds CUB's time for the same rows. Its offsets are computed, so it reads only the values.
void add_cub(const harness& h, measurement& row, int rows) {
  const auto length = static_cast<int>(row.length);
  const launch theirs = [&](int copy) {
    std::size_t bytes = gib;
#if CUB_VERSION >= 300200
    check(cub::DeviceSegmentedReduce::Sum(h.spare(), bytes, h.input<float>(copy), h.output<float>(),
                                          rows, length, h.gpu.stream()));
#else
    const auto starts =
        thrust::make_transform_iterator(thrust::make_counting_iterator(0), row_start{length});
    check(cub::DeviceSegmentedReduce::Sum(h.spare(), bytes, h.input<float>(copy), h.output<float>(),
                                          rows, starts, starts + 1, h.gpu.stream()));
#endif
  };
  const float ours = h.result<float>(rows - 1);
  h.run_once<float>(theirs, rows);
  // CUB adds in another order.
  require(std::abs(h.result<float>(rows - 1) - ours) < 1e-3 * std::sqrt(length), row.name);
  row.peer = "CUB";
  row.peer_seconds = h.time(theirs, 1, 2);
}

template <class T>
void of_type(harness& h, const std::string& type) {
  for (const int axis : {1, 0}) {
    const std::string series = type + (axis == 1 ? " rows" : " columns");
    for (const int64_t length : lengths()) {
      const int64_t outputs = gib / sizeof(T) / length;
      const std::string name = "sweep: " + series + " of " + std::to_string(length);
      if (!h.wants(name)) continue;
      std::vector<int64_t> shape{length, outputs};
      std::swap(shape[0], shape[axis]);
      measurement row = time_axes<T>(h, name, shape, {axis}, lf::sum, 0.6);
      row.series = series;
      row.length = length;
      if (std::is_same_v<T, float> && axis == 1) add_cub(h, row, static_cast<int>(outputs));
      h.report(row);
    }
  }
}

}  // namespace

void sweep(harness& h) {
  of_type<float>(h, "float32");
  of_type<lf::bfloat16>(h, "bfloat16");
  of_type<double>(h, "float64");
}

}  // namespace bench
