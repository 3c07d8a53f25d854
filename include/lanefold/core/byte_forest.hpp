// A forest whose states are bytes, so that one compiled copy serves every operator, those that are
// composed at run time too. Host code only.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace lanefold::detail {

/// States in a row, with no alignment.
using packed_states = std::vector<std::byte>;

/// What decides the shape of a reducer's forests.
struct forest_rules {
  /// Of a state.
  std::size_t size;
  /// One state stands for a whole range.
  bool is_one_state;
  /// That state has no index either, so ranges merge wherever they lie.
  bool merges_anywhere;

  /// The states of the range [begin, end).
  std::size_t count(std::int64_t begin, std::int64_t end) const;
};

/// What a `byte_forest` needs to know of a reducer.
struct state_rules : forest_rules {
  const void* reducer;
  /// left = combine(left, right).
  void (*combine)(const void* reducer, std::byte* left, const std::byte* right);
  /// Adds to the indices that a state holds. It moves a forest of one state anywhere.
  void (*shift)(const void* reducer, std::byte* state, std::int64_t distance);
};

/// The end of `length` values from `offset`. Refuses a negative offset, and an end past 2^63 - 1.
std::int64_t checked_end(std::int64_t offset, std::int64_t length);

/// The states of the largest subtrees in [begin, end), left to right. A member that throws leaves
/// it as it was.
struct byte_forest {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  packed_states states = {};

  bool empty() const { return begin == end; }

  /// Adds `distance` to the indices in the states.
  void shift_indices(const state_rules& rules, std::int64_t distance);
  /// Takes in the forest on either side. Refuses one that is no neighbour, unless the rules allow
  /// it.
  void merge(const state_rules& rules, const byte_forest& other);
  /// The state of the whole tree, or none if it is empty. Refuses a range that does not start at 0.
  packed_states root(const state_rules& rules) const;
};

}  // namespace lanefold::detail
