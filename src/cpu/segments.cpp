// Ragged segments. Threads take runs of segments of equal cost, and leave any segment that is
// longer than a run for a second round, in which it is cut into chunks.
//
// Short segments are sorted by length, a batch at a time. Those of one length are then short rows:
// vectors run across them, and no branch depends on a length.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "cpu/pool.hpp"
#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// A segment costs as much as this many more values.
constexpr int64_t overhead = 8;
/// A batch's values stay in the second cache while their segments are taken out of order.
constexpr int batch_bytes = 128 << 10;
/// Longer ones are too few of a length to run across.
constexpr int long_segment = 64;
constexpr int batch_segments = 2048;
constexpr int items_per_thread = 16;

struct problem {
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
  int64_t cost_before(int64_t k) const { return all.offsets[k] - all.offsets[0] + overhead * k; }

  /// The first segment with at least `cost` before it.
  int64_t segment_at(int64_t cost) const {
    int64_t low = 0;
    for (int64_t high = all.count; low < high;) {
      const int64_t middle = low + (high - low) / 2;
      cost_before(middle) < cost ? low = middle + 1 : high = middle;
    }
    return low;
  }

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
};

/// One thread's run of segments.
class batches {
 public:
  explicit batches(problem& shared)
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
  static int64_t scratch_bytes(const problem& shared, int64_t length) {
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
  static int _capacity_for(const job& work) {
    return std::clamp(batch_bytes / work.needs.state_size, 1, batch_segments);
  }

  int _read_offsets(int64_t begin, int64_t end) {
    const offset_array& offsets = _shared.all.offsets;
    const int64_t values = greater(batch_bytes / _work.input[widest_array(_work)].element_size, 1);
    int count = at_most(end - begin, _capacity);
    while (count > 1 && offsets[begin + count] - offsets[begin] > values) count = count * 3 / 4;
    int64_t* const read = _offsets;
    const offset_array from = offsets;
    if (from.step == 1 && from.element_size == 8) {
      std::memcpy(read, static_cast<const int64_t*>(from.data) + begin, (count + 1) * 8UL);
    } else {
      for (int k = 0; k <= count; ++k) read[k] = from[begin + k];
    }
    return count;
  }

  /// Sorts the batch into `_order` by length, with all from `long_segment` up as one class.
  /// `ends[length]` is where that length ends there.
  void _sort(int count, int* ends) {
    const int64_t* const offsets = _offsets;
    const auto class_of = [=](int k) {
      return lesser<int64_t>(offsets[k + 1] - offsets[k], long_segment);
    };
    int sizes[long_segment + 1] = {};
    for (int k = 0; k < count; ++k) ++sizes[class_of(k)];
    for (int c = 0, start = 0; c <= long_segment; start += sizes[c++]) ends[c] = start;
    int64_t* const order = _order;
    for (int k = 0; k < count; ++k) order[ends[class_of(k)]++] = k;
  }

  void _reduce_batch(int64_t first, int count) {
    int ends[long_segment + 1];
    _sort(count, ends);
    const bool contiguous = _shared.line.stride[widest_array(_work)] == 1;
    // Long segments come in order, and need only the usual prefetch.
    _mine.reading_at = contiguous && ends[long_segment - 1] > count / 4 ? _offsets[count] : -1;
    int done = ends[0];
    for (int length = 1; length < long_segment; ++length) {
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
        _shared.deferred[_shared.deferred_count++] = first + k;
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

  problem& _shared;
  const job& _work;
  worker _mine;
  int _capacity;
  states _roots;
  int64_t* _offsets;
  int64_t* _order;
  int64_t* _lists;
};

void reduce_deferred(const problem& shared, int threads, scratch& memory) {
  const job& work = shared.work;
  const int64_t count = shared.deferred_count;
  int64_t* const starts = memory.integers(count + 1);
  starts[0] = 0;
  for (int64_t i = 0; i < count; ++i) {
    starts[i + 1] = starts[i] + divide_up(shared.length(shared.deferred[i]), shared.chunk);
  }
  const states partial = memory.blocks_of_states(starts[count]);
  parallel_for(threads, starts[count], [&](int64_t item) {
    const int64_t i = std::upper_bound(starts, starts + count, item) - starts - 1;
    const int64_t k = shared.deferred[i];
    const int64_t begin = (item - starts[i]) * shared.chunk;
    worker mine(work, shared.sequence(), 1, shared.chunk);
    shared.reduce_one(mine, shared.all.offsets[k], begin,
                      lesser(begin + shared.chunk, shared.length(k)), partial.from(item));
  });
  for (int64_t i = 0; i < count; ++i) {
    const auto chunk = [&](int64_t c) { return partial.from(starts[i] + c); };
    join_subtrees(work, starts[i + 1] - starts[i], 1, chunk);
    spacing places[max_arrays];
    for (int a = 0; a < work.outputs; ++a) {
      places[a] = {shared.deferred[i] * shared.output_strides[a], 0, nullptr};
    }
    work.write(work, chunk(0), 1, places);
  }
}

}  // namespace

void run_segments(const job& work, const segments& all, const int64_t* output_strides) {
  if (all.count == 0) return;
  problem shared{work, all, output_strides, {all.size, {}}, 0, nullptr};
  for (int a = 0; a < work.inputs; ++a) shared.line.stride[a] = work.input[a].step;
  const int64_t cost = shared.cost_before(all.count);
  // A thread's share of the second round is up to two chunks for each item.
  const int64_t bytes =
      batches::scratch_bytes(shared, cost) + 2 * items_per_thread * work.needs.state_size;
  const int threads = threads_that_fit(work, all.size, threads_for(work, cost), bytes);
  const int64_t items = threads == 1 ? 1 : int64_t{threads} * items_per_thread;
  const int64_t each = divide_up(cost, items);
  shared.chunk = int64_t{1} << ceil_log2(greater<int64_t>(each, work.needs.tile_values));
  scratch memory(work.needs);
  shared.deferred = memory.integers(items);
  parallel_for(threads, items, [&](int64_t item) {
    batches(shared).reduce(shared.segment_at(item * each), shared.segment_at((item + 1) * each));
  });
  reduce_deferred(shared, threads, memory);
}

}  // namespace lanefold::detail::on_cpu
