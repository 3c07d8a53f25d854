// A group's reduction of a range in memory, for any number of threads.
//
// 1,000 floats and a block of 96: each of the three waves may take a subtree, so the range is cut
// at 512. Wave 0 walks [0, 512) in two tiles of 32 lanes x 8 values, wave 1 walks [512, 1000),
// whose second tile has 29 lanes, and the block joins the two. An order-free operator skips all
// that: every thread strides over the range, and the group joins once.
#pragma once

#include <lanefold/core/forest.hpp>
#include <lanefold/core/input.hpp>
#include <lanefold/group/block_tree.hpp>
#include <lanefold/group/load.hpp>

namespace lanefold::detail {

/// The values that a thread takes at a time.
template <class Source>
inline constexpr int range_run = values_in<Source, 32>;

/// The state of values [i, i + count), as `reduce_tile` gives it.
template <class R, class Source>
LF_INLINE typename R::state reduce_run(const R& reducer, const Source& source, int64_t i,
                                       int count) {
  constexpr int run = range_run<Source>;
  if (count == run && is_aligned<run>(source)) {
    return reduce_tile(reducer, load_aligned<run, plain_reads>(source, i), i);
  }
  return reduce_tile(reducer, load_each<run>(source, i, count), i, count);
}

/// The tree over [begin, end), which is not empty and starts a subtree at least as large as itself.
template <class R, lanes Group, class Source>
LF_INLINE typename R::state walk_range(const Group& group, const R& reducer, const Source& source,
                                       int64_t begin, int64_t end, typename Group::_site at) {
  constexpr int run = range_run<Source>;
  const int width = 1 << (63 - leading_zeros(static_cast<uint64_t>(group.count())));
  forest<typename R::state, 40> tiles;
  for (int64_t first = begin; first < end; first += width * run) {
    const int values = at_most(end - first, width * run);
    const int offset = group.rank() * run;
    const auto mine = reduce_run(reducer, source, first + offset, at_most(values - offset, run));
    const auto tile = lane_tree(group, reducer, mine, divide_up(values, run), at);
    if (values == end - begin) return tile;
    tiles.push(reducer, tile);
  }
  return tiles.root(reducer);
}

/// The tree over the first `size` values (at least 1), in every thread.
template <class R, group Group, class Source>
LF_INLINE typename R::state range_tree(const Group& group, const R& reducer, const Source& source,
                                       int64_t size, typename Group::_site at) {
  constexpr int run = range_run<Source>;
  if constexpr (has < R, order_free | pads >) {
    auto mine = reducer.identity();
    for (int64_t i = group.rank() * run; i < size; i += group.count() * run) {
      mine = reducer.combine(mine, reduce_run(reducer, source, i, at_most(size - i, run)));
    }
    return group_tree(group, reducer, mine, at);
  } else if constexpr (lanes<Group>) {
    return walk_range(group, reducer, source, 0, size, at);
  } else {
    constexpr int width = Group::_port::wave_size;
    const int full_waves = greater(group.count() / width, 1);
    int height = greater(ceil_log2(size) - ceil_log2(full_waves), ceil_log2(width * run));
    if ((size - 1) >> height >= full_waves) ++height;
    const int present = static_cast<int>((size - 1) >> height) + 1;
    auto mine = blank<typename R::state>();
    if (group.wave_index() < present) {
      const int64_t begin = int64_t{group.wave_index()} << height;
      const int64_t end = begin + lesser(size - begin, int64_t{1} << height);
      mine = walk_range(group.wave(), reducer, source, begin, end, at);
    }
    return tree_of_waves(group, reducer, mine, present, at);
  }
}

/// A hash of where a range lies, with which the simulator checks that all threads give one range.
template <class Source>
LF_INLINE uint64_t signature_of(const Source& source, uint64_t hash) {
  constexpr uint64_t odd = 0x9e3779b97f4a7c15U;
  if constexpr (requires { source.second; }) {
    return signature_of(source.second, signature_of(source.first, hash));
  } else if constexpr (requires { source.data; }) {
    return (hash * odd + reinterpret_cast<uint64_t>(source.data)) * odd + source.step;
  } else {
    return hash;
  }
}

/// The length of a 1-D input. The simulator checks it as a whole-array call would.
template <class Port, class T, int Capacity>
LF_INLINE int64_t range_size(const view<T, Capacity>& range, typename Port::site at) {
  static_assert(Capacity == 1 || Capacity == max_rank, "lanefold: a group reduces a 1-D view");
  Port::require(range.rank() == 1, "reduce: a group reduces a 1-D view", at);
  Port::require(range.data() != nullptr || range.extent(0) == 0, "reduce: the view is null", at);
  return range.extent(0);
}
template <class Port, class F>
LF_INLINE int64_t range_size(const generated_input<F>& range, typename Port::site /*at*/) {
  return range._size;
}
template <class Port, class Input>
LF_INLINE int64_t range_size(const row_major_input<Input>& range, typename Port::site at) {
  return range_size<Port>(range._input, at);
}
template <class Port, class Join, class A, class B>
LF_INLINE int64_t range_size(const joined_input<Join, A, B>& range, typename Port::site at) {
  const int64_t first = range_size<Port>(range._first, at);
  const int64_t second = range_size<Port>(range._second, at);
  Port::require(first == second, "reduce: the inputs of a zip or where differ in length", at);
  return lesser(first, second);
}

}  // namespace lanefold::detail
