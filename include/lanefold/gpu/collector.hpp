// A collector is how a team reduces a chunk, one tile after another. Each leaf of a reducer has its
// own, so each part of a fuse takes its fast path on values that were loaded once.
//
//   add<Whole>(reducer, k, values, first, count)   run k of this lane; `Whole` says count is full
//   end_tile(team, reducer, present)               `present` runs of the team's tile had values
//   take(team, reducer)                            the chunk's state, in every lane
//   join(team, reducer, state_at, count)           the tree over states in memory, in rank 0
#pragma once

#include <lanefold/gpu/tile_tree.hpp>
#include <lanefold/gpu/tuning.hpp>

namespace lanefold::detail {

/// `Path` tells the parts of a fuse apart, so that each has its own shared memory.
template <class R, class Team, class Tuning, class Path = void>
class collector;

/// The tree over `count` states, in the lane of rank 0. Each lane holds `Run` neighbours.
template <class R, class Team, int Run>
LF_INLINE typename R::state join_held(const Team& team, const R& reducer,
                                      const array<typename R::state, Run>& mine, int count) {
  const auto s =
      partial_tree<Run>(reducer, [&](int k) { return mine[k]; }, count - team.rank() * Run);
  const int present = divide_up(count, Run);
  return prefix_tree(team, reducer, s, present, present);
}

/// The same over `state_at(0)`, `state_at(1)`, ...
template <int Run, class R, class Team, class StateAt>
LF_INLINE typename R::state join_states(const Team& team, const R& reducer, const StateAt& state_at,
                                        int count) {
  const int first = team.rank() * Run;
  // Lanes past the end repeat the last state, which keeps the loads free of branches.
  const auto mine = make_array<Run>([&](int k) { return state_at(lesser(first + k, count - 1)); });
  return join_held(team, reducer, mine, count);
}

/// As `wave_forest`, for a team that may have one lane: every lane keeps all the subtrees, in
/// registers.
template <class State>
class column_forest {
 public:
  template <class Team, class R>
  LF_INLINE void push(const Team& /*team*/, const R& reducer, State s) {
    bool rising = true;
    LF_DETAIL_UNROLL
    for (int level = 0; level < column_stack_depth; ++level) {
      if (!rising) continue;
      rising = (_tiles >> level & 1) != 0;
      if (rising) s = reducer.combine(_levels[level], s);
      if (!rising) _levels[level] = s;
    }
    ++_tiles;
  }

  template <class Team, class R>
  LF_INLINE State root(const Team& /*team*/, const R& reducer) const {
    State s = _at(trailing_zeros(_tiles));
    LF_DETAIL_ROLLED
    for (uint32_t rest = _tiles & (_tiles - 1); rest != 0; rest &= rest - 1) {
      s = reducer.combine(_at(trailing_zeros(rest)), s);
    }
    return s;
  }

 private:
  LF_INLINE State _at(int level) const {
    State s = _levels[0];
    LF_DETAIL_UNROLL
    for (int k = 1; k < column_stack_depth; ++k) s = detail::choose(k == level, _levels[k], s);
    return s;
  }

  array<State, column_stack_depth> _levels = blank<array<State, column_stack_depth>>();
  uint32_t _tiles = 0;
};

/// The forest of a collector that takes only one tile.
template <class State>
class lone_tile {
 public:
  template <class Team, class R>
  LF_INLINE void push(const Team& /*team*/, const R& /*reducer*/, const State& s) {
    _tile = s;
  }
  template <class Team, class R>
  LF_INLINE State root(const Team& /*team*/, const R& /*reducer*/) const {
    return _tile;
  }

 private:
  State _tile = blank<State>();
};

/// A leaf. If it is order-free each lane keeps a running state, and else each tile is a subtree.
template <class R, class Team, class Tuning>
class leaf_collector {
  using state = typename R::state;
  static constexpr bool _free = has<R, (order_free | pads)>;
  static constexpr int _runs = is_whole_wave<Team> ? Tuning::runs : Tuning::column_runs;
  using forest_type = conditional_t<
      is_whole_wave<Team>, wave_forest<state, typename Team::_port>,
      conditional_t<Tuning::stacks_in_memory, lone_tile<state>, column_forest<state>>>;

 public:
  LF_INLINE explicit leaf_collector(const R& reducer) { _clear(reducer); }

  template <bool Whole, int N>
  LF_INLINE void add(const R& reducer, int run, const array<typename R::value, N>& values,
                     int64_t first, int count) {
    const state s =
        Whole ? reduce_tile(reducer, values, first) : reduce_tile(reducer, values, first, count);
    if constexpr (_free) {
      _states[0] = reducer.combine(_states[0], s);
    } else {
      LF_DETAIL_UNROLL  // `run` may not be a constant.
      for (int k = 0; k < _runs; ++k) _states[k] = detail::choose(k == run, s, _states[k]);
    }
  }
  LF_INLINE void end_tile(const Team& team, const R& reducer, int present) {
    if constexpr (!_free) {
      _pending.push(team, reducer, tile_tree(team, reducer, _states, present));
      _clear(reducer);
    }
  }
  LF_INLINE state take(const Team& team, const R& reducer) {
    if constexpr (_free) {
      return full_tree(team, reducer, _states[0]);
    } else {
      return _pending.root(team, reducer);
    }
  }
  template <class StateAt>
  LF_INLINE static state join(const Team& team, const R& reducer, const StateAt& state_at,
                              int count) {
    return join_states<Tuning::join_run>(team, reducer, state_at, count);
  }

 private:
  /// A run in which no lane has values may never be added.
  LF_INLINE void _clear(const R& reducer) {
    _states = make_array<decltype(_states)::size()>([&](int) { return padding(reducer); });
  }

  array<state, _free ? 1 : _runs> _states = blank<array<state, _free ? 1 : _runs>>();
  conditional_t<_free, constant<0>, forest_type> _pending;
};

template <class R, class Team, class Tuning, class Path>
class collector : public leaf_collector<R, Team, Tuning> {
 public:
  LF_INLINE explicit collector(const R& reducer) : leaf_collector<R, Team, Tuning>(reducer) {}
};

/// A `mapped` or `finished` node.
template <class R, class Team, class Tuning, class Path>
  requires(is_mapped<R> || is_finished<R>)
class collector<R, Team, Tuning, Path> {
  using inner_collector = collector<decltype(R::inner), Team, Tuning, Path>;

 public:
  LF_INLINE explicit collector(const R& reducer) : _inner(reducer.inner) {}

  template <bool Whole, int N>
  LF_INLINE void add(const R& reducer, int run, const array<typename R::value, N>& values,
                     int64_t first, int count) {
    if constexpr (is_mapped<R>) {
      const auto images = reducer.apply(values, Whole ? N : count);
      _inner.template add<Whole>(reducer.inner, run, images, first, count);
    } else {
      _inner.template add<Whole>(reducer.inner, run, values, first, count);
    }
  }
  LF_INLINE void end_tile(const Team& team, const R& reducer, int present) {
    _inner.end_tile(team, reducer.inner, present);
  }
  LF_INLINE auto take(const Team& team, const R& reducer) {
    return _inner.take(team, reducer.inner);
  }
  template <class StateAt>
  LF_INLINE static auto join(const Team& team, const R& reducer, const StateAt& state_at,
                             int count) {
    return inner_collector::join(team, reducer.inner, state_at, count);
  }

 private:
  inner_collector _inner;
};

template <class R, class Team, class Tuning, class Path, class Indices>
struct part_collectors;
template <class T, class... Parts, class Team, class Tuning, class Path, int... I>
struct part_collectors<fused<T, Parts...>, Team, Tuning, Path, indices<I...>>
    : type_tag<tuple<collector<Parts, Team, Tuning, pair<constant<I>, type_tag<Path>>>...>> {};

template <class R, class Team, class Tuning, class Path>
  requires is_fused<R>
class collector<R, Team, Tuning, Path> {
  using collectors = typename part_collectors<R, Team, Tuning, Path, indices_below<R::count>>::type;
  template <int I>
  using part = plain_t<decltype(get<I>(declared<collectors>()))>;

 public:
  LF_INLINE explicit collector(const R& reducer)
      : _parts(make_tuple<R::count>(
            [&]<int I>(constant<I>) { return part<I>(get<I>(reducer.parts)); })) {}

  template <bool Whole, int N>
  LF_INLINE void add(const R& reducer, int run, const array<typename R::value, N>& values,
                     int64_t first, int count) {
    for_each_index<R::count>([&]<int I>(constant<I>) {
      get<I>(_parts).template add<Whole>(get<I>(reducer.parts), run, values, first, count);
    });
  }
  LF_INLINE void end_tile(const Team& team, const R& reducer, int present) {
    for_each_index<R::count>(
        [&]<int I>(constant<I>) { get<I>(_parts).end_tile(team, get<I>(reducer.parts), present); });
  }
  LF_INLINE typename R::state take(const Team& team, const R& reducer) {
    return make_tuple<R::count>(
        [&]<int I>(constant<I>) { return get<I>(_parts).take(team, get<I>(reducer.parts)); });
  }
  template <class StateAt>
  LF_INLINE static typename R::state join(const Team& team, const R& reducer,
                                          const StateAt& state_at, int count) {
    return make_tuple<R::count>([&]<int I>(constant<I>) {
      const auto part_at = [&](int i) -> const auto& { return get<I>(state_at(i)); };
      return part<I>::join(team, get<I>(reducer.parts), part_at, count);
    });
  }

 private:
  collectors _parts;
};

}  // namespace lanefold::detail
