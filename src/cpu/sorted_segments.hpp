// Segments for any operator. Short ones are sorted by length, a batch at a time. Those of one
// length are then short rows: vectors run across them, and no branch depends on a length.
#pragma once

#include <algorithm>

#include "cpu/segment_problem.hpp"

namespace lanefold::detail::on_cpu {

/// One thread's run of segments.
class sorted_segments {
 public:
  explicit sorted_segments(segment_problem& shared)
      : _shared(shared),
        _work(shared.work),
        _mine(_work, shared.sequence(), 1, shared.chunk),
        _capacity(_capacity_for(_work)),
        _roots(_mine.memory.blocks_of_states(_capacity)),
        _offsets(_mine.memory.integers(_capacity + 1)),
        _order(_mine.memory.integers(_capacity)),
        _lists(_mine.memory.integers(int64_t{_capacity} * greater(_work.inputs, _work.outputs))) {
    _mine.readable_end = shared.all.offsets[shared.all.count];
  }

  /// What that takes, for segments of up to `length` values.
  static int64_t scratch_bytes(const segment_problem& shared, int64_t length) {
    const job& work = shared.work;
    const int64_t capacity = _capacity_for(work);
    return worker::scratch_bytes(work, shared.sequence(), 1, length) +
           block_bytes(work.needs, capacity) +
           8 * capacity * (2 + greater(work.inputs, work.outputs));
  }

  void reduce(int64_t begin, int64_t end) {
    while (begin < end) {
      const int count = _read_offsets(begin, end);
      _reduce_batch(begin, count);
      begin += count;
    }
  }

 private:
  /// A batch's values stay in the second cache while their segments are taken out of order.
  static constexpr int _batch_bytes = 128 << 10;
  /// Longer ones are too few of a length to run across.
  static constexpr int _long_segment = 64;
  static constexpr int _batch_segments = 2048;

  static int _capacity_for(const job& work) {
    return std::clamp(_batch_bytes / work.needs.state_size, 1, _batch_segments);
  }

  int _read_offsets(int64_t begin, int64_t end) {
    const integer_array& offsets = _shared.all.offsets;
    const int64_t values = greater(_batch_bytes / _work.input[widest_array(_work)].element_size, 1);
    int count = at_most(end - begin, _capacity);
    while (count > 1 && offsets[begin + count] - offsets[begin] > values) count = count * 3 / 4;
    read_offsets(offsets, begin, count + 1, 0, _offsets);
    return count;
  }

  /// Sorts the batch into `_order` by length, with all from `_long_segment` up as one class.
  /// `ends[length]` is where that length ends there.
  void _sort(int count, int* ends) {
    const int64_t* const offsets = _offsets;
    const auto class_of = [=](int k) {
      return lesser<int64_t>(offsets[k + 1] - offsets[k], _long_segment);
    };
    int sizes[_long_segment + 1] = {};
    for (int k = 0; k < count; ++k) ++sizes[class_of(k)];
    for (int c = 0, start = 0; c <= _long_segment; start += sizes[c++]) ends[c] = start;
    int64_t* const order = _order;
    for (int k = 0; k < count; ++k) order[ends[class_of(k)]++] = k;
  }

  void _reduce_batch(int64_t first, int count) {
    int ends[_long_segment + 1];
    _sort(count, ends);
    const bool contiguous = _shared.line.stride[widest_array(_work)] == 1;
    // Long segments come in order, and need only the usual prefetch.
    _mine.reading_at = contiguous && ends[_long_segment - 1] > count / 4 ? _offsets[count] : -1;
    int done = ends[0];
    for (int length = 1; length < _long_segment; ++length) {
      const int alike = ends[length] - done;
      if (_work.needs.across && alike >= 3) {
        _reduce_alike(done, alike, length);
        done += alike;
      }
      for (; done < ends[length]; ++done) {
        _shared.reduce_one(_mine, _offsets[_order[done]], 0, length, _roots.from(done));
      }
    }
    for (int i = done; i < count; ++i) {
      const int64_t k = _order[i];
      const int64_t length = _offsets[k + 1] - _offsets[k];
      if (length > _work.needs.tile_values) _mine.reading_at = -1;
      if (length > _shared.chunk) {
        _shared.defer(first + k);
      } else {
        _shared.reduce_one(_mine, _offsets[k], 0, length, _roots.from(done));
        _order[done++] = k;
      }
    }
    _write(first, 0, ends[0], {});
    _write(first, ends[0], done, _roots.from(ends[0]));
  }

  void _reduce_alike(int begin, int count, int length) {
    spacing places[max_arrays];
    for (int a = 0; a < _work.inputs; ++a) {
      int64_t* const list = _lists + int64_t{a} * _capacity;
      const int64_t stride = _shared.line.stride[a];
      const int64_t *const offsets = _offsets, *const order = _order + begin;
      for (int i = 0; i < count; ++i) list[i] = offsets[order[i]] * stride;
      places[a] = {0, 0, list};
    }
    _mine.reduce(short_row_tiling(_work, length), places, count, 0, length, _roots.from(begin));
  }

  void _write(int64_t first, int begin, int end, states roots) {
    spacing places[max_arrays];
    for (int a = 0; a < _work.outputs; ++a) {
      const int64_t stride = _shared.output_strides[a];
      places[a] = {first * stride, 0, _order + begin};
      if (stride == 1) continue;
      int64_t* const list = _lists + int64_t{a} * _capacity;
      for (int i = begin; i < end; ++i) list[i - begin] = _order[i] * stride;
      places[a].list = list;
    }
    _work.write(_work, roots, end - begin, places);
  }

  segment_problem& _shared;
  const job& _work;
  worker _mine;
  int _capacity;
  states _roots;
  int64_t* _offsets;
  int64_t* _order;
  int64_t* _lists;
};

}  // namespace lanefold::detail::on_cpu
