// A request from C++, which keeps the types that its back end compiles for. Host code only.
#pragma once

#include <lanefold/core/float_mode.hpp>
#include <lanefold/core/output.hpp>
#include <lanefold/core/places.hpp>
#include <lanefold/core/plan.hpp>
#include <lanefold/core/task.hpp>

namespace lanefold::detail {

/// An executor specialises this, with these static members:
///
/// - `check(executor, request, plan)` refuses a bad executor, or memory that it cannot reach;
/// - `execute(executor, typed_request, plan)` writes the results to the request's sink;
/// - for a `key_index`: `allocate(executor, bytes)`, `allocates_on_gpu` and
///   `sort_keys(executor, request, plan)`;
/// - if it allocates on a GPU: `states_in_use`, a type like `host_states_in_use`.
template <class Executor>
struct backend;

template <class Executor>
concept executor = requires { sizeof(backend<Executor>); };

inline constexpr int64_t unit_stride = 1;

// `add_layouts` describes the arrays of an input or an output, in the order of its source or sink.

template <class T, int Capacity>
void add_layouts(layout*& to, const view<T, Capacity>& array, const char* name) {
  *to++ = {name, array.data(), sizeof(T), alignof(T), array.rank(), array.shape(), array.strides()};
}
template <class T>
void add_layouts(layout*& to, const device_view<T>& array, const char* name) {
  add_layouts(to, static_cast<const view<T, 1>&>(array), name);
  to[-1].device_only = true;
}
template <class F>
void add_layouts(layout*& to, const generated_input<F>& input, const char* name) {
  *to++ = {name, nullptr, 0, 1, 1, &input._size, &unit_stride};
}
template <class Input>
void add_layouts(layout*& to, const row_major_input<Input>& input, const char* name) {
  add_layouts(to, input._input, name);
}
template <class Join, class A, class B>
void add_layouts(layout*& to, const joined_input<Join, A, B>& input, const char* name) {
  add_layouts(to, input._first, same<Join, mask_values> ? "mask" : name);
  add_layouts(to, input._second, name);
}
template <class Output>
  requires(Output::arrays == 0)
void add_layouts(layout*& /*to*/, const Output& /*output*/, const char* /*name*/) {}
template <class... Outputs>
void add_layouts(layout*& to, const split_output<Outputs...>& output, const char* name) {
  [&]<int... I>(indices<I...>) {
    (add_layouts(to, get<I>(output._parts), name), ...);
  }(indices_below<sizeof...(Outputs)>{});
}

/// The layout of offsets or keys. `array` is what `as_input` makes of the caller's `Given`.
template <class Given, class Array>
integer_layout integers_of([[maybe_unused]] const Array& array, [[maybe_unused]] const char* name) {
  static_assert(is_array<Given>, "lanefold: keys and offsets are a view or a contiguous range");
  integer_layout found{};
  if constexpr (is_array<Given>) {
    using entry = plain_t<typename Array::element_type>;
    static_assert(integer<entry>, "lanefold: keys and offsets are integers");
    layout* described = &found;
    add_layouts(described, array, name);
    found.is_signed = signed_integer<entry>;
  }
  return found;
}

template <class Input>
using source_t = decltype(source_of(declared<Input>()));

template <class Input, class Op, class Init>
auto task_for(const Op& op, const Init& init) {
  // Converting an init or an identity may round.
  return in_standard_float_mode(
      [&] { return make_task<typename source_t<Input>::value>(op, init); });
}

/// Each kind of scan has its own kernel.
template <bool Exclusive>
struct typed_prefixes : into_prefixes {};
template <class Cut>
concept scans = one_of<Cut, typed_prefixes<false>, typed_prefixes<true>>;
/// Whether a cut gives a result for each value.
template <class Cut>
concept keeps_shape = scans<Cut> || same<Cut, into_windows>;
template <class Cut>
concept cuts_axes = one_of<Cut, along_axes, within_axes>;
template <class Cut>
concept cuts_buckets = one_of<Cut, segments_along, by_keys, by_index>;
/// Whether the reducer `R` must be told each value's place.
template <class Cut, class R>
concept needs_places = one_of<Cut, by_keys, by_index> && reads_index<R>;

template <class Input, class Cut, class Task, class Output>
class typed_request : public request {
 public:
  using cut_type = Cut;
  using source_type = source_t<Input>;
  using task_type = Task;
  using sink_type = decltype(sink_of(declared<Output>()));
  /// 1 if the plan is sure to have one output along one axis, so that less is compiled.
  static constexpr int capacity =
      capacity_of<Input> == 1 && one_of<Cut, all_values, between_offsets, into_subtrees> ? 1
                                                                                         : max_rank;

  source_type source;
  const Task& task;
  sink_type sink;

  /// The arguments must outlive it.
  typed_request(const Input& input, const Cut& how, const Task& work, const Output& output)
      : request{{}, how, {Task::reducer_type::properties, Task::has_nothing, &work}, {}},
        source(source_of(input)),
        task(work),
        sink(sink_of(output)) {
    layout* next = _arrays;
    add_layouts(next, input, "input");
    add_layouts(next, output, "output");
    inputs = {_arrays, source_type::arrays};
    outputs = {_arrays + source_type::arrays, sink_type::arrays};
    if (asks_row_major<Input>) order = axis_order::row_major;
  }
  typed_request(const typed_request&) = delete;
  typed_request& operator=(const typed_request&) = delete;
  ~typed_request() = default;

 private:
  static constexpr int _count = source_type::arrays + sink_type::arrays;
  static_assert(_count + (same<Cut, between_offsets> || cuts_buckets<Cut> ? 1 : 0) <= max_arrays,
                "lanefold: one call reads and writes at most 16 arrays");
  layout _arrays[_count];
};

template <class Executor>
plan checked_plan(const Executor& executor, const request& call) {
  plan shape = make_plan(call);
  backend<Executor>::check(executor, call, shape);
  return shape;
}

/// The one road of every call: plan, check, execute.
template <class Executor, class Input, class Cut, class Task, class Output>
void perform(const Executor& executor, const Input& input, const Cut& how, const Task& task,
             const Output& output) {
  const typed_request call(input, how, task, output);
  backend<Executor>::execute(executor, call, checked_plan(executor, call));
}

}  // namespace lanefold::detail
