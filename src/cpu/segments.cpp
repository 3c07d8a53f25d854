// Ragged segments. Threads take runs of segments of equal cost, and leave any segment that is
// longer than a run for a second round, in which it is cut into chunks.
#include <algorithm>
#include <lanefold/cpu/kernels.hpp>

#include "cpu/budget.hpp"
#include "cpu/cases.hpp"
#include "cpu/pool.hpp"
#include "cpu/sorted_segments.hpp"
#include "cpu/tiled_segments.hpp"

namespace lanefold::detail::on_cpu {
namespace {

constexpr int items_per_thread = 16;

void reduce_deferred(const segment_problem& shared, int threads, scratch& memory) {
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
    shared.write(shared.deferred[i], 1, chunk(0));
  }
}

}  // namespace

/// With short segments, one thread would take longer over this than all of them over the values.
void check_on_threads(const job& work, const segments& all) {
  constexpr int64_t batch = 1 << 16;
  // With no segments there is still one offset.
  const int64_t batches = greater<int64_t>(divide_up(all.count, batch), 1);
  std::atomic<bool> valid = true;
  parallel_for(threads_for(work, all.count), batches, [&](int64_t k) {
    const segments some{all.offsets.from(k * batch), lesser(batch, all.count - k * batch),
                        all.size};
    if (!offsets_rise(some)) valid = false;
  });
  if (!valid) check_offsets(all);
}

void reduce_segments(const job& work, const segments& all, const axis& line,
                     const int64_t* output_strides) {
  if (all.count == 0) return;
  segment_problem shared{work, all, output_strides, line, 0, nullptr};
  const int64_t cost = cost_before(all, all.count);
  const bool tiled = work.needs.sums ? sum_kernel_takes_segments()
                                     : work.needs.segments && kernels_take_segments();
  // Tiled segments need no more scratch than sorted ones, but for their states. A thread's share of
  // the second round is up to two chunks for each item.
  const int64_t bytes = sorted_segments::scratch_bytes(shared, cost) +
                        (tiled ? block_bytes(work.needs, most_segments) : 0) +
                        2 * items_per_thread * work.needs.state_size;
  const int threads = threads_that_fit(work, all.size, threads_for(work, cost), bytes);
  const int64_t items = threads == 1 ? 1 : int64_t{threads} * items_per_thread;
  const int64_t each = divide_up(cost, items);
  shared.chunk = int64_t{1} << ceil_log2(greater<int64_t>(each, work.needs.tile_values));
  scratch memory(work.needs);
  shared.deferred = memory.integers(items);
  parallel_for(threads, items, [&](int64_t item) {
    const int64_t begin = segment_at(all, item * each), end = segment_at(all, (item + 1) * each);
    tiled ? tiled_segments(shared).reduce(begin, end) : sorted_segments(shared).reduce(begin, end);
  });
  reduce_deferred(shared, threads, memory);
}

}  // namespace lanefold::detail::on_cpu
