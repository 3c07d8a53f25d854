// One thread's work on a job: a range of the sequence, for a panel of outputs.
#pragma once

#include "cpu/gather.hpp"
#include "cpu/scratch.hpp"
#include "cpu/tiling.hpp"

namespace lanefold::detail::on_cpu {

/// Whether each input is an array of neighbours. If so, `operands` has them.
bool is_contiguous(const job& work, const plan& shape, operand* operands);

/// The array with the widest elements, which sets a tile's shape and is prefetched first.
int widest_array(const job& work);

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
