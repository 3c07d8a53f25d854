// A stable partition by key, which takes some arrays along.
#pragma once

#include <lanefold/cpu/job.hpp>
#include <span>

namespace lanefold::detail::on_cpu {

struct carried_array {
  /// A generator's arguments are stored as integers of its `element_size`.
  input_array from;
  /// Room for an element for each key given.
  std::byte* to;
};

/// Writes the elements of each array in the order of their keys, and the `offsets` at which each
/// key's start. Those with a negative key come last. It refuses a key past the end before it writes
/// anything. The offsets have `index_entry_size`.
void partition(const key_list& all, std::span<const carried_array> arrays, void* offsets,
               int most_threads);

}  // namespace lanefold::detail::on_cpu
