// Joins arrays of states. A panel of outputs follows the whole chain while it is in the first
// cache, laid out so that the loops over it vectorise.
#include "cpu/budget.hpp"
#include "cpu/cases.hpp"
#include "cpu/pool.hpp"
#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {

namespace {

/// So small that the processor's own prefetch keeps going in every array of the chain.
constexpr int panel_bytes = 2 << 10;

}  // namespace

void execute_joins(const job& work, const plan& shape, const state_chain& chain) {
  const int size = work.needs.state_size;
  const int panel = at_most(shape.outputs, greater(panel_bytes / size, size <= 32 ? 256 : 1));
  const int64_t panels = divide_up(shape.outputs, panel);
  const int threads =
      threads_worth(shape.outputs * size / (64 << 10) * (chain.count + 1), work.threads);
  const int64_t items = threads == 1 ? 1 : lesser<int64_t>(panels, 4 * threads);
  const axes kept{shape.kept, shape.kept_rank};
  parallel_for(threads, items, [&](int64_t item) {
    scratch memory(work.needs);
    states joined = memory.blocks_of_states(panel, 2);
    states next = nth_block(work.needs, joined, 1);
    const int64_t end = lesser(share_start(panels, item + 1, items) * panel, shape.outputs);
    for (int64_t first = share_start(panels, item, items) * panel; first < end; first += panel) {
      const int count = at_most(end - first, panel);
      const auto start = [&](int k) {
        return static_cast<std::byte*>(const_cast<void*>(chain.arrays[k])) + first * size;
      };
      const auto read = [&](int k, states room) {
        if (work.has_one_plane) return states{start(k), count, 0};
        work.unpack(work, start(k), count, room);
        return room;
      };
      states roots = chain.count == 0 ? states{} : read(0, joined);
      for (int k = 1; k < chain.count; ++k) {
        // The left one is overwritten, so it is never an array of the chain.
        if (!chain.is_later(k)) {
          std::swap(joined, next);
          work.unpack(work, start(k), count, joined);
        } else if (roots.data != joined.data) {
          work.unpack(work, start(0), count, joined);
        }
        work.combine(work, joined, chain.is_later(k) ? read(k, next) : roots, count);
        roots = joined;
      }
      spacing places[max_arrays];
      for (int done = 0; done < count;) {
        const int run = at_most(kept.run_at(first + done, 1 + work.outputs, places), count - done);
        work.write(work, roots.from(done), run, places + 1);
        done += run;
      }
    }
  });
}

}  // namespace lanefold::detail::on_cpu
