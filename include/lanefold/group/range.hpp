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
#include <lanefold/group/wave_forest.hpp>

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

/// The tree over one run for each of `width` lanes from `first`, or as much as lies before `end`.
template <class R, lanes Group, class Source>
LF_INLINE typename R::state reduce_runs(const Group& group, int width, const R& reducer,
                                        const Source& source, int64_t first, int64_t end,
                                        typename Group::_site at) {
  constexpr int run = range_run<Source>;
  const int values = at_most(end - first, width * run);
  const int offset = group.rank() * run;
  const auto mine = reduce_run(reducer, source, first + offset, at_most(values - offset, run));
  return lane_tree(group, reducer, mine,
                   has<R, pads> && Group::_known_full ? width : divide_up(values, run), at);
}

/// The tree over [begin, end), which is not empty and starts a subtree at least as large as itself.
template <class R, class Port, class Source>
LF_INLINE typename R::state walk_range(const whole_wave<Port>& wave, const R& reducer,
                                       const Source& source, int64_t begin, int64_t end,
                                       typename Port::site at) {
  constexpr int run = range_run<Source>;
  constexpr int tile = run * Port::wave_size;
  wave_forest<typename R::state, Port> tiles;
  int64_t first = begin;
  if constexpr (!large_state<typename R::state>) {
    // Several tiles at once keep more loads in flight, and share their shuffles.
    constexpr int height = 1;
    LF_DETAIL_ROLLED
    for (; end - first >= tile << height && is_aligned<run>(source); first += tile << height) {
      const auto start = [&](int k) { return first + k * tile + wave.rank() * run; };
      const auto loaded = make_array<1 << height>(
          [&](int k) { return load_aligned<run, plain_reads>(source, start(k)); });
      const auto states =
          make_array<1 << height>([&](int k) { return reduce_tile(reducer, loaded[k], start(k)); });
      tiles.push(wave, reducer, transposed_tree<1 << height>(wave, reducer, states, at), height,
                 at);
    }
  }
  LF_DETAIL_ROLLED
  for (; first < end; first += tile) {
    const auto s = reduce_runs(wave, wave.size(), reducer, source, first, end, at);
    if (end - begin <= tile) return s;
    tiles.push(wave, reducer, s, 0, at);
  }
  return tiles.root(wave, reducer, at);
}

/// The same for a group that may have too few lanes to keep a forest, so each thread keeps one.
template <class R, lanes Group, class Source>
LF_INLINE typename R::state walk_range(const Group& group, const R& reducer, const Source& source,
                                       int64_t begin, int64_t end, typename Group::_site at) {
  if constexpr (Group::_known_width == Group::_port::wave_size) {
    if (group.count() == group.size()) {
      return walk_range(group._as_full(), reducer, source, begin, end, at);
    }
  }
  const int width = 1 << (63 - leading_zeros(static_cast<uint64_t>(group.count())));
  const int tile = width * range_run<Source>;
  forest<typename R::state, 40> tiles;
  for (int64_t first = begin; first < end; first += tile) {
    const auto s = reduce_runs(group, width, reducer, source, first, end, at);
    if (end - begin <= tile) return s;
    tiles.push(reducer, s);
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
