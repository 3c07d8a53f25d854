// What the planner's files share about one array.
#pragma once

#include <algorithm>
#include <bitset>
#include <string>

#include <lanefold/core/plan.hpp>

namespace lanefold::detail {

/// Unsigned, so that the least int64 has one too.
inline uint64_t magnitude(int64_t stride) {
  return stride < 0 ? 0 - static_cast<uint64_t>(stride) : static_cast<uint64_t>(stride);
}

/// The number of elements of a checked layout.
inline int64_t size_of(const layout& array) {
  int64_t size = 1;
  for (int k = 0; k < array.rank; ++k) size *= array.shape[k];
  return size;
}

inline bool has_shape_of(const layout& a, const layout& b) {
  return std::equal(a.shape, a.shape + a.rank, b.shape, b.shape + b.rank);
}

using axis_set = std::bitset<max_rank>;
/// Refuses axes that repeat or are out of range.
axis_set checked_axes(std::span<const int64_t> axes, int rank);

/// "(2, 3)", for messages.
std::string list_text(const int64_t* entries, int count);
inline std::string shape_text(const layout& array) { return list_text(array.shape, array.rank); }

/// Refuses offsets or keys that are unsound, have more than one dimension or overlap an output.
/// Returns their number.
int64_t check_integers(const layout& integers, std::span<const layout> outputs);
/// The same for offsets. Returns the number of segments.
int64_t count_segments(const layout& offsets, std::span<const layout> outputs);

/// Refuses arrays of more than one dimension, and outputs that do not have one element less than
/// `offsets`. Returns the number of segments.
int64_t check_segments(std::span<const layout> inputs, const layout& offsets,
                       std::span<const layout> outputs);

/// Refuse checked layouts in which two elements share a byte, or where a short search cannot rule
/// that out.
void check_disjoint(const layout& output);
void check_disjoint(const layout& output, const layout& other);

}  // namespace lanefold::detail
