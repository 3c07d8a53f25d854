// The planner: checks a call's arrays, and collapses their shapes, strides and axes into a few
// cases, once for every back end. Host code only.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <lanefold/core/view.hpp>

namespace lanefold::detail {

/// The most arrays that one call reads and writes.
inline constexpr int max_arrays = 16;

/// One array of a call, without its type. It points into the view that it describes.
struct layout {
  /// The argument's name in messages: "input", "mask", "output" or "offsets".
  const char* name;
  const void* data;
  /// 0 for a generator, which has no memory.
  std::size_t element_size;
  std::size_t element_alignment;
  int rank;
  const int64_t* shape;
  const int64_t* strides;
  /// Whether its type says that the host cannot read it.
  bool device_only = false;
};

/// Refuses an array that only a GPU can read.
inline void require_host_memory(std::span<const layout> arrays) {
  for (const layout& array : arrays) {
    if (array.device_only) refuse(array.name, " is in a GPU's memory, so it needs lf::gpu");
  }
}

/// The bytes [begin, end) that a checked layout spans. Empty if it has no memory or no elements.
struct byte_range {
  const char* begin;
  const char* end;
};
byte_range span_of(const layout& array);

struct axis {
  int64_t extent;
  /// In elements: the inputs in the order of their source, then the outputs in that of their sink.
  /// An output's stride along a reduced axis is 0.
  int64_t stride[max_arrays];
};

enum class plan_case {
  /// One output.
  whole,
  /// Neighbours in memory belong to one output: the last reduced axis has the least stride.
  rows,
  /// Neighbours in memory belong to different outputs: the last kept axis has the least stride.
  columns,
};

/// Both lists run from the outermost axis to the innermost, and have at least one entry: axes of
/// extent 1 are dropped, neighbours that step as one are merged, and an empty list gets extent 1.
struct plan {
  plan_case kind;
  /// The number of results, and of values in each. Either may be 0.
  int64_t outputs;
  int64_t length;
  /// In any order: sorted by the stride of the input, largest first.
  int kept_rank;
  axis kept[max_rank];
  /// A value's index in its sequence is its row-major position over these.
  int reduced_rank;
  axis reduced[max_rank];
};

/// Refuses inputs that are null, misaligned, of negative or overflowing extents, or of unlike
/// shapes. Returns the number of values.
int64_t check_inputs(std::span<const layout> inputs);

/// Refuses outputs that are unsound as above, or that overlap themselves, each other or `inputs`.
void check_outputs(std::span<const layout> outputs, std::span<const layout> inputs);

/// Checks everything, and plans the reduction of `axes`, which may be negative. An output has the
/// inputs' shape with those axes left out or set to 1; if none is kept, it has one element. With
/// `follows_layout`, and if the inputs share one layout, reduced axes are taken from the largest
/// stride to the smallest; else in row-major order.
plan make_plan(std::span<const layout> inputs, std::span<const layout> outputs,
               std::span<const int64_t> axes, bool follows_layout);

/// Checks everything about a segmented call but the offsets' values: all arrays have one dimension,
/// and each output has one element less than `offsets`. Returns the number of segments.
int64_t check_segments(std::span<const layout> inputs, const layout& offsets,
                       std::span<const layout> outputs);

}  // namespace lanefold::detail
