// States that outlive their call, to be joined with those of other slices.
#pragma once

#include <lanefold/core/task.hpp>

namespace lanefold::detail {

/// The state that a mask which keeps every value would have given. Its numbers may be wider.
template <class Masked, class State>
LF_INLINE Masked as_if_masked(const State& s) {
  if constexpr (same<Masked, State> || number<Masked>) {
    return s;
  } else if constexpr (same<Masked, masked<State>>) {
    return {s, true};
  } else {
    return [&]<int... I>(indices<I...>) {
      return Masked{as_if_masked<plain_t<decltype(get<I>(declared<Masked>()))>>(get<I>(s))...};
    }(indices_below<part_count<State>>{});
  }
}

/// Adds `distance` to the indices that a built-in keeps in a state.
template <class R, class State>
LF_INLINE void shift_state(const R& reducer, State& s, int64_t distance) {
  if constexpr (is_fused<R>) {
    for_each_index<R::count>(
        [&]<int I>(constant<I>) { shift_state(get<I>(reducer.parts), get<I>(s), distance); });
  } else if constexpr (is_mapped<R> || is_finished<R>) {
    shift_state(reducer.inner, s, distance);
  } else if constexpr (requires { reducer.leaf; }) {
    shift_state(reducer.leaf, s, distance);
  } else if constexpr (requires { reducer.shift(s, distance); }) {
    reducer.shift(s, distance);
  }
}

/// `Task`, stopped at the state, as a slice of a longer sequence needs. `Kept` is that state's own
/// type, or the one that it would have with a mask.
template <class Task, class Kept = typename Task::state>
struct state_task : Task {
  using result = Kept;
  static constexpr bool has_nothing = true;

  /// The index in the sequence of the call's value 0.
  int64_t origin;

  LF_INLINE Kept finish(typename Task::state root) const {
    shift_state(this->reducer, root, origin);
    return as_if_masked<Kept>(root);
  }
  LF_INLINE Kept nothing() const {
    if constexpr (has<typename Task::reducer_type, pads>) {
      return as_if_masked<Kept>(this->reducer.identity());
    } else {
      return blank<Kept>();
    }
  }
};

}  // namespace lanefold::detail
