// A slice is an input that lies in a longer sequence: an accumulator's chunk, or a rank's share.
// These are the steps from it to a `byte_forest`, and from there to a result. Host code only.
#pragma once

#include <cstring>

#include <lanefold/core/byte_forest.hpp>
#include <lanefold/core/reduce.hpp>

namespace lanefold::detail {

template <class State>
State load_state(const std::byte* bytes) {
  auto s = blank<State>();
  std::memcpy(static_cast<void*>(&s), bytes, sizeof(State));
  return s;
}
template <class State>
void store_state(std::byte* bytes, const State& s) {
  std::memcpy(bytes, &s, sizeof(State));
}

/// The state that a mask which keeps every value would have given. Its numbers may be wider.
template <class Masked, class State>
Masked as_if_masked(const State& s) {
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

// Back ends count a slice's values from 0. A built-in's indices are put right afterwards, in its
// state. A user's operator is told its origin beforehand, since its state is opaque.

template <class R>
constexpr bool needs_origin() {
  if constexpr (is_fused<R>) {
    return []<class... Parts>(type_tag<tuple<Parts...>>) {
      return (needs_origin<Parts>() || ...);
    }(type_tag<decltype(R::parts)>{});
  } else if constexpr (is_mapped<R> || is_finished<R>) {
    return needs_origin<decltype(R::inner)>();
  } else if constexpr (requires { &R::leaf; }) {
    return needs_origin<decltype(R::leaf)>();
  } else {
    return requires { &R::origin; };
  }
}

template <class R>
void set_origin(R& reducer, int64_t origin) {
  if constexpr (is_fused<R>) {
    [&]<int... I>(indices<I...>) {
      (set_origin(get<I>(reducer.parts), origin), ...);
    }(indices_below<R::count>{});
  } else if constexpr (is_mapped<R> || is_finished<R>) {
    set_origin(reducer.inner, origin);
  } else if constexpr (requires { reducer.leaf; }) {
    set_origin(reducer.leaf, origin);
  } else if constexpr (requires { reducer.origin; }) {
    reducer.origin = origin;
  }
}

template <class R, class State>
void shift_state(const R& reducer, State& s, int64_t distance) {
  if constexpr (is_fused<R>) {
    [&]<int... I>(indices<I...>) {
      (shift_state(get<I>(reducer.parts), get<I>(s), distance), ...);
    }(indices_below<R::count>{});
  } else if constexpr (is_mapped<R> || is_finished<R>) {
    shift_state(reducer.inner, s, distance);
  } else if constexpr (requires { reducer.leaf; }) {
    shift_state(reducer.leaf, s, distance);
  } else if constexpr (requires { reducer.shift(s, distance); }) {
    reducer.shift(s, distance);
  }
}

/// Whether a slice can be reduced before its place is known.
template <class R>
inline constexpr bool is_one_state = has<R, order_free> && !needs_origin<R>();

/// The reducer must outlive them.
template <class R>
state_rules rules_of(const R& reducer) {
  using state = typename R::state;
  return {sizeof(state), is_one_state<R>, &reducer,
          [](const void* erased, std::byte* left, const std::byte* right) {
            const R& self = *static_cast<const R*>(erased);
            store_state(left, self.combine(load_state<state>(left), load_state<state>(right)));
          },
          [](const void* erased, std::byte* bytes, int64_t distance) {
            auto s = load_state<state>(bytes);
            shift_state(*static_cast<const R*>(erased), s, distance);
            store_state(bytes, s);
          }};
}

/// The number of a slice's values. It refuses unsound arrays.
template <class Input>
int64_t checked_length(const Input& input) {
  layout arrays[source_t<Input>::arrays];
  layout* next = arrays;
  add_layouts(next, input, "input");
  return check_inputs(arrays);
}

/// The forest of a slice that starts at `offset`. A GPU waits once.
template <class Executor, class Input, class R>
byte_forest reduce_slice(const Executor& executor, const Input& input, const R& reducer,
                         int64_t offset) {
  state_task<detail::task<R, false>> task{{reducer, {}}};
  set_origin(task.reducer, offset);
  const state_rules rules = rules_of(task.reducer);
  byte_forest slice{offset, checked_end(offset, checked_length(input))};
  slice.states.resize(rules.count(slice.begin, slice.end) * rules.size);
  conditional_t<is_one_state<R>, all_values, into_subtrees> how;
  if constexpr (!is_one_state<R>) how.first = offset;
  const typed_request call(input, how, task, returned_states{slice.states});
  const plan shape = checked_plan(executor, call);
  if (!slice.empty()) backend<Executor>::execute(executor, call, shape);
  slice.shift_indices(rules, offset);
  return slice;
}

template <class Task>
auto finish_forest(const Task& task, const byte_forest& all) {
  const packed_states root = all.root(rules_of(task.reducer));
  if (!Task::has_nothing && root.empty()) refuse_empty_input();
  return in_standard_float_mode([&] {
    if (root.empty()) return task.nothing();
    return task.finish(load_state<typename Task::state>(root.data()));
  });
}

}  // namespace lanefold::detail
