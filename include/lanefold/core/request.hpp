// What one call asks for, without its types: what is read, how it is cut, which operator reduces
// it, and where the results go. C++ and Python both build one, and from there on share the checks,
// the planner and the back ends. Host code only.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include <lanefold/core/state_chain.hpp>
#include <lanefold/core/view.hpp>

namespace lanefold::detail {

/// The most arrays that one call reads and writes.
inline constexpr int max_arrays = 16;

/// One array of a call, without its type. It points into the view that it describes.
struct layout {
  /// The argument's name in messages, such as "input" or "mask".
  const char* name;
  /// Of a generator: the first of the numbers that it is called with.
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

struct integer_layout : layout {
  bool is_signed;
};

// A cut says which of the inputs' values belong to each result.

/// One result has them all.
struct all_values {};
/// A result has the values that differ only along these axes, which may be negative. An output has
/// the inputs' shape with those axes left out or set to 1.
struct along_axes {
  std::span<const int64_t> axes;
};
/// The same, but of those values in row-major order a result has only `count`, from number `first`
/// on. Their indices count from 0.
struct within_axes {
  std::span<const int64_t> axes;
  int64_t first;
  int64_t count;
};
/// Nothing is lifted: a result is that of the state which the chain gives it. The one input has no
/// memory, extent 1 along the axes, and the strides of the chain's arrays.
struct from_states {
  std::span<const int64_t> axes;
  const state_chain* chain;
};
/// Result k has values [offsets[k], offsets[k + 1]). Every array has one dimension.
struct between_offsets {
  integer_layout offsets;
};
/// The values, in row-major order, lie from index `first` on in a longer sequence. There is a
/// result for each of the largest subtrees among them, from left to right.
struct into_subtrees {
  int64_t first;
};

/// Along `axis`, result i has values 0 to i, or if `exclusive` to i - 1. With `reverse` they count
/// from the end. An output has the inputs' shape, and may be one of them.
struct into_prefixes {
  int64_t axis;
  bool reverse;
  bool exclusive;
};
/// Along `axis`, result i has the `size` values that end at i + `ahead`, of those that exist. An
/// output has the inputs' shape.
struct into_windows {
  int64_t axis;
  int64_t size;
  int64_t ahead;
};

// These three put the places along `axis` in *buckets*, each of which has a result there. Along the
// other axes an output has the inputs' shape.

/// Bucket k has places [offsets[k], offsets[k + 1]).
struct segments_along {
  int64_t axis;
  integer_layout offsets;
};
/// Bucket k has the places whose key is k.
struct by_keys {
  int64_t axis;
  integer_layout keys;
};
/// Bucket k has entries [offsets[k], offsets[k + 1]) of `places`. Only `into_index` makes these
/// arrays, so their values are not checked.
struct by_index {
  int64_t axis;
  layout offsets;
  layout places;
};
/// Nothing is reduced. The one input has keys, and the outputs are the arrays of their `by_index`.
struct into_index {
  bool is_signed;
};

/// The order in which a result takes the values of several axes, if its operator `follows_layout`.
/// Any other operator takes them in row-major order.
enum class axis_order {
  /// From the largest stride to the smallest if the inputs have the same strides, else row-major.
  shared_strides,
  row_major,
  /// By the strides of the last input, whatever those of the others.
  last_strides,
};

struct operation {
  /// Those of its reducer.
  unsigned properties;
  /// Whether no values have a result.
  bool has_nothing;
  /// The operator with its parameters and its init, in the form that the call's kernels take.
  const void* task;
};

struct request {
  /// They have one shape. Masks are among them.
  std::span<const layout> inputs;
  std::variant<all_values, along_axes, within_axes, from_states, between_offsets, into_subtrees,
               into_prefixes, into_windows, segments_along, by_keys, by_index, into_index>
      cut;
  operation op;
  /// None if the results go back to the caller.
  std::span<const layout> outputs;
  axis_order order = axis_order::shared_strides;

  /// Calls `visit(layout)` for each array that is read or written.
  template <class Visit>
  void for_each_layout(const Visit& visit) const {
    for (const layout& array : inputs) visit(array);
    for (const layout& array : outputs) visit(array);
    if (const auto* segmented = std::get_if<between_offsets>(&cut)) visit(segmented->offsets);
    if (const auto* segmented = std::get_if<segments_along>(&cut)) visit(segmented->offsets);
    if (const auto* keyed = std::get_if<by_keys>(&cut)) visit(keyed->keys);
    if (const auto* indexed = std::get_if<by_index>(&cut)) visit(indexed->offsets);
  }
};

/// Refuses an array that only a GPU can read.
inline void require_host_memory(const request& call) {
  call.for_each_layout([](const layout& array) {
    if (array.device_only) refuse(array.name, " is in a GPU's memory, so it needs lf::gpu");
  });
}

[[noreturn]] inline void refuse_empty_input() {
  refuse("input is empty, and the operator has neither an identity nor an init");
}

}  // namespace lanefold::detail
