// The steps from a slice with many outputs to `axes_forests`, and from there to results. Host code
// only.
#pragma once

#include <lanefold/core/axes_forests.hpp>
#include <lanefold/core/keys.hpp>
#include <lanefold/core/slice.hpp>

namespace lanefold::detail {

/// The input of a request `from_states`.
template <class State>
struct state_input {
  layout shape;
};
template <class State>
void add_layouts(layout*& to, const state_input<State>& input, const char* /*name*/) {
  *to++ = input.shape;
}
template <class State>
array_source<State> source_of(const state_input<State>& /*input*/) {
  return {nullptr, 0};
}

/// The host's memory needs no ordering, and no copies.
struct host_states_in_use {
  static constexpr int device = state_home::host;
  static constexpr uint64_t queue = 0;

  template <class Executor>
  explicit host_states_in_use(const Executor& /*executor*/) {}
  void mark() const {}
  void follow() const {}
  void wait() const {}
  void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) const {}
};

template <class Executor>
auto states_in_use_by(const Executor& executor) {
  if constexpr (backend<Executor>::allocates_on_gpu) {
    return typename backend<Executor>::states_in_use(executor);
  } else {
    return host_states_in_use(executor);
  }
}

/// Keeps the states of the reducer `R` where an executor works.
template <class Executor, class R>
class executor_home final : public state_home {
  using _state = typename R::state;
  using _use_type = decltype(states_in_use_by(declared<Executor>()));

 public:
  executor_home(const Executor& executor, const R& reducer, _use_type use)
      : state_home(use.device, use.queue),
        _executor(executor),
        _reducer(reducer),
        _use(std::move(use)) {}

  std::shared_ptr<void> allocate(std::size_t bytes) const override {
    return backend<Executor>::allocate(_executor, bytes);
  }
  void join(const state_chain& chain, int64_t count, void* to) const override {
    _use.follow();
    perform(_executor, state_input<_state>{{"states", nullptr, 0, 1, 1, &count, &unit_stride}},
            from_states{{}, &chain}, slice_task<_state>(_reducer, 0),
            view(static_cast<_state*>(to), count));
    _use.mark();
  }
  void copy(void* to, const void* from, std::size_t bytes) const override {
    _use.copy(to, from, bytes);
  }
  void wait() const override { _use.wait(); }
  void mark_use() const override { _use.mark(); }

 private:
  Executor _executor;
  R _reducer;
  _use_type _use;
};

template <class Executor, class R>
axes_forests::home_pointer home_of(const Executor& executor, const R& kept) {
  return std::make_shared<executor_home<Executor, R>>(executor, kept, states_in_use_by(executor));
}

/// A slice's place is always known here, so a user's order-free operator has one state too.
template <class R>
inline constexpr forest_rules axes_rules_of{sizeof(typename R::state), has<R, order_free>,
                                            merges_anywhere<R>};

/// Stands for the cut of a slice that has no keys.
struct unkeyed {};

/// Calls `body` with the cut of `keys`, which may be a `key_index`.
template <class R, class Keys, class Body>
void with_cut_of_keys(Keys&& keys, int64_t axis, const Body& body) {
  static_assert(has<R, order_free>,
                "lanefold: keys over chunks or ranks need an order-free operator, such as "
                "lf::exact_sum, an integer sum, lf::min or lf::max");
  if constexpr (input<Keys>) {
    const auto given = as_input(keys);
    body(by_keys{axis, integers_of<Keys>(given, "keys")});
  } else {
    body(keys._cut(axis));
  }
}

/// Appends `input` to forests of the states of `kept`, which is `reducer` for masked values. `how`
/// is `unkeyed`, or the cut of a `count` of keys.
template <class Executor, class Input, class R, class Kept, class How>
void add_slice(axes_forests& all, const Executor& executor, const Input& input, const R& reducer,
               const Kept& kept, [[maybe_unused]] const How& how, int64_t count) {
  using state = typename Kept::state;
  layout arrays[source_t<Input>::arrays];
  layout* next = arrays;
  add_layouts(next, input, "input");
  check_inputs(arrays);
  const auto reduce = [&]([[maybe_unused]] const within_axes& cut, int64_t origin,
                          const layout& to) {
    const auto task = slice_task<state>(reducer, origin);
    const view<state> states(static_cast<state*>(const_cast<void*>(to.data)),
                             std::span(to.shape, to.rank));
    if constexpr (same<How, unkeyed>) {
      perform(executor, input, cut, task, states);
    } else {
      perform(executor, input, how, task, states);
    }
  };
  all.add(home_of(executor, kept), std::span(arrays[0].shape, arrays[0].rank), count,
          reducing_with(reduce));
}

/// The task that finishes kept states. A mask that would need an init has been refused before.
template <class T, class Op, class Init>
auto kept_task(const Op& op, const Init& init) {
  if constexpr (same<Init, no_init>) {
    return task<decltype(kept_reducer<T>(op)), false>{kept_reducer<T>(op), {}};
  } else {
    return in_standard_float_mode([&] { return make_task<kept_value<T>>(op, init); });
  }
}

/// Writes the forests' results. If they lie elsewhere, a copy of them comes to the executor.
template <class Executor, class Task, class Output>
void write_results(const axes_forests& all, const Executor& executor, const Task& task,
                   const Output& output) {
  const auto home = home_of(executor, task.reducer);
  std::optional<axes_forests> moved;
  if (!all.is_at(*home)) moved.emplace(all).move_to(home);
  const axes_forests::roots from(moved ? *moved : all);
  perform(executor, state_input<typename Task::state>{from.states}, from.cut, task, output);
  if (!moved) all.mark_use();
}

}  // namespace lanefold::detail
