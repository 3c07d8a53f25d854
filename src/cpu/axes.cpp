// Whole arrays and axes. Outputs go in panels, which threads share out. Where the panels are few,
// the sequence is cut into chunks too: they are subtrees, so their number changes no bit.
//
// Vectors run along whichever direction is long, and a tile is transposed if that is not the
// direction of memory:
//
//   long rows        along each, in place        short rows       across them, transposed
//   wide columns     across them, in place       narrow columns   along each, transposed
#include <alloca.h>

#include <algorithm>
#include <atomic>
#include <lanefold/cpu/kernels.hpp>
#include <memory>

#include "cpu/budget.hpp"
#include "cpu/cases.hpp"
#include "cpu/pool.hpp"
#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// The states of a panel of columns, one for each level of the tree, stay in the second cache.
constexpr int most_panel_bytes = 32 << 10;
constexpr int least_panel_bytes = 4 << 10;
/// The second cache of one core, at its largest.
constexpr int cache_bytes = 2 << 20;

/// Enough that a slow thread holds up the others for little of the time, but each worth its start.
int64_t items_for(const job& work, int threads, int64_t values) {
  if (threads == 1) return 1;
  const int64_t worth = values / divide_up(long_line_bytes, work.needs.pass_bytes) / threads;
  return threads * std::clamp<int64_t>(worth, 2, 16);
}

struct division {
  tiling cut;
  /// The most outputs in a panel. A listed panel runs on through the ends of the innermost axis.
  int panel;
  bool listed;
  int64_t panels_in_run;
  int64_t panels;
  int threads;
  /// About so many are shared out.
  int64_t items;
  /// The values in a chunk, a power of two or all.
  int64_t chunk;
  int64_t chunks;
};

/// Whether short rows need no transposition.
bool sums_in_place(const job& work, const plan& shape) {
  const axis& kept = shape.kept[shape.kept_rank - 1];
  if (!work.needs.sums || shape.reduced_rank != 1 || kept.extent < 64) return false;
  for (int a = 0; a < work.inputs; ++a) {
    if (shape.reduced[0].stride[a] != 1 || kept.stride[a] != shape.length) return false;
  }
  return sum_kernel_takes_rows(work.input[widest_array(work)].element_size, shape.length);
}

void choose_tiles(const job& work, const plan& shape, int panel_bytes, division& chosen) {
  const int values = work.needs.tile_values;
  const int size = work.input[widest_array(work)].element_size;
  const int64_t run = shape.kept[shape.kept_rank - 1].extent;
  const bool columns = shape.kind == plan_case::columns;
  const auto band_for = [&](int width) { return floor_power_of_two(values / width); };
  chosen.listed = false;
  // A vector that runs on into the next row wastes lanes, and still beats transposing.
  const axis& down = shape.reduced[shape.reduced_rank - 1];
  const bool overlaps = work.needs.compiled && run * size >= 8 &&
                        down.stride[work.inputs - 1] == run && down.extent * run >= 4 * values;
  if (work.needs.across && columns && (run * size >= cache_line_bytes || overlaps) &&
      run * shape.length >= 256) {
    chosen.cut = column_tiling(work, run, shape.length, panel_bytes, chosen.panel);
    return;
  }
  if (work.needs.across && shape.length < (shape.outputs >= 32 ? short_row : 32) &&
      shape.outputs >= 8 && !sums_in_place(work, shape)) {
    chosen.cut = short_row_tiling(work, shape.length);
    chosen.listed = shape.kept_rank > 1 && run * shape.length < 256;
  } else if (columns) {
    const auto width = static_cast<int>(lesser<int64_t>(
        run, lesser(greater(2 * cache_line_bytes / size, 1), greater(values / 64, 1))));
    chosen.cut = {false, band_for(width), width};
  } else {
    chosen.cut = row_tiling(work, {shape.reduced, shape.reduced_rank}, shape.length);
  }
  chosen.panel = static_cast<int>(lesser<int64_t>(chosen.cut.width, shape.outputs));
}

division division_with(const job& work, const plan& shape, int threads, int panel_bytes) {
  division chosen;
  choose_tiles(work, shape, panel_bytes, chosen);
  const int64_t run = chosen.listed ? shape.outputs : shape.kept[shape.kept_rank - 1].extent;
  chosen.panels_in_run = divide_up<int64_t>(run, chosen.panel);
  chosen.panels = shape.outputs / run * chosen.panels_in_run;
  const int64_t values = shape.outputs * shape.length;
  chosen.threads = threads;
  chosen.chunk = shape.length;
  chosen.items = items_for(work, threads, values);
  if (chosen.panels < chosen.items / 2) {
    // The chunks' states take a small part of the input's size.
    const int64_t room = greater<int64_t>(values / 200 * work.input[0].element_size, 1 << 20);
    const int64_t chunk_bytes = chosen.panels * block_bytes(work.needs, chosen.panel);
    const int64_t wanted =
        lesser(chosen.items / chosen.panels,
               greater(room / chunk_bytes, divide_up<int64_t>(chosen.threads, chosen.panels)));
    // A chunk may be less than a band of long lines.
    const int64_t least = lesser<int64_t>(chosen.cut.band, work.needs.tile_values);
    chosen.chunk = int64_t{1} << ceil_log2(greater(divide_up(shape.length, wanted), least));
  }
  chosen.chunks = divide_up(shape.length, chosen.chunk);
  return chosen;
}

/// What `execute_panels` takes, on all its threads.
int64_t scratch_bytes(const job& work, const plan& shape, const division& chosen) {
  const int64_t block = block_bytes(work.needs, chosen.panel);
  const int64_t lists =
      chosen.listed ? int64_t{8} * chosen.panel * (work.inputs + work.outputs) : 0;
  const int64_t each =
      lists + worker::scratch_bytes(work, {shape.reduced, shape.reduced_rank}, chosen.panel,
                                    divide_up(chosen.chunk, chosen.cut.band));
  return each * chosen.threads +
         block * (chosen.chunks == 1 ? chosen.threads : chosen.panels * chosen.chunks);
}

/// Panels get narrower while they leave threads idle, or scratch over its limit. If scratch is
/// still over it, threads get fewer.
division division_for(const job& work, const plan& shape) {
  const int64_t values = shape.outputs * shape.length;
  int threads = threads_for(work, values);
  for (int panel_bytes = most_panel_bytes;;) {
    const division chosen = division_with(work, shape, threads, panel_bytes);
    const bool idles =
        chosen.panels_in_run > 1 && panel_bytes > 2 * least_panel_bytes &&
        chosen.panels * chosen.chunks < lesser<int64_t>(chosen.items / 2, 3 * threads);
    if (threads == 1 ||
        (!idles && scratch_bytes(work, shape, chosen) <= scratch_limit(work, values))) {
      return chosen;
    }
    if (panel_bytes > least_panel_bytes) {
      panel_bytes /= 2;
    } else {
      threads -= divide_up(threads, 8);
    }
  }
}

/// Finds each panel's places in every array.
class panel_finder {
 public:
  panel_finder(const job& work, const plan& shape, const division& chosen, scratch& memory)
      : _kept{shape.kept, shape.kept_rank},
        _chosen(chosen),
        _arrays(work.inputs + work.outputs),
        _run(chosen.listed ? shape.outputs : _kept.inner().extent),
        _lists(chosen.listed ? memory.integers(int64_t{chosen.panel} * _arrays) : nullptr) {}

  /// Sets `places`, and returns the number of outputs.
  int find(int64_t panel) {
    const int64_t inside = panel % _chosen.panels_in_run * _chosen.panel;
    const int64_t first = panel / _chosen.panels_in_run * _run + inside;
    const auto count = static_cast<int>(lesser<int64_t>(_chosen.panel, _run - inside));
    if (_chosen.listed) {
      _kept.list_at(first, count, _arrays, places, _lists);
    } else {
      _kept.run_at(first, _arrays, places);
    }
    return count;
  }

  spacing places[max_arrays];

 private:
  axes _kept;
  const division& _chosen;
  int _arrays;
  int64_t _run;
  int64_t* _lists;
};

void execute_panels(const job& work, const plan& shape) {
  const division chosen = division_for(work, shape);
  const axes sequence{shape.reduced, shape.reduced_rank, shape.skipped};
  const int64_t bands = divide_up(chosen.chunk, chosen.cut.band);
  const bool in_cache =
      shape.outputs * shape.length / chosen.threads <= cache_bytes / work.needs.pass_bytes;
  if (chosen.chunks == 1) {
    const int64_t items = lesser(chosen.panels, chosen.items);
    return parallel_for(chosen.threads, items, [&](int64_t item) {
      worker mine(work, sequence, chosen.panel, bands);
      mine.in_cache = in_cache;
      panel_finder finder(work, shape, chosen, mine.memory);
      const states roots = mine.memory.blocks_of_states(chosen.panel);
      const int64_t end = share_start(chosen.panels, item + 1, items);
      for (int64_t p = share_start(chosen.panels, item, items); p < end; ++p) {
        const int count = finder.find(p);
        mine.reduce(chosen.cut, finder.places, count, 0, shape.length, roots);
        work.write(work, roots, count, finder.places + work.inputs);
      }
    });
  }
  scratch memory(work.needs);
  const states partial = memory.blocks_of_states(chosen.panel, chosen.panels * chosen.chunks);
  // The chunks after one that decides the only output are left out.
  std::atomic<int64_t> needed = chosen.chunks;
  parallel_for(chosen.threads, chosen.panels * chosen.chunks, [&](int64_t item) {
    if (item % chosen.chunks >= needed) return;
    worker mine(work, sequence, chosen.panel, bands);
    mine.in_cache = in_cache;
    panel_finder finder(work, shape, chosen, mine.memory);
    const int count = finder.find(item / chosen.chunks);
    const int64_t begin = item % chosen.chunks * chosen.chunk;
    const states subtree = nth_block(work.needs, partial, item);
    mine.reduce(chosen.cut, finder.places, count, begin,
                begin + lesser(chosen.chunk, shape.length - begin), subtree);
    if (shape.outputs != 1 || !is_decided(work, subtree, 1)) return;
    for (int64_t seen = needed; item < seen && !needed.compare_exchange_weak(seen, item + 1);) {
    }
  });
  panel_finder finder(work, shape, chosen, memory);
  for (int64_t p = 0; p < chosen.panels; ++p) {
    const auto chunk = [&](int64_t k) {
      return nth_block(work.needs, partial, p * chosen.chunks + k);
    };
    const int count = finder.find(p);
    join_subtrees(work, needed, count, chunk);
    work.write(work, chunk(0), count, finder.places + work.inputs);
  }
}

/// The tree over a few lines of the one input, from value `begin` of `all` on.
void reduce_long_lines(const job& work, operand all, int64_t begin, int64_t count, states root) {
  if (count <= long_line_values(work)) {
    const operand values{
        static_cast<const std::byte*>(all.data) + begin * work.input[0].element_size, 0};
    tile line{false, 1, static_cast<int>(count), begin, {}, {}};
    return work.reduce(work, line, &values, root);
  }
  const int64_t half = floor_power_of_two(count - 1);
  scratch memory(work.needs);
  const states right = memory.blocks_of_states(1);
  reduce_long_lines(work, all, begin, half, root);
  reduce_long_lines(work, all, begin + half, count - half, right);
  work.combine(work, root, right, 1);
}

/// Does a whole plan if it is contiguous and fits in a cache: that is so quick that cutting it into
/// panels would show. Returns whether it did.
bool execute_small(const job& work, const plan& shape) {
  operand operands[max_arrays];
  if (!is_contiguous(work, shape, operands)) return false;
  const bool is_one_tile = shape.length <= work.needs.tile_values;
  if (!is_one_tile && !(work.needs.long_lines && work.inputs == 1 &&
                        shape.length <= cache_bytes / work.needs.pass_bytes &&
                        threads_for(work, shape.length) == 1)) {
    return false;
  }
  // The root is on the stack, since the thread's scratch would double the cost of a short call.
  const std::size_t size = work.needs.state_size + reach_bytes(work.needs.state_size);
  std::size_t room = size + work.needs.alignment;
  void* start = alloca(room);
  const states root{static_cast<std::byte*>(std::align(work.needs.alignment, size, start, room)), 1,
                    0};
  if (is_one_tile) {
    tile all{false, 1, static_cast<int>(shape.length), 0, {}, {}};
    work.reduce(work, all, operands, root);
  } else {
    reduce_long_lines(work, operands[0], 0, shape.length, root);
  }
  work.write(work, root, 1, origins);
  return true;
}

/// Does a whole plan if its first few values decide it, before any thread is woken. Returns whether
/// it did.
bool execute_decided(const job& work, const plan& shape) {
  const int few = lesser(1024, work.needs.tile_values);
  if (work.needs.is_decided == nullptr || shape.length < 32 * few) return false;
  const axes sequence{shape.reduced, shape.reduced_rank, shape.skipped};
  worker mine(work, sequence, 1, 1);
  const states root = mine.memory.blocks_of_states(1);
  mine.reduce({false, few, 1}, origins, 1, 0, few, root);
  if (!is_decided(work, root, 1)) return false;
  work.write(work, root, 1, origins);
  return true;
}

}  // namespace

void execute_axes(const job& work, const plan& shape) {
  if (shape.outputs != 0 && shape.length != 0) {
    const bool is_whole = shape.kind == plan_case::whole;
    if (is_whole && (execute_decided(work, shape) || execute_small(work, shape))) return;
    return execute_panels(work, shape);
  }
  const axes kept{shape.kept, shape.kept_rank};
  spacing places[max_arrays];
  for (int64_t done = 0; done < shape.outputs;) {
    const int count = at_most(kept.run_at(done, work.inputs + work.outputs, places), 1 << 30);
    work.write(work, {}, count, places + work.inputs);
    done += count;
  }
}

}  // namespace lanefold::detail::on_cpu
