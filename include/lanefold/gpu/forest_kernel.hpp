// The states of all the largest subtrees of a slice, in one launch.
//
// A block takes 2^k values that are aligned in the whole sequence, not in the slice. With k = 12,
// values [4,000, 20,000) have the subtrees 32, 64 | 4,096, 8,192 | 2,048, 1,024, 512, 32. Three
// blocks take the two in the middle, and two of them meet as a row's blocks do. At most two
// subtrees have any one height, so 2k more blocks each look for one of the small ones at the edges.
#pragma once

#include <lanefold/core/forest.hpp>
#include <lanefold/gpu/meeting.hpp>
#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/walk.hpp>

namespace lanefold::detail {

/// The parameter has a whole plan and a task whose result is the state. It writes them left to
/// right.
template <class Parameter>
struct forest_kernel {
  using tune = tuning_of<Parameter>;
  using R = typename Parameter::reducer_type;
  using state = typename R::state;
  static constexpr int resident_threads = tune::row_residents;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    constexpr int waves = tune::threads / Port::wave_size;
    const schedule& work = parameter.work;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    const int64_t first = work.first, last = first + work.length;
    const int block_height = trailing_zeros(work.chunk * waves);

    // Where this block's values start, and the height of the subtree that they are in.
    int64_t start = 0;
    int height = 0;
    const int64_t inner_block = place / waves - 2 * block_height;
    if (inner_block >= 0) {
      start = first + (-first & (work.chunk * waves - 1)) + (inner_block << block_height);
      height = height_around(start, first, last);
    } else {
      height = static_cast<int>(place / waves / 2);
      const int64_t size = int64_t{1} << height;
      const bool rising = place / waves % 2 == 0;
      const int64_t skipped = rising ? -first & (size - 1) : (last & -size) - size - first;
      if (skipped < 0 || skipped + size > work.length) return;
      start = first + skipped;
      if (((start & size) != 0) != rising) return;
    }

    const int64_t size = int64_t{1} << lesser(height, block_height);
    const int64_t skipped = place % waves * work.chunk;
    const R& reducer = parameter.task.reducer;
    auto s = blank<state>();
    if (skipped < size) {
      const int64_t begin = start - first + skipped;
      s = walk_row<tune>(wave, reducer, parameter.sequence_at({}), begin,
                         begin + lesser(size, work.chunk));
    }

    const int present = at_most(((size - 1) >> trailing_zeros(work.chunk)) + 1, waves);
    if (!join_block<tune>(wave, static_cast<int>(place % waves), reducer, s, present)) return;

    const int64_t root = start >> height << height;
    if (height > block_height) {
      const int64_t index = (start - root) >> block_height;
      const auto meeting = slots_from<state>(inner_block - index, parameter.space, work);
      if (!climb<tune>(wave, wave, reducer, s, index, int64_t{1} << (height - block_height),
                       meeting)) {
        return;
      }
    }
    const int64_t before = root == first ? 0 : subtree_count(first, root);
    if (wave.rank() == 0) parameter.sink.write(&before, parameter.task.finish(s));
  }
};

}  // namespace lanefold::detail
