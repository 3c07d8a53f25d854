// The tree over every prefix of a sequence, by Sklansky's network: scan both halves, then combine
// the left half's total with each prefix of the right.
//
// The prefix of 7 values is (0 1 2 3) + ((4 5) + 6). So the values before a place reach it as
// *carries*: their largest subtrees, from the smallest to the largest.
#pragma once

#include <lanefold/core/reducer.hpp>

namespace lanefold::detail {

/// The network over `Count` = 2^k of `states` from `First` on, as far as they exist.
template <int First, int Count, class R, int N>
LF_INLINE void scan_halves(const R& reducer, array<typename R::state, N>& states) {
  if constexpr (Count > 1 && First < N) {
    constexpr int middle = First + Count / 2;
    scan_halves<First, Count / 2>(reducer, states);
    scan_halves<middle, Count / 2>(reducer, states);
    LF_DETAIL_UNROLL
    for (int i = middle; i < lesser(First + Count, N); ++i) {
      states[i] = reducer.combine(states[middle - 1], states[i]);
    }
  }
}

/// Turns the states of neighbours into those of their prefixes.
template <class R, int N>
LF_INLINE void scan_neighbours(const R& reducer, array<typename R::state, N>& states) {
  if constexpr (has<R, order_free>) {
    LF_DETAIL_UNROLL
    for (int i = 1; i < N; ++i) states[i] = reducer.combine(states[i - 1], states[i]);
  } else {
    scan_halves<0, floor_power_of_two(2 * N - 1)>(reducer, states);
  }
}

/// The states of the prefixes of `values`, the first of which has index `first`.
template <class R, int N>
LF_INLINE array<typename R::state, N> scan_tile(const R& reducer,
                                                const array<typename R::value, N>& values,
                                                int64_t first) {
  auto states = make_array<N>([&](int i) { return reducer.lift(values[i], first + i); });
  scan_neighbours(reducer, states);
  return states;
}

/// A tile's prefixes, while its carries reach it. If `Exclusive`, each stops before its own value.
template <class R, int N, bool Exclusive>
class tile_prefixes {
  using state = typename R::state;
  /// Whether the carries are joined first, so that each prefix takes only one.
  static constexpr bool _joins_carries = has<R, order_free> && N > 1;

 public:
  LF_INLINE explicit tile_prefixes(const array<state, N>& of_tile) : _states(of_tile) {}

  /// The state of the tile and the carries so far.
  LF_INLINE const state& total() const { return _states[N - 1]; }

  LF_INLINE void take_carry(const R& reducer, const state& carry) {
    LF_DETAIL_UNROLL
    for (int i = _joins_carries ? N - 1 : 0; i < N; ++i) {
      _states[i] = reducer.combine(carry, _states[i]);
    }
    if constexpr (Exclusive || _joins_carries) {
      if (_has_carry) {
        _carried = reducer.combine(carry, _carried);
      } else {
        _carried = carry;
      }
      _has_carry = true;
    }
  }

  /// The results, once every carry has come.
  template <class Task>
  LF_INLINE array<typename Task::result, N> finish(const Task& task) const {
    return make_array<N>([&](int i) {
      const int last = Exclusive ? i - 1 : i;
      if (last < 0) return _has_carry ? task.finish(_carried) : task.nothing();
      if (_joins_carries && last < N - 1 && _has_carry) {
        return task.finish(task.reducer.combine(_carried, _states[last]));
      }
      return task.finish(_states[last]);
    });
  }

 private:
  array<state, N> _states;
  state _carried = blank<state>();
  bool _has_carry = false;
};

template <bool Exclusive, class Task>
LF_INLINE void require_first_output(const Task& /*task*/) {
  static_assert(!Exclusive || Task::has_nothing,
                "lanefold: an exclusive scan starts with the result of nothing, so the operator "
                "needs an identity or an init");
}

}  // namespace lanefold::detail
