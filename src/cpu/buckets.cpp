// Buckets: the values of a key, or a segment, in each of several sequences. Threads share out
// panels of sequences, and where those are few, runs of buckets too.
//
// Where sequences are neighbours or short, vectors run across a panel, one bucket after another.
// Otherwise a batch of short buckets is gathered from one sequence, and is then segments. A bucket
// that would hold up the threads waits for a second round, in which all of them work on it.
#include <algorithm>

#include "cpu/budget.hpp"
#include "cpu/cases.hpp"
#include "cpu/pool.hpp"
#include "cpu/segment_problem.hpp"

namespace lanefold::detail::on_cpu {
namespace {

constexpr int items_per_thread = 16;
constexpr int panel_bytes = 8 << 10;
/// A panel of sequences up to this long stays in the cache while its buckets are taken in turn.
constexpr int short_sequence = 512;
constexpr int batch_buckets = 2048;

/// A job whose arrays start further on in those of another.
struct moved_job : job {
  explicit moved_job(const job& from) : job(from), whole(from) {
    write = [](const job& self, states roots, int count, const spacing* places) {
      const auto& moved = static_cast<const moved_job&>(self);
      spacing in_whole[max_arrays];
      for (int a = 0; a < self.outputs; ++a) {
        in_whole[a] = places[a];
        in_whole[a].origin += moved.output_origins[a];
      }
      moved.whole.write(moved.whole, roots, count, in_whole);
    };
  }

  void start_input_at(int a, int64_t element) {
    input[a] = whole.input[a];
    if (input[a].generated) {
      input[a].first += element;
    } else {
      input[a].data += element * input[a].element_size;
    }
  }

  const job& whole;
  int64_t output_origins[max_arrays] = {};
};

struct bucket_problem {
  bucket_problem(const job& call, const plan& planned)
      : work(call), shape(planned), all(planned.as_segments()), line(planned.reduced[0]) {
    const int size = work.input[widest_array(work)].element_size;
    const int64_t run = shape.kept[shape.kept_rank - 1].extent;
    across = work.needs.across && (shape.side_by_side ? run * size >= cache_line_bytes / 2
                                                      : run >= 16 && all.size <= short_sequence);
    if (across) {
      const int64_t most = shape.side_by_side ? run : lesser<int64_t>(run, 256);
      cut = column_tiling(work, most, INT64_MAX, panel_bytes, panel);
    } else {
      cut = {false, work.needs.tile_values, 1};
      panel = shape.side_by_side ? at_most(run, 64) : 1;
    }
    panels_in_run = divide_up<int64_t>(run, panel);
    panels = shape.outputs / run * panels_in_run;
    bands = divide_up(greater<int64_t>(all.size, 1), cut.band);
  }

  /// Sets where a panel starts in each array, and returns its number of sequences.
  int find(int64_t number, spacing* starts) const {
    const axes kept{shape.kept, shape.kept_rank};
    const int64_t first = number / panels_in_run * kept.inner().extent;
    return at_most(
        kept.run_at(first + number % panels_in_run * panel, work.inputs + work.outputs, starts),
        panel);
  }
  integer_array places_from(int64_t entry) const {
    return shape.places.data != nullptr ? shape.places.from(entry) : integer_array{};
  }
  /// The element of array `a` from which a worker counts the bucket that starts at `entry`.
  int64_t start_of(int64_t entry, int a) const {
    return shape.places.data != nullptr ? 0 : entry * line.stride[a];
  }

  const job& work;
  const plan& shape;
  segments all;
  const axis& line;
  bool across;
  tiling cut;
  int panel;
  int64_t panels_in_run;
  int64_t panels;
  int64_t bands;
  /// Longer buckets wait for the second round.
  int64_t longest = INT64_MAX;
  int64_t* deferred = nullptr;
  std::atomic<int64_t> deferred_count{0};
};

/// One thread's runs of buckets.
class bucket_worker {
 public:
  explicit bucket_worker(bucket_problem& shared)
      : _shared(shared),
        _work(shared.work),
        _offsets(shared.all.offsets),
        _mine(_work, {&shared.line, 1}, shared.across ? shared.panel : 1, shared.bands),
        _roots(_mine.memory.blocks_of_states(shared.across ? shared.panel : 1)),
        _batch_values(shared.across ? 0 : batch_values(shared)) {
    if (shared.across) return;
    _cuts = _mine.memory.integers(batch_buckets + 1);
    if (shared.shape.places.data == nullptr) return;
    _lists = _mine.memory.integers(2 * _batch_values);
    for (int a = 0; a < _work.inputs; ++a) {
      _gathered[a] = _mine.memory.bytes(_batch_values * _work.input[a].element_size);
    }
  }

  /// With a cache line for each value, a batch stays in the second cache for a panel's next
  /// sequence.
  static int64_t batch_values(const bucket_problem& shared) {
    const int size = shared.work.input[widest_array(shared.work)].element_size;
    return divide_up(256 << 10, greater(size, cache_line_bytes));
  }

  void reduce(int64_t panel, int64_t begin, int64_t end) {
    _sequences = _shared.find(panel, _starts);
    while (begin < end) {
      const int count =
          _shared.across ? 0 : _batch_from(begin, at_most(end - begin, batch_buckets));
      if (count > 0) {
        _reduce_batch(begin, count);
      } else if (_offsets[begin + 1] - _offsets[begin] > _shared.longest) {
        if (panel == 0) _shared.deferred[_shared.deferred_count++] = begin;
      } else {
        const int width = _shared.across ? _sequences : 1;
        for (int s = 0; s < _sequences; s += width) _reduce_bucket(begin, s, width);
      }
      begin += greater(count, 1);
    }
  }

 private:
  /// How many of `most` buckets fit in a batch.
  int _batch_from(int64_t first, int most) const {
    const int64_t limit = _offsets[first] + _batch_values;
    int count = 0;
    for (int step = batch_buckets; step > 0; step /= 2) {
      if (count + step <= most && _offsets[first + count + step] <= limit) count += step;
    }
    return count;
  }

  /// In `count` of the panel's sequences, from number `first` on.
  void _reduce_bucket(int64_t bucket, int first, int count) {
    const int64_t entry = _offsets[bucket], length = _offsets[bucket + 1] - entry;
    spacing at[max_arrays];
    for (int a = 0; a < _work.inputs + _work.outputs; ++a) {
      at[a] = _starts[a].from(first);
      at[a].origin +=
          a < _work.inputs ? _shared.start_of(entry, a) : bucket * _shared.line.stride[a];
    }
    _mine.listed = {_shared.places_from(entry), _offsets[_shared.all.count] - entry};
    _mine.reduce(_shared.cut, at, count, 0, length, _roots);
    _work.write(_work, length != 0 ? _roots : states{}, count, at + _work.inputs);
  }

  void _reduce_batch(int64_t first, int count) {
    const int64_t entry = _offsets[first];
    read_offsets(_offsets, first, count + 1, entry, _cuts);
    const auto values = static_cast<int>(_cuts[count]);
    if (_lists != nullptr) read_offsets(_shared.shape.places, entry, values, 0, _lists);
    moved_job part(_work);
    part.threads = 1;
    part.listed = {};
    axis line = _shared.line;
    line.extent = values;
    for (int s = 0; s < _sequences; ++s) {
      for (int a = 0; a < _work.inputs && values != 0; ++a) {
        part.start_input_at(a, _starts[a][s] + _shared.start_of(entry, a));
        if (_lists == nullptr) continue;
        _gather(part.input[a], values, _gathered[a]);
        part.input[a] = {_gathered[a], 0, 1, part.input[a].element_size, false};
        line.stride[a] = 1;
      }
      for (int a = _work.inputs; a < _work.inputs + _work.outputs; ++a) {
        part.output_origins[a - _work.inputs] = _starts[a][s] + first * line.stride[a];
      }
      reduce_segments(part, {{_cuts, 1, sizeof(int64_t), true}, count, values}, line,
                      line.stride + _work.inputs);
    }
  }

  void _gather(const input_array& from, int values, std::byte* to) const {
    int64_t* const elements = _lists + _batch_values;
    for (int i = 0; i < values; ++i) elements[i] = _lists[i] * from.step;
    lookahead idle;
    gather(from, {origins[0], 1}, {{0, 0, elements}, values}, nothing_readable, to, values, idle);
  }

  bucket_problem& _shared;
  const job& _work;
  const integer_array& _offsets;
  worker _mine;
  states _roots;
  int64_t _batch_values;
  /// A batch's offsets. With places: those of its values, then room for their elements.
  int64_t* _cuts = nullptr;
  int64_t* _lists = nullptr;
  std::byte* _gathered[max_arrays] = {};
  /// Of the present panel.
  int _sequences = 0;
  spacing _starts[max_arrays];
};

/// A bucket, in all the sequences, is a plan along one axis.
void reduce_deferred(const bucket_problem& shared, int64_t bucket) {
  const job& work = shared.work;
  const int64_t entry = shared.all.offsets[bucket];
  plan alone = shared.shape;
  alone.length = alone.reduced[0].extent = shared.all.offsets[bucket + 1] - entry;
  alone.kind = alone.side_by_side ? plan_case::columns : plan_case::rows;
  moved_job part(work);
  part.listed = {shared.places_from(entry), alone.length};
  for (int a = 0; a < work.inputs; ++a) part.start_input_at(a, shared.start_of(entry, a));
  for (int a = 0; a < work.outputs; ++a) {
    part.output_origins[a] = bucket * shared.line.stride[work.inputs + a];
  }
  execute_axes(part, alone);
}

}  // namespace

void execute_buckets(job& work, const plan& shape) {
  work.listed = {shape.places, shape.length};
  bucket_problem shared(work, shape);
  const int64_t cost = cost_before(shared.all, shared.all.count);
  const int64_t values = lesser(cost, INT64_MAX / shape.outputs) * shape.outputs;
  const int64_t bytes = worker::scratch_bytes(work, {&shared.line, 1},
                                              shared.across ? shared.panel : 1, shared.bands) *
                        (shared.across ? 1 : 3);
  const int threads = threads_that_fit(work, values, threads_for(work, values), bytes);
  const int64_t wanted = threads == 1 ? 1 : int64_t{threads} * items_per_thread;
  const int64_t runs = greater<int64_t>(wanted / shared.panels, 1);
  const int64_t each = divide_up(cost, runs);
  scratch memory(work.needs);
  if (runs > 1) {
    const int64_t most = greater<int64_t>(runs / 4, 1);
    shared.longest = greater(divide_up(cost, most), bucket_worker::batch_values(shared) /
                                                        (shared.across ? shared.panel : 1));
    shared.deferred = memory.integers(most);
  }

  const int64_t units = shared.panels * runs, items = lesser(units, wanted);
  parallel_for(threads, items, [&](int64_t item) {
    bucket_worker mine(shared);
    const int64_t end = share_start(units, item + 1, items);
    for (int64_t unit = share_start(units, item, items); unit < end; ++unit) {
      const int64_t run = unit % runs;
      mine.reduce(unit / runs, segment_at(shared.all, run * each),
                  segment_at(shared.all, (run + 1) * each));
    }
  });
  for (int64_t k = 0; k < shared.deferred_count; ++k) reduce_deferred(shared, shared.deferred[k]);
}

}  // namespace lanefold::detail::on_cpu
