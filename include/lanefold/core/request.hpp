// A whole-array call's arguments, as the planner and a back end take them. Host code only.
#pragma once

#include <array>
#include <initializer_list>
#include <numeric>
#include <span>

#include <lanefold/core/error.hpp>
#include <lanefold/core/float_mode.hpp>
#include <lanefold/core/offsets.hpp>
#include <lanefold/core/output.hpp>
#include <lanefold/core/plan.hpp>
#include <lanefold/core/task.hpp>

namespace lanefold::detail {

/// An executor specialises this, with these static members. `Capacity` is 1 if the plan is sure to
/// have one reduced axis, so that less is compiled, and else `max_rank`.
///
///   check(executor, layouts)       refuses a bad executor, or memory that it cannot reach
///   reduce<Capacity>(executor, plan, source, task)             returns the result of a whole plan
///   reduce_into<Capacity>(executor, plan, source, task, sink)  writes it
///   reduce_axes(executor, plan, source, task, sink)            for any plan that has outputs
///   reduce_segments(executor, segments, source, task, sink, the sink's strides)
///   reduce_forest<Capacity>(executor, plan, source, task, first, bytes)
///       the states of the largest subtrees of a whole plan that starts at `first` in its sequence
template <class Executor>
struct backend;

template <class Executor>
concept executor = requires { sizeof(backend<Executor>); };

inline constexpr int64_t unit_stride = 1;

[[noreturn]] inline void refuse_empty_input() {
  refuse("input is empty, and the operator has neither an identity nor an init");
}

/// The layouts of a call's arrays, in the order of their sources and sinks.
template <int Count>
class layouts {
  static_assert(Count <= max_arrays, "lanefold: one call reads and writes at most 16 arrays");

 public:
  template <class T, int Capacity>
  void add(const view<T, Capacity>& array, const char* name) {
    _all[_size++] = {name,         array.data(),  sizeof(T),      alignof(T),
                     array.rank(), array.shape(), array.strides()};
  }
  template <class T>
  void add(const device_view<T>& array, const char* name) {
    add(static_cast<const view<T, 1>&>(array), name);
    _all[_size - 1].device_only = true;
  }
  template <class F>
  void add(const generated_input<F>& input, const char* name) {
    _all[_size++] = {name, nullptr, 0, 1, 1, &input._size, &unit_stride};
  }
  template <class Join, class A, class B>
  void add(const joined_input<Join, A, B>& input, const char* name) {
    add(input._first, same<Join, mask_values> ? "mask" : name);
    add(input._second, name);
  }
  void add(discard_output /*output*/, const char* /*name*/) {}
  template <class... Outputs>
  void add(const split_output<Outputs...>& output, const char* name) {
    [&]<int... I>(indices<I...>) {
      (add(get<I>(output._parts), name), ...);
    }(indices_below<sizeof...(Outputs)>{});
  }

  std::span<const layout> all() const { return _all; }

 private:
  std::array<layout, Count> _all{};
  std::size_t _size = 0;
};

/// The axes of `reduce_axes`: integers in braces, or a container of them.
class axis_list {
 public:
  axis_list(std::initializer_list<any_integer> axes) { _assign(axes); }
  template <integer_list Axes>
  axis_list(const Axes& axes) {
    _assign(axes);
  }
  static axis_list every(int rank) {
    axis_list list{};
    list._size = static_cast<std::size_t>(rank);
    std::iota(list._axes, list._axes + rank, 0);
    return list;
  }

  std::span<const int64_t> all() const { return {_axes, _size}; }

 private:
  template <class Axes>
  void _assign(const Axes& axes) {
    for (const any_integer axis : axes) {
      if (_size == max_rank) refuse("axes has more than ", max_rank, " entries");
      _axes[_size++] = axis.value;
    }
  }

  int64_t _axes[max_rank];
  std::size_t _size = 0;
};

/// One call's input, output and task, in the forms that the planner and the back ends take.
template <class Input, class Output, class Op, class Init, int Extra = 0>
struct request {
  using source_type = decltype(source_of(declared<Input>()));
  using sink_type = decltype(sink_of(declared<Output>()));
  using task_type =
      decltype(make_task<typename source_type::value>(declared<Op>(), declared<Init>()));
  static constexpr int capacity = capacity_of<Input> == 1 ? 1 : max_rank;

  source_type source;
  sink_type sink;
  task_type task;
  layouts<source_type::arrays + sink_type::arrays + Extra> arrays;

  /// `input` and `output` must outlive it.
  request(const Input& input, const Output& output, const Op& op, const Init& init)
      : source(source_of(input)), sink(sink_of(output)), task(_make_task(op, init)) {
    arrays.add(input, "input");
    arrays.add(output, "output");
  }

  auto inputs() const { return arrays.all().first(source_type::arrays); }
  auto outputs() const { return arrays.all().subspan(source_type::arrays, sink_type::arrays); }

  template <class Executor>
  plan checked_plan(const Executor& executor, const axis_list& axes) const {
    constexpr bool by_stride = has<typename task_type::reducer_type, follows_layout>;
    plan result = make_plan(inputs(), outputs(), axes.all(), by_stride);
    if (!task_type::has_nothing && result.length == 0 && result.outputs != 0) refuse_empty_input();
    backend<Executor>::check(executor, arrays.all());
    return result;
  }
  axis_list every_axis() const { return axis_list::every(inputs().front().rank); }

 private:
  static task_type _make_task(const Op& op, const Init& init) {
    // Converting an init or an identity may round.
    return in_standard_float_mode([&] { return make_task<typename source_type::value>(op, init); });
  }
};

}  // namespace lanefold::detail
