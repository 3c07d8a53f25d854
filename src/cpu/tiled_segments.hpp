// Segments for kernels that take as many as fill a tile, in the order of memory.
#pragma once

#include "cpu/access.hpp"
#include "cpu/segment_problem.hpp"

namespace lanefold::detail::on_cpu {

/// One thread's run of segments.
class tiled_segments {
 public:
  explicit tiled_segments(segment_problem& shared)
      : _shared(shared),
        _work(shared.work),
        _mine(_work, shared.sequence(), 1, shared.chunk),
        _roots(_mine.memory.blocks_of_states(most_segments)) {
    _mine.readable_end = shared.all.offsets[shared.all.count];
  }

  void reduce(int64_t begin, int64_t end) {
    while (begin < end) {
      const int count = _read_cuts(begin, at_most(end - begin, most_segments));
      if (count > 1) {
        _reduce_tile(begin, count);
      } else {
        _reduce_alone(begin);
      }
      begin += greater(count, 1);
    }
  }

 private:
  /// Fills `_cuts` with as many of `most` segments as fit in a tile, and returns their number.
  int _read_cuts(int64_t first, int most) {
    const integer_array& offsets = _shared.all.offsets;
    const int64_t start = offsets[first], limit = start + _work.needs.tile_values;
    int count = 0;
    for (int step = most_segments; step > 0; step /= 2) {
      if (count + step <= most && offsets[first + count + step] <= limit) count += step;
    }
    if (count > 1) read_offsets(offsets, first + 1, count, start, _cuts + 1);
    return count;
  }

  void _reduce_tile(int64_t first, int count) {
    const int64_t start = _shared.all.offsets[first];
    const int length = _cuts[count];
    if (length == 0) return _shared.write(first, count, {});
    static constexpr spacing origin[max_arrays] = {};
    const bool contiguous = _shared.line.stride[widest_array(_work)] == 1;
    _mine.reading_at = contiguous ? start + _work.needs.tile_values : -1;
    _mine.reduce({false, length, 1, _cuts, count}, origin, 1, start, start + length, _roots);
    const auto is_empty = [this](int k) { return _cuts[k] == _cuts[k + 1]; };
    // An empty sum has a state of zeros, which finishes as an empty input does.
    if (_work.needs.sums || !any_below(count, is_empty)) return _shared.write(first, count, _roots);
    for (int begin = 0, end = 0; begin < count; begin = end) {
      const bool are_empty = is_empty(begin);
      while (end < count && is_empty(end) == are_empty) ++end;
      _shared.write(first + begin, end - begin, are_empty ? states{} : _roots.from(begin));
    }
  }

  void _reduce_alone(int64_t k) {
    const int64_t length = _shared.length(k);
    if (length > _shared.chunk) return _shared.defer(k);
    _mine.reading_at = -1;
    if (length != 0) _shared.reduce_one(_mine, _shared.all.offsets[k], 0, length, _roots);
    _shared.write(k, 1, length != 0 ? _roots : states{});
  }

  segment_problem& _shared;
  const job& _work;
  worker _mine;
  states _roots;
  int32_t _cuts[most_segments + 1] = {};
};

}  // namespace lanefold::detail::on_cpu
