// A slice is an input that lies in a longer sequence: an accumulator's chunk, or a rank's share.
// These are the steps from it to a `byte_forest`, and from there to a result. Host code only.
#pragma once

#include <cstring>

#include <lanefold/core/byte_forest.hpp>
#include <lanefold/core/reduce.hpp>
#include <lanefold/core/states.hpp>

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

/// Whether a slice can be reduced before its place is known.
template <class R>
inline constexpr bool is_one_state = has<R, order_free> && !needs_origin<R>();

template <class R>
inline constexpr bool merges_anywhere = has<R, order_free> && !reads_index<R>;

/// The reducer whose states stand for those of any slice of values `T`, masked or not.
template <class T>
using kept_value = masked<unmasked_t<plain_t<T>>>;
template <class T, class Op>
auto kept_reducer(const Op& op) {
  return in_standard_float_mode([&] { return detail::bind<kept_value<T>>(op); });
}

/// The task that gives `Kept` states of values whose indices start at `origin`.
template <class Kept, class R>
state_task<task<R, false>, Kept> slice_task(R reducer, int64_t origin) {
  set_origin(reducer, origin);
  return {{reducer, {}}, origin};
}

/// The reducer must outlive them.
template <class R>
state_rules rules_of(const R& reducer) {
  using state = typename R::state;
  return {{sizeof(state), is_one_state<R>, merges_anywhere<R>},
          &reducer,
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

/// The forest of `Kept` states of a slice that starts at `offset`. A GPU waits once.
template <class Kept, class Executor, class Input, class R>
byte_forest reduce_slice(const Executor& executor, const Input& input, const R& reducer,
                         int64_t offset) {
  const auto task = slice_task<Kept>(reducer, offset);
  byte_forest slice{offset, checked_end(offset, checked_length(input))};
  slice.states.resize(rules_of(reducer).count(slice.begin, slice.end) * sizeof(Kept));
  conditional_t<is_one_state<R>, all_values, into_subtrees> how;
  if constexpr (!is_one_state<R>) how.first = offset;
  const typed_request call(input, how, task, returned_states{slice.states});
  const plan shape = checked_plan(executor, call);
  if (!slice.empty()) backend<Executor>::execute(executor, call, shape);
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
