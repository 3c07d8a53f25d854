// The whole-array calls. They check and plan, and leave the work to the executor's back end.
#pragma once

#include <lanefold/core/request.hpp>

namespace lanefold {

/// Reduces all of `input` and returns the result. On a GPU it waits for the executor's stream.
template <detail::executor Executor, detail::input Input, class Op, class Init = detail::no_init>
auto reduce(const Executor& executor, Input&& input, const Op& op, const Init& init = {}) {
  const auto from = detail::as_input(input);
  const detail::request call(from, discard, op, init);
  const detail::plan plan = call.checked_plan(executor, call.every_axis());
  return detail::backend<Executor>::template reduce<decltype(call)::capacity>(
      executor, plan, call.source, call.task);
}

/// Reduces all of `input` into one element of the executor's memory. A GPU call does not wait.
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
void reduce_into(const Executor& executor, Input&& input, const Op& op, Output&& output,
                 const Init& init = {}) {
  const auto from = detail::as_input(input);
  const auto to = detail::as_output(output);
  const detail::request call(from, to, op, init);
  const detail::plan plan = call.checked_plan(executor, call.every_axis());
  detail::backend<Executor>::template reduce_into<decltype(call)::capacity>(
      executor, plan, call.source, call.task, call.sink);
}

/// Reduces `input` along `axes`. `output` has the input's shape with those axes left out or set to
/// 1. A GPU call does not wait.
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
void reduce_axes(const Executor& executor, Input&& input, const detail::axis_list& axes,
                 const Op& op, Output&& output, const Init& init = {}) {
  const auto from = detail::as_input(input);
  const auto to = detail::as_output(output);
  const detail::request call(from, to, op, init);
  const detail::plan plan = call.checked_plan(executor, axes);
  if (plan.outputs == 0) return;
  detail::backend<Executor>::reduce_axes(executor, plan, call.source, call.task, call.sink);
}

/// Reduces values [offsets[k], offsets[k + 1]) of `input` into `output[k]`. A GPU call does not
/// wait, so it clamps bad offsets where the other executors refuse them.
template <detail::executor Executor, detail::input Input, detail::input Offsets, class Op,
          class Output, class Init = detail::no_init>
void reduce_segments(const Executor& executor, Input&& input, Offsets&& offsets, const Op& op,
                     Output&& output, const Init& init = {}) {
  using namespace detail;
  const auto from = as_input(input);
  static_assert(is_array<Offsets>, "lanefold: offsets are a view or a contiguous range");
  const auto cuts = [&] {
    if constexpr (is_array<Offsets>) {
      return as_input(offsets);
    } else {
      return view<const int, 1>(nullptr, 0);
    }
  }();
  const auto to = as_output(output);
  using offset = plain_t<typename decltype(cuts)::element_type>;
  static_assert(integer<offset>, "lanefold: offsets are integers");
  request<plain_t<decltype(from)>, plain_t<decltype(to)>, Op, Init, 1> call(from, to, op, init);
  static_assert(decltype(call.task)::has_nothing,
                "lanefold: a segment may be empty, so the operator needs an identity or an init");
  call.arrays.add(cuts, "offsets");
  const int64_t count = check_segments(call.inputs(), call.arrays.all().back(), call.outputs());
  backend<Executor>::check(executor, call.arrays.all());
  const segments all{{cuts.data(), cuts.stride(0), sizeof(offset), signed_integer<offset>},
                     count,
                     call.inputs().front().shape[0]};
  int64_t strides[max_arrays] = {};
  for (std::size_t k = 0; k < call.outputs().size(); ++k) strides[k] = call.outputs()[k].strides[0];
  backend<Executor>::reduce_segments(executor, all, call.source, call.task, call.sink, strides);
}

}  // namespace lanefold
