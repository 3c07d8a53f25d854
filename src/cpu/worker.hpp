// One thread's work on a job: a range of the sequence, for a panel of outputs.
#pragma once

#include "cpu/gather.hpp"
#include "cpu/scratch.hpp"

namespace lanefold::detail::on_cpu {

/// The first element of each array.
inline constexpr spacing origins[max_arrays] = {};

/// Axes taken in row-major order.
struct axes {
  const axis* all;
  int rank;
  /// The position of number 0.
  int64_t skipped = 0;

  const axis& inner() const { return all[rank - 1]; }
  /// For each of `arrays`, the places from number `index` to the end of its innermost run. Returns
  /// the length of that.
  int64_t run_at(int64_t index, int arrays, spacing* places) const;
  /// The places of `count` numbers from `index`, through any runs. `lists` has `count` for each.
  void list_at(int64_t index, int count, int arrays, spacing* places, int64_t* lists) const;
};

/// How a panel is cut into tiles: `band` values, a power of two or all, of `width` outputs.
struct tiling {
  bool across;
  int64_t band;
  int width;
  /// For a panel of one tile: see `tile::cuts`.
  const int32_t* cuts = nullptr;
  int segments = 0;
};

/// Below this many values a row is too short for vectors along it.
inline constexpr int short_row = 128;

/// The most values in a long line.
int long_line_values(const job& work);
/// For rows with vectors along them.
tiling row_tiling(const job& work, const axes& sequence, int64_t length);
/// For a `run` of neighbouring outputs, with vectors across them. It sets the outputs in a `panel`,
/// whose states take about `panel_bytes`.
tiling column_tiling(const job& work, int64_t run, int64_t length, int panel_bytes, int& panel);
/// For many rows that are shorter than `short_row`.
tiling short_row_tiling(const job& work, int64_t length);

/// Whether each input is an array of neighbours. If so, `operands` has them.
bool is_contiguous(const job& work, const plan& shape, operand* operands);

/// The array with the widest elements, which sets a tile's shape and is prefetched first.
int widest_array(const job& work);

/// The threads for so many times the least work that is worth one, by an executor's `threads`.
int threads_worth(int64_t worth, int most_threads);
/// The threads that a job of `values` values, in and out, is worth.
int threads_for(const job& work, int64_t values);

/// The scratch that all the threads may take for an input of `values`. With its small change, a
/// call stays under 1% of its input plus 4 MiB.
int64_t scratch_limit(const job& work, int64_t values);
/// As many of `threads` as stay within that, if each takes `bytes`.
int threads_that_fit(const job& work, int64_t values, int threads, int64_t bytes);

/// Whether the values after a subtree with these states need not be read.
inline bool is_decided(const job& work, states subtree, int outputs) {
  return work.needs.is_decided != nullptr && outputs == 1 && work.needs.is_decided(subtree);
}

/// left[0] becomes the tree over `count` neighbouring subtrees. `subtree(k)` gives their states.
template <class Subtree>
void join_subtrees(const job& work, int64_t count, int outputs, const Subtree& subtree) {
  for (int64_t half = 1; half < count; half *= 2) {
    for (int64_t k = 0; k + half < count; k += 2 * half) {
      work.combine(work, subtree(k), subtree(k + half), outputs);
    }
  }
}

// What `execute` does in each case of a plan. A forest is not empty, nor are prefixes or windows.
void execute_axes(const job& work, const plan& shape);
void execute_keys(job& work, const plan& unsorted);
/// For buckets that have no keys left to sort.
void execute_buckets(job& work, const plan& shape);
void execute_forest(const job& work, const plan& shape);
void execute_joins(const job& work, const plan& shape, const state_chain& chain);
void execute_prefixes(const job& work, const plan& shape);
void execute_windows(const job& work, const plan& shape);

/// `check_offsets`, on the job's threads.
void check_on_threads(const job& work, const segments& all);
/// Does segments with valid offsets, of the values along `line`.
void reduce_segments(const job& work, const segments& all, const axis& line,
                     const int64_t* output_strides);

class worker {
 public:
  /// No panel that needs several bands has more than `panel` outputs or `bands` bands.
  worker(const job& work, const axes& sequence, int panel, int64_t bands);
  /// What that takes of `memory`.
  static int64_t scratch_bytes(const job& work, const axes& sequence, int panel, int64_t bands);

  /// Writes the states of values [begin, end), a subtree, of `count` outputs that start at
  /// `outputs` in each input array.
  void reduce(const tiling& cut, const spacing* outputs, int count, int64_t begin, int64_t end,
              states out);

  /// The same for one output whose `length` values, at most a tile, are neighbours in the one
  /// input.
  void reduce_line(int64_t start, int length, states out);

  scratch memory;
  /// The job's at first. If that has places, any others may take their turn.
  listing listed;
  /// Whether this thread's share may well be in its own cache, where prefetching only costs.
  bool in_cache = false;
  /// Where the tiles come out of order but the input is read through once: the next place to
  /// prefetch in the widest array, and the end of the places that may be read. Else negative.
  int64_t reading_at = -1;
  int64_t readable_end = -1;

 private:
  void _reduce_band(const tiling& cut, const spacing* outputs, int count, int64_t begin, int height,
                    states out);
  void _list_band(const spacing* outputs, int count, int64_t begin, int height, spacing* places);
  lookahead _lookahead(int array, series outputs, series values, int64_t done, int panel) const;
  void _gather(int array, bool across, series outputs, series values, int64_t skipped,
               int64_t pitch, lookahead& ahead);
  int _gather_runs(const spacing* outputs, int output, int64_t begin, int copied, int height,
                   lookahead& ahead);

  const job& _work;
  axes _sequence;
  /// The number of consecutive tiles of this size.
  int64_t _like_tiles = 0;
  int64_t _tile_values = 0;
  int _widest;
  int _second_widest = -1;
  states _stack;
  std::byte* _buffers[max_arrays];
  int64_t* _lists = nullptr;
};

}  // namespace lanefold::detail::on_cpu
