// The CPU's entry point: it completes a job from its request, and goes on by the plan's case.
#include <lanefold/core/float_mode.hpp>
#include <lanefold/core/reducer.hpp>

#include "cpu/cases.hpp"

namespace lanefold::detail::on_cpu {

void execute(job& work, const request& call, const plan& shape) {
  work.task = call.op.task;
  work.is_order_free = (call.op.properties & order_free) != 0;
  work.inputs = 0;
  work.outputs = static_cast<int>(call.outputs.size());
  for (const layout& array : call.inputs) {
    const int64_t step = shape.innermost().stride[work.inputs];
    work.input[work.inputs++] =
        array.element_size == 0 ? input_array{nullptr, reinterpret_cast<int64_t>(array.data), step,
                                              sizeof(int64_t), true}
                                : input_array{static_cast<const std::byte*>(array.data), 0, step,
                                              static_cast<int>(array.element_size), false};
  }
  if (work.outputs > 0) {
    const layout& array = call.outputs.front();
    work.first_output = {static_cast<const std::byte*>(array.data), 0, 0,
                         static_cast<int>(array.element_size), false};
  }
  // With one output, a block of states holds just one, which is then laid out as its struct is.
  if (shape.kind == plan_case::whole || shape.kind == plan_case::forest) work.needs.across = false;

  const standard_float_mode mode;
  if (shape.kind == plan_case::segments || std::holds_alternative<segments_along>(call.cut)) {
    check_on_threads(work, shape.as_segments());
  }
  if (shape.kind == plan_case::segments) {
    return reduce_segments(work, shape.as_segments(), shape.reduced[0],
                           shape.kept[0].stride + work.inputs);
  }
  if (shape.kind == plan_case::buckets) {
    if (shape.outputs != 0) return execute_keys(work, shape);
    if (shape.has_keys) check_keys(shape.as_keys());
  }
  if (shape.kind == plan_case::forest) return execute_forest(work, shape);
  if (shape.outputs == 0) return;
  if (shape.kind == plan_case::joins)
    return execute_joins(work, shape, *std::get<from_states>(call.cut).chain);
  if (shape.kind == plan_case::prefixes) return execute_prefixes(work, shape);
  if (shape.kind == plan_case::windows) return execute_windows(work, shape);
  execute_axes(work, shape);
}

}  // namespace lanefold::detail::on_cpu
