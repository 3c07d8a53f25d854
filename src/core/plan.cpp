// Collapses shapes, strides and axes. With shape (2, 3, 1, 5), row-major strides and axes {1, 3},
// the extent 1 is dropped, 3 and 5 merge, and what is left is 2 rows of 15.
#include <algorithm>
#include <bitset>

#include <lanefold/core/reducer.hpp>

#include "layout.hpp"

namespace lanefold::detail {
namespace {

using axis_set = std::bitset<max_rank>;

axis_set checked_axes(std::span<const int64_t> axes, int rank) {
  axis_set chosen;
  for (const int64_t given : axes) {
    if (given < -rank || given >= rank) {
      refuse("axes has ", given, ", which is out of range for an input of rank ", rank);
    }
    const int64_t k = given < 0 ? given + rank : given;
    if (chosen[k]) refuse("axes repeats axis ", k);
    chosen[k] = true;
  }
  return chosen;
}

void check_output_shape(const layout& output, const layout& input, axis_set reduced) {
  int64_t without[max_rank];
  int64_t with_ones[max_rank];
  int kept = 0;
  for (int k = 0; k < input.rank; ++k) {
    with_ones[k] = reduced[k] ? 1 : input.shape[k];
    if (!reduced[k]) without[kept++] = input.shape[k];
  }
  const auto is = [&](const int64_t* shape, int rank) {
    return std::equal(shape, shape + rank, output.shape, output.shape + output.rank);
  };
  if (kept == 0) {
    if (size_of(output) == 1) return;
    refuse("output has shape ", shape_text(output), ", and needs exactly one element");
  }
  if (is(without, kept) || is(with_ones, input.rank)) return;
  refuse("output has shape ", shape_text(output), ", and needs ", list_text(without, kept), " or ",
         list_text(with_ones, input.rank));
}

/// The input whose traffic matters most. A generator has no size, so it is the last choice.
std::size_t widest(std::span<const layout> inputs) {
  return std::ranges::max_element(inputs, {}, &layout::element_size) - inputs.begin();
}

/// How far apart neighbours are in memory. A broadcast axis has none, so it ranks as the farthest.
uint64_t distance(const axis& along, std::size_t array) {
  return magnitude(along.stride[array]) - 1;
}

/// A stable sort, largest `measure` first. The standard one allocates.
template <class Measure>
void sort_falling(std::span<axis> axes, const Measure& measure) {
  for (auto next = axes.begin(); next != axes.end(); ++next) {
    const auto place =
        std::ranges::upper_bound(axes.begin(), next, measure(*next), std::greater{}, measure);
    std::rotate(place, next, next + 1);
  }
}

bool share_strides(std::span<const axis> axes, std::size_t inputs) {
  return std::ranges::all_of(axes, [&](const axis& each) {
    return std::equal(each.stride + 1, each.stride + inputs, each.stride);
  });
}

bool step_as_one(const axis& outer, const axis& inner) {
  for (int array = 0; array < max_arrays; ++array) {
    int64_t lap = 0;
    if (__builtin_mul_overflow(inner.stride[array], inner.extent, &lap)) return false;
    if (lap != outer.stride[array]) return false;
  }
  return true;
}

/// Returns the new rank.
int merge_neighbours(std::span<axis> axes) {
  int last = 0;
  for (axis next : axes.subspan(1)) {
    if (step_as_one(axes[last], next)) {
      next.extent *= axes[last].extent;
    } else {
      ++last;
    }
    axes[last] = next;
  }
  return last + 1;
}

/// Gives an axis its extent and strides of 0. The strides are cleared in two halves, since for all
/// of them a compiler would use a string instruction that is slow to start.
void start_axis(axis& next, int64_t extent) {
  next.extent = extent;
  std::fill_n(next.stride, max_arrays / 2, 0);
  std::fill_n(next.stride + max_arrays / 2, max_arrays / 2, 0);
}

/// Lists the axes of extent over 1, in row-major order. An array with no elements has unchecked
/// strides, so those are left at 0.
void gather_axes(plan& result, std::span<const layout> inputs, std::span<const layout> outputs,
                 axis_set reduced) {
  const layout& first = inputs.front();
  result.kept_rank = 0;
  result.reduced_rank = 0;
  if (result.outputs == 0) return;
  for (int k = 0, kept = 0; k < first.rank; kept += reduced[k++] ? 0 : 1) {
    if (first.shape[k] == 1 || (reduced[k] && result.length == 0)) continue;
    axis& next =
        reduced[k] ? result.reduced[result.reduced_rank++] : result.kept[result.kept_rank++];
    start_axis(next, first.shape[k]);
    int64_t* stride = next.stride;
    for (const layout& input : inputs) *stride++ = result.length == 0 ? 0 : input.strides[k];
    if (reduced[k]) continue;
    for (const layout& output : outputs) {
      *stride++ = output.strides[output.rank == first.rank ? k : kept];
    }
  }
}

/// The plan of a request whose outputs have passed their checks.
void collapse_axes(plan& result, const request& call, axis_set reduced, axis_order order) {
  const std::span inputs = call.inputs, outputs = call.outputs;
  const layout& first = inputs.front();
  result.outputs = 1;
  result.length = 1;
  for (int k = 0; k < first.rank; ++k) {
    (reduced[k] ? result.length : result.outputs) *= first.shape[k];
  }
  gather_axes(result, inputs, outputs, reduced);

  const std::size_t guide = widest(inputs);
  if (result.kept_rank > 1) {
    const std::span kept(result.kept, result.kept_rank);
    sort_falling(kept, [&](const axis& each) { return distance(each, guide); });
    result.kept_rank = merge_neighbours(kept);
  } else if (result.kept_rank == 0) {
    start_axis(result.kept[result.kept_rank++], result.outputs);
  }
  if (result.reduced_rank > 1) {
    const std::span axes(result.reduced, result.reduced_rank);
    if (order == axis_order::last_strides ||
        (order == axis_order::shared_strides && share_strides(axes, inputs.size()))) {
      sort_falling(axes,
                   [&](const axis& each) { return magnitude(each.stride[inputs.size() - 1]); });
    }
    result.reduced_rank = merge_neighbours(axes);
  } else if (result.reduced_rank == 0) {
    // It is never stepped along, so it may as well count as contiguous.
    start_axis(result.reduced[result.reduced_rank++], result.length);
    std::fill_n(result.reduced[0].stride, inputs.size(), 1);
  }

  if (result.outputs == 1) {
    result.kind = plan_case::whole;
  } else if (result.length <= 1 || distance(result.kept[result.kept_rank - 1], guide) <
                                       distance(result.innermost(), guide)) {
    result.kind = plan_case::columns;
  } else {
    result.kind = plan_case::rows;
  }
}

void plan_axes(plan& result, const request& call, axis_set reduced, axis_order order) {
  check_outputs(call.outputs, call.inputs);
  for (const layout& output : call.outputs)
    check_output_shape(output, call.inputs.front(), reduced);
  collapse_axes(result, call, reduced, order);
}

/// For a cut with a result for each value along `along`.
void plan_sequences(plan& result, const request& call, int64_t along, plan_case kind) {
  const layout& first = call.inputs.front();
  if (along < -first.rank || along >= first.rank) {
    refuse("axis is ", along, ", which is out of range for an input of rank ", first.rank);
  }
  along += along < 0 ? first.rank : 0;
  check_outputs(call.outputs, call.inputs, kind == plan_case::prefixes);
  for (const layout& output : call.outputs) {
    if (has_shape_of(output, first)) continue;
    refuse("output has shape ", shape_text(output), ", and needs ", shape_text(first));
  }
  collapse_axes(result, call, axis_set().set(along), axis_order::row_major);
  int64_t* stride = result.reduced[0].stride + call.inputs.size();
  for (const layout& output : call.outputs) *stride++ = output.strides[along];
  if (result.length == 0) result.outputs = 0;
  result.side_by_side = result.kind == plan_case::columns;
  result.kind = kind;
}

void plan_windows(plan& result, const request& call, const into_windows& how) {
  if (how.size < 1) refuse("the window's size is ", how.size, ", and must be at least 1");
  if (how.ahead < 0 || how.ahead >= how.size) {
    refuse("ahead is ", how.ahead, ", and must be from 0 to ", how.size - 1,
           " for a window of size ", how.size);
  }
  plan_sequences(result, call, how.axis, plan_case::windows);
  const int64_t farthest = result.length - 1;
  result.reach = {std::min(how.size - 1 - how.ahead, farthest), std::min(how.ahead, farthest)};
}

void plan_segments(plan& result, const request& call, const between_offsets& how) {
  const layout& offsets = how.offsets;
  result.kind = plan_case::segments;
  result.outputs = check_segments(call.inputs, offsets, call.outputs);
  result.length = call.inputs.front().shape[0];
  result.offsets = {offsets.data, offsets.strides[0], static_cast<int>(offsets.element_size),
                    how.is_signed};
  result.kept_rank = result.reduced_rank = 1;
  start_axis(result.kept[0], result.outputs);
  start_axis(result.reduced[0], result.length);
  int array = 0;
  for (const layout& input : call.inputs) result.reduced[0].stride[array++] = input.strides[0];
  for (const layout& output : call.outputs) result.kept[0].stride[array++] = output.strides[0];
}

}  // namespace

plan make_plan(const request& call) {
  check_inputs(call.inputs);
  plan result;  // Only the axes in use are set: clearing all would cost more than planning.
  const bool may_reorder = (call.op.properties & follows_layout) != 0;
  const axis_order order = may_reorder ? call.order : axis_order::row_major;
  if (const auto* segmented = std::get_if<between_offsets>(&call.cut)) {
    plan_segments(result, call, *segmented);
  } else if (const auto* subtrees = std::get_if<into_subtrees>(&call.cut)) {
    plan_axes(result, call, ~axis_set(), axis_order::row_major);
    result.kind = plan_case::forest;
    result.first = subtrees->first;
  } else if (const auto* scanned = std::get_if<into_prefixes>(&call.cut)) {
    plan_sequences(result, call, scanned->axis, plan_case::prefixes);
    result.reverse = scanned->reverse;
    result.exclusive = scanned->exclusive;
  } else if (const auto* windowed = std::get_if<into_windows>(&call.cut)) {
    plan_windows(result, call, *windowed);
  } else {
    const auto* some = std::get_if<along_axes>(&call.cut);
    const int rank = call.inputs.front().rank;
    plan_axes(result, call, some != nullptr ? checked_axes(some->axes, rank) : ~axis_set(), order);
    if (!call.op.has_nothing && result.length == 0 && result.outputs != 0) refuse_empty_input();
  }
  return result;
}

}  // namespace lanefold::detail
