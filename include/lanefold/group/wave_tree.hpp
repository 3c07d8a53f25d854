// The tree over the states of a group's lanes.
//
// Xor shuffles with offsets 1, 2, 4, ... are the tree's levels. With 5 lanes, the step of offset 4
// pairs lanes 0 to 3 with lanes that mostly do not exist, so a partial group reads the first lane
// of the sibling subtree instead, and a subtree with no sibling passes up unchanged.
#pragma once

#include <lanefold/core/reducer.hpp>
#include <lanefold/group/shuffle.hpp>

namespace lanefold::detail {

/// Joins this lane's subtree with its sibling's, given which of the two is on the right.
template <class R>
LF_INLINE typename R::state combine_siblings(const R& reducer, const typename R::state& mine,
                                             const typename R::state& other, bool mine_is_right) {
  if constexpr (has<R, commutative>) {
    return reducer.combine(mine, other);
  } else {
    return reducer.combine(detail::choose(mine_is_right, other, mine),
                           detail::choose(mine_is_right, mine, other));
  }
}

/// A copy of the shuffles for each level would be too much code.
template <class State>
concept large_state = sizeof(State) > 64;

/// Calls `level(1)`, `level(2)`, `level(4)`, ... below `end`, which is at most `Limit`.
template <class State, int Limit, class Level>
LF_INLINE void for_each_level(int end, const Level& level) {
  if constexpr (large_state<State>) {
    LF_DETAIL_ROLLED
    for (int offset = 1; offset < end; offset *= 2) level(offset);
  } else {
    LF_DETAIL_UNROLL
    for (int offset = 1; offset < Limit; offset *= 2) {
      if (offset >= end) break;
      level(offset);
    }
  }
}

/// The tree over each run of `run` lanes of a full group, rounded up to a power of two. That is at
/// most `Limit`.
template <int Limit, class R, lanes Group>
LF_INLINE typename R::state tree_of_runs(const Group& group, const R& reducer, typename R::state s,
                                         int run, typename Group::_site at) {
  for_each_level<typename R::state, Limit>(run, [&](int offset) {
    s = combine_siblings(reducer, s, read_partner(group, s, offset, at),
                         (group.rank() & offset) != 0);
  });
  return s;
}

/// Under 16 lanes, shuffles are faster than the instruction.
template <class R, class Port, int Width>
concept reduces_as_words =
    Port::reduces_words && Width >= 16 &&
    requires(const R& reducer, const typename R::state& s) { reducer.to_words(s); };

/// The tree over a group that has all its lanes, in every lane.
template <class R, lanes Group>
LF_INLINE typename R::state full_tree(const Group& group, const R& reducer, typename R::state s,
                                      typename Group::_site at = {}) {
  using port = typename Group::_port;
  constexpr int width = Group::_known_width;
  if constexpr (is_mapped<R> || is_finished<R>) {
    return full_tree(group, reducer.inner, s, at);
  } else if constexpr (is_fused<R>) {
    return make_tuple<R::count>(
        [&]<int I>(constant<I>) { return full_tree(group, get<I>(reducer.parts), get<I>(s), at); });
  } else if constexpr (reduces_as_words<R, port, width>) {
    const auto words = reducer.to_words(s);
    return reducer.from_words(make_array<decltype(words)::size()>([&](int i) {
      return port::template reduce_words<R::word_operation>(group._members(), words[i], at);
    }));
  } else {
    return tree_of_runs<(width == 0 ? port::wave_size : width)>(group, reducer, s, group.size(),
                                                                at);
  }
}

/// The tree over the first `present` lanes (at least 1), in every lane below `reach`, rounded up to
/// a power of two. `reach` is at least `present`.
template <class R, lanes Group>
LF_INLINE typename R::state prefix_tree(const Group& group, const R& reducer, typename R::state s,
                                        int present, int reach, typename Group::_site at = {}) {
  LF_DETAIL_ROLLED
  for (int offset = 1; offset < reach; offset *= 2) {
    const int left = group.rank() & -2 * offset;
    const bool is_right = (group.rank() & offset) != 0;
    const bool both = left + offset < present;
    const auto other = read_lane(group, s, both && !is_right ? left + offset : left, at);
    s = both ? combine_siblings(reducer, s, other, is_right) : other;
  }
  return s;
}

/// The tree over the first `present` lanes (at least 1), in every lane.
template <class R, lanes Group>
LF_INLINE typename R::state lane_tree(const Group& group, const R& reducer,
                                      const typename R::state& s, int present,
                                      typename Group::_site at = {}) {
  if (present == group.size()) return full_tree(group._as_full(), reducer, s, at);
  return prefix_tree(group, reducer, s, present, group.count(), at);
}

}  // namespace lanefold::detail
