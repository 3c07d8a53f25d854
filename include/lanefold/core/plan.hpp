// The planner: checks a request, and collapses its shapes, strides and axes into a few cases, once
// for every back end. Host code only.
#pragma once

#include <lanefold/core/offsets.hpp>
#include <lanefold/core/request.hpp>
#include <lanefold/core/windows.hpp>

namespace lanefold::detail {

/// The bytes [begin, end) that a checked layout spans. Empty if it has no memory or no elements.
struct byte_range {
  const char* begin;
  const char* end;
};
byte_range span_of(const layout& array);

struct axis {
  int64_t extent;
  /// In elements: the request's inputs, then its outputs. An output's stride along a reduced axis
  /// is 0, but for prefixes, windows and buckets.
  int64_t stride[max_arrays];
};

enum class plan_case {
  /// One output.
  whole,
  /// Neighbours in memory belong to one output: the last reduced axis has the least stride.
  rows,
  /// Neighbours in memory belong to different outputs: the last kept axis has the least stride.
  columns,
  /// The one kept axis steps through the outputs alone, and the one reduced axis has the values of
  /// all the segments.
  segments,
  /// Axes as for one output, whose largest subtrees are wanted.
  forest,
  /// The kept axes step through the arrays of a `state_chain`, in the order of their states.
  joins,
  /// The kept axes step from sequence to sequence, and the one reduced axis through the values and
  /// the results of each. `outputs` counts the sequences, and is 0 if they are empty.
  prefixes,
  windows,
  /// The same, but the outputs' strides along the reduced axis go from bucket to bucket. `outputs`
  /// is 0 only if there are no results.
  buckets,
  /// It has no axes: `keys` are sorted into `offsets` and `places`.
  index,
};

/// Both lists go from the outermost axis to the innermost, and have at least one entry: axes of
/// extent 1 are dropped, neighbours that step as one are merged, and an empty list gets extent 1.
struct plan {
  plan_case kind;
  /// The products of the kept and of the reduced extents. Either may be 0.
  int64_t outputs;
  int64_t length;
  /// The positions over the reduced axes that come before value 0. `length` leaves them out, and
  /// any after the last value.
  int64_t skipped;
  /// Only for segments, buckets and an index: their number, and arrays that the planner does not
  /// read. With `has_keys`, a sort must first give the other two. `places` has no data where each
  /// entry would be its own place.
  int64_t buckets;
  integer_array offsets;
  integer_array places;
  integer_array keys;
  bool has_keys;
  /// Only for a forest: the index of value 0 in its sequence.
  int64_t first;
  /// Only for prefixes, windows and buckets: whether neighbours in memory belong to different
  /// sequences.
  bool side_by_side;
  /// Only for prefixes.
  bool reverse;
  bool exclusive;
  /// Whether there is one output array, with each sequence's results right after the last's.
  bool has_gapless_rows;
  /// Only for windows.
  window_reach reach;
  /// In any order: sorted by the stride of the input, largest first.
  int kept_rank;
  axis kept[max_rank];
  /// A value's index in its sequence is its row-major position over these, less `skipped`.
  int reduced_rank;
  axis reduced[max_rank];

  const axis& innermost() const { return reduced[reduced_rank - 1]; }
  segments as_segments() const { return {offsets, buckets, length}; }
  key_list as_keys() const { return {keys, length, buckets}; }
};

/// For buckets of one sequence that have neither keys nor places, with so many inputs.
void turn_into_segments(plan& shape, int inputs);

/// Refuses inputs that are null, misaligned, of negative or overflowing extents, or of unlike
/// shapes. Returns the number of values.
int64_t check_inputs(std::span<const layout> inputs);

/// Refuses outputs that are unsound as above, or that overlap themselves, each other or `inputs`.
/// With `in_place`, an output may have just the elements of an input, in their order.
void check_outputs(std::span<const layout> outputs, std::span<const layout> inputs,
                   bool in_place = false);

/// Checks all of a request but the values of its offsets or keys.
plan make_plan(const request& call);

}  // namespace lanefold::detail
