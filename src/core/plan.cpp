// Collapses shapes, strides and axes. With shape (2, 3, 1, 5), row-major strides and axes {1, 3},
// the extent 1 is dropped, 3 and 5 merge, and what is left is 2 rows of 15.
#include <algorithm>
#include <bitset>

#include <lanefold/core/error.hpp>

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

/// A stable sort, largest key first. The standard one allocates.
template <class Key>
void sort_falling(std::span<axis> axes, const Key& key) {
  for (auto next = axes.begin(); next != axes.end(); ++next) {
    const auto place =
        std::ranges::upper_bound(axes.begin(), next, key(*next), std::greater{}, key);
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

/// With strides of 0. Cleared in one piece, they would take a string instruction that is slow to
/// start.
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

}  // namespace

plan make_plan(std::span<const layout> inputs, std::span<const layout> outputs,
               std::span<const int64_t> axes, bool follows_layout) {
  check_inputs(inputs);
  const layout& first = inputs.front();
  const axis_set reduced = checked_axes(axes, first.rank);
  check_outputs(outputs, inputs);
  for (const layout& output : outputs) check_output_shape(output, first, reduced);

  plan result;  // Only the axes in use are set: clearing all would cost more than planning.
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
    const std::span order(result.reduced, result.reduced_rank);
    if (follows_layout && share_strides(order, inputs.size())) {
      sort_falling(order, [](const axis& each) { return magnitude(each.stride[0]); });
    }
    result.reduced_rank = merge_neighbours(order);
  } else if (result.reduced_rank == 0) {
    // It is never stepped along, so it may as well count as contiguous.
    start_axis(result.reduced[result.reduced_rank++], result.length);
    std::fill_n(result.reduced[0].stride, inputs.size(), 1);
  }

  if (result.outputs == 1) {
    result.kind = plan_case::whole;
  } else if (result.length <= 1 || distance(result.kept[result.kept_rank - 1], guide) <
                                       distance(result.reduced[result.reduced_rank - 1], guide)) {
    result.kind = plan_case::columns;
  } else {
    result.kind = plan_case::rows;
  }
  return result;
}

}  // namespace lanefold::detail
