// Finds where the values or the outputs with given numbers lie in their arrays.
#pragma once

#include <lanefold/cpu/job.hpp>

namespace lanefold::detail::on_cpu {

/// The first element of each array.
inline constexpr spacing origins[max_arrays] = {};

/// Axes taken in row-major order.
struct axes {
  const axis* all;
  int rank;
  /// The position of number 0.
  int64_t skipped = 0;

  const axis& inner() const { return all[rank - 1]; }
  /// For each of `arrays`, the places from number `index` to the end of its innermost run. Returns
  /// the length of that.
  int64_t run_at(int64_t index, int arrays, spacing* places) const;
  /// The places of `count` numbers from `index`, through any runs. `lists` has `count` for each.
  void list_at(int64_t index, int count, int arrays, spacing* places, int64_t* lists) const;
};

}  // namespace lanefold::detail::on_cpu
