// Arrays of states, one state for each output, and the order in which to combine them.
#pragma once

#include <lanefold/core/traits.hpp>

namespace lanefold::detail {

/// An output starts with its state in array 0, and takes in those of the others in turn. A subtree
/// grows so where two forests meet, and a forest's root grows so from its last subtree.
struct state_chain {
  int64_t count = 0;
  /// Bit k says that array k has later values than the arrays before it. If not, it has earlier.
  uint64_t later = 0;
  const void* arrays[64];

  LF_INLINE bool is_later(int k) const { return (later >> k & 1) != 0; }
  LF_INLINE void append(const void* array, bool has_later_values) {
    later |= uint64_t{has_later_values ? 1U : 0U} << count;
    arrays[count++] = array;
  }
};

}  // namespace lanefold::detail
