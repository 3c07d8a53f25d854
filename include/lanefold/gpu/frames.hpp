// How the host fills a kernel's frame.
#pragma once

#include <algorithm>

#include <lanefold/gpu/job.hpp>
#include <lanefold/gpu/scheduler.hpp>

namespace lanefold::detail {

/// Copies a plan's axes, with the strides of its first `arrays` arrays.
template <int Arrays, int Capacity>
void set_axes(geometry<Arrays, Capacity>& to, const plan& shape, int arrays) {
  if constexpr (Capacity > 1) {
    to.kept_rank = shape.kept_rank;
    to.rank = shape.kept_rank + shape.reduced_rank;
    for (int a = 0; a < to.rank; ++a) {
      const axis& from = a < shape.kept_rank ? shape.kept[a] : shape.reduced[a - shape.kept_rank];
      to.axes[a].extent = make_divider(greater<int64_t>(from.extent, 1));
      std::copy_n(from.stride, arrays, to.axes[a].stride);
    }
  }
}

template <int Inputs, int Outputs>
void set_segments(segments_frame<Inputs, Outputs>& to, const segments& all,
                  std::span<const int64_t> sink_strides) {
  to.all = all;
  to.sound_limit = sound_limit(all);
  std::ranges::copy(sink_strides, to.sink_strides);
}

/// The hull of an array of the segments' values.
inline hull make_hull(const void* data, std::size_t element_size, int64_t step,
                      const segments& all) {
  if (all.size == 0) return {};
  const int64_t last = (all.size - 1) * step;
  return make_hull(data, element_size, lesser<int64_t>(last, 0), greater<int64_t>(last, 0));
}

}  // namespace lanefold::detail
