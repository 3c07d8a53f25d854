// What the threads of a segmented call share.
#pragma once

#include <atomic>
#include <lanefold/cpu/clones.hpp>

#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {

/// A segment costs as much as 8 more values.
inline int64_t cost_before(const segments& all, int64_t k) {
  return all.offsets[k] - all.offsets[0] + 8 * k;
}

/// The first segment with at least `cost` before it.
inline int64_t segment_at(const segments& all, int64_t cost) {
  int64_t low = 0;
  for (int64_t high = all.count; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    cost_before(all, middle) < cost ? low = middle + 1 : high = middle;
  }
  return low;
}

struct segment_problem {
  const job& work;
  const segments& all;
  const int64_t* output_strides;
  axis line;
  /// Longer segments wait for the second round. It is a power of two.
  int64_t chunk;
  int64_t* deferred;
  std::atomic<int64_t> deferred_count{0};

  axes sequence() const { return {&line, 1}; }
  int64_t length(int64_t k) const { return all.offsets[k + 1] - all.offsets[k]; }

  /// The state of values [begin, end) of the segment that starts at `start`.
  void reduce_one(worker& mine, int64_t start, int64_t begin, int64_t end, states out) const {
    const int64_t values = work.needs.tile_values;
    if (begin == 0 && end < values && work.inputs == 1 && line.stride[0] == 1 &&
        !work.input[0].generated) {
      return mine.reduce_line(start, static_cast<int>(end), out);
    }
    spacing places[max_arrays];
    for (int a = 0; a < work.inputs; ++a) places[a] = {start * line.stride[a], 0, nullptr};
    const tiling cut = end - begin <= values ? tiling{false, values, 1}
                                             : row_tiling(work, sequence(), end - begin);
    mine.reduce(cut, places, 1, begin, end, out);
  }

  void defer(int64_t k) { deferred[deferred_count++] = k; }

  /// The results of `count` neighbours.
  void write(int64_t first, int count, states roots) const {
    spacing places[max_arrays];
    for (int a = 0; a < work.outputs; ++a) {
      places[a] = {first * output_strides[a], output_strides[a], nullptr};
    }
    work.write(work, roots, count, places);
  }
};

/// to[k] = offsets[first + k] - origin, for valid offsets.
template <class To>
void read_offsets(const integer_array& offsets, int64_t first, int count, int64_t origin, To* to) {
  const auto read = [=]<class T>(const T* all) {
    vectorised([=] {
      const T* const from = all + first;
      To* const into = to;
      const int64_t size = count, start = origin;
      for (int64_t k = 0; k < size; ++k) into[k] = static_cast<To>(copy_from(from + k) - start);
    });
  };
  if (offsets.step == 1 && offsets.element_size == 8) {
    read(static_cast<const int64_t*>(offsets.data));
  } else if (offsets.step == 1 && offsets.element_size == 4) {
    read(static_cast<const uint32_t*>(offsets.data));
  } else {
    for (int k = 0; k < count; ++k) to[k] = static_cast<To>(offsets[first + k] - origin);
  }
}

}  // namespace lanefold::detail::on_cpu
