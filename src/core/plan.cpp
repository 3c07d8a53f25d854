// Collapses shapes, strides and axes. With shape (2, 3, 1, 5), row-major strides and axes {1, 3},
// the extent 1 is dropped, 3 and 5 merge, and what is left is 2 rows of 15.
#include <algorithm>

#include <lanefold/core/reducer.hpp>

#include "layout.hpp"

namespace lanefold::detail {
namespace {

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

int checked_axis(const request& call, int64_t along) {
  const int rank = call.inputs.front().rank;
  if (along < -rank || along >= rank) {
    refuse("axis is ", along, ", which is out of range for an input of rank ", rank);
  }
  return static_cast<int>(along < 0 ? along + rank : along);
}

/// For a cut with so many `results` along one axis, whose outputs have passed `check_outputs`.
void plan_along(plan& result, const request& call, int along, int64_t results, plan_case kind) {
  const layout& first = call.inputs.front();
  int64_t shape[max_rank];
  std::copy_n(first.shape, first.rank, shape);
  shape[along] = results;
  for (const layout& output : call.outputs) {
    if (std::equal(shape, shape + first.rank, output.shape, output.shape + output.rank)) continue;
    refuse("output has shape ", shape_text(output), ", and needs ", list_text(shape, first.rank));
  }
  collapse_axes(result, call, axis_set().set(along), axis_order::row_major);
  int64_t* stride = result.reduced[0].stride + call.inputs.size();
  for (const layout& output : call.outputs) *stride++ = output.strides[along];
  if (results == 0) result.outputs = 0;
  result.side_by_side = result.kind == plan_case::columns;
  result.kind = kind;
}

/// For a cut with a result for each value along an axis.
void plan_sequences(plan& result, const request& call, int64_t given_axis, plan_case kind) {
  const int along = checked_axis(call, given_axis);
  check_outputs(call.outputs, call.inputs, kind == plan_case::prefixes);
  plan_along(result, call, along, call.inputs.front().shape[along], kind);
  const std::size_t output = call.inputs.size();
  result.has_gapless_rows = call.outputs.size() == 1 && result.innermost().stride[output] == 1 &&
                            result.kept[result.kept_rank - 1].stride[output] == result.length;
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

integer_array integers_in(const layout& array, bool is_signed) {
  return {array.data, array.strides[0], static_cast<int>(array.element_size), is_signed};
}

void plan_segments(plan& result, const request& call, const between_offsets& how) {
  result.buckets = check_segments(call.inputs, how.offsets, call.outputs);
  result.length = call.inputs.front().shape[0];
  result.offsets = integers_in(how.offsets, how.offsets.is_signed);
  result.reduced_rank = 1;
  start_axis(result.reduced[0], result.length);
  int64_t* stride = result.reduced[0].stride;
  for (const auto arrays : {call.inputs, call.outputs}) {
    for (const layout& array : arrays) *stride++ = array.strides[0];
  }
  turn_into_segments(result, static_cast<int>(call.inputs.size()));
}

void plan_buckets(plan& result, const request& call, int along, int64_t buckets) {
  plan_along(result, call, along, buckets, plan_case::buckets);
  result.buckets = buckets;
  result.places = {};
  result.has_keys = false;
}

void plan_segments_along(plan& result, const request& call, const segments_along& how) {
  const int along = checked_axis(call, how.axis);
  check_outputs(call.outputs, call.inputs);
  plan_buckets(result, call, along, count_segments(how.offsets, call.outputs));
  result.offsets = integers_in(how.offsets, how.offsets.is_signed);
  if (result.outputs == 1) turn_into_segments(result, static_cast<int>(call.inputs.size()));
}

/// Returns the axis. `keys` has one entry for each place along it.
int check_keyed(const request& call, int64_t given_axis, const layout& keys) {
  const int along = checked_axis(call, given_axis);
  check_outputs(call.outputs, call.inputs);
  const int64_t size = check_integers(keys, call.outputs);
  if (const int64_t extent = call.inputs.front().shape[along]; size != extent) {
    refuse(keys.name, " has length ", size, ", and axis ", along, " of input has ", extent);
  }
  return along;
}

void plan_keys(plan& result, const request& call, const by_keys& how) {
  const int along = check_keyed(call, how.axis, how.keys);
  const int rank = call.inputs.front().rank;
  if (call.outputs.empty()) refuse("every output is discarded, so the count of keys is not known");
  const layout& output = call.outputs.front();
  if (output.rank != rank) {
    refuse("output has shape ", shape_text(output), ", and needs the input's ", rank,
           " dimensions");
  }
  plan_buckets(result, call, along, checked_key_count(output.shape[along]));
  result.keys = integers_in(how.keys, how.keys.is_signed);
  result.has_keys = true;
}

void plan_indexed(plan& result, const request& call, const by_index& how) {
  const int along = check_keyed(call, how.axis, how.places);
  plan_buckets(result, call, along, count_segments(how.offsets, call.outputs));
  result.offsets = integers_in(how.offsets, true);
  result.places = integers_in(how.places, true);
}

void plan_index(plan& result, const request& call, const into_index& how) {
  const layout &keys = call.inputs[0], &offsets = call.outputs[0], &places = call.outputs[1];
  result = {};
  result.kind = plan_case::index;
  result.length = check_integers(keys, {});
  result.buckets = checked_key_count(offsets.shape[0] - 1);
  result.keys = integers_in(keys, how.is_signed);
  result.has_keys = true;
  result.offsets = integers_in(offsets, true);
  result.places = integers_in(places, true);
}

}  // namespace

void turn_into_segments(plan& shape, int inputs) {
  shape.kind = plan_case::segments;
  shape.outputs = shape.buckets;
  shape.kept_rank = 1;
  start_axis(shape.kept[0], shape.buckets);
  int64_t* const strides = shape.reduced[0].stride;
  std::swap_ranges(strides + inputs, strides + max_arrays, shape.kept[0].stride + inputs);
}

plan make_plan(const request& call) {
  check_inputs(call.inputs);
  plan result;  // Only the axes in use are set: clearing all would cost more than planning.
  result.skipped = 0;
  const int rank = call.inputs.front().rank;
  const bool may_reorder = (call.op.properties & follows_layout) != 0;
  const axis_order order = may_reorder ? call.order : axis_order::row_major;
  if (const auto* segmented = std::get_if<between_offsets>(&call.cut)) {
    plan_segments(result, call, *segmented);
  } else if (const auto* subtrees = std::get_if<into_subtrees>(&call.cut)) {
    plan_axes(result, call, ~axis_set(), axis_order::row_major);
    result.kind = plan_case::forest;
    result.first = subtrees->first;
  } else if (const auto* within = std::get_if<within_axes>(&call.cut)) {
    plan_axes(result, call, checked_axes(within->axes, rank), axis_order::row_major);
    result.skipped = within->first;
    result.length = within->count;
  } else if (const auto* kept = std::get_if<from_states>(&call.cut)) {
    plan_axes(result, call, checked_axes(kept->axes, rank), axis_order::row_major);
    result.kind = plan_case::joins;
    if (!call.op.has_nothing && kept->chain->count == 0 && result.outputs != 0)
      refuse_empty_input();
  } else if (const auto* scanned = std::get_if<into_prefixes>(&call.cut)) {
    plan_sequences(result, call, scanned->axis, plan_case::prefixes);
    result.reverse = scanned->reverse;
    result.exclusive = scanned->exclusive;
  } else if (const auto* windowed = std::get_if<into_windows>(&call.cut)) {
    plan_windows(result, call, *windowed);
  } else if (const auto* along = std::get_if<segments_along>(&call.cut)) {
    plan_segments_along(result, call, *along);
  } else if (const auto* keyed = std::get_if<by_keys>(&call.cut)) {
    plan_keys(result, call, *keyed);
  } else if (const auto* indexed = std::get_if<by_index>(&call.cut)) {
    plan_indexed(result, call, *indexed);
  } else if (const auto* sorted = std::get_if<into_index>(&call.cut)) {
    plan_index(result, call, *sorted);
  } else {
    const auto* some = std::get_if<along_axes>(&call.cut);
    plan_axes(result, call, some != nullptr ? checked_axes(some->axes, rank) : ~axis_set(), order);
    if (!call.op.has_nothing && result.length == 0 && result.outputs != 0) refuse_empty_input();
  }
  return result;
}

}  // namespace lanefold::detail
