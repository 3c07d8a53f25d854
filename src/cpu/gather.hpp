// Copies the part of an array that a tile needs into lines of neighbours.
#pragma once

#include <lanefold/cpu/job.hpp>

namespace lanefold::detail::on_cpu {

/// A run of places in an array.
struct series {
  spacing places;
  int count;

  bool is_contiguous() const {
    return count == 1 || (places.list == nullptr && places.stride == 1);
  }
};

/// For prefetches. It is a number, since it may lie past the end of the array.
inline std::uintptr_t address(const input_array& array, int64_t place) {
  return reinterpret_cast<std::uintptr_t>(array.data) +
         static_cast<std::uintptr_t>(place) * static_cast<std::uintptr_t>(array.element_size);
}

inline constexpr int64_t nothing_readable = INT64_MIN;

/// to[l * pitch + i] = array[lines[l] + along[i]]. Elements from the least of those up to, and not
/// including, `readable_end` may be read; those of a list then rise.
void gather(const input_array& array, series lines, series along, int64_t readable_end,
            std::byte* to, int64_t pitch, lookahead& ahead);

/// to[l * pitch + k] = from[k * lines + l], for elements of `size` bytes. False, with nothing done,
/// unless they are small, the lines few, and `count` a vector or more.
bool part_interleaved(const std::byte* from, int size, int lines, int count, std::byte* to,
                      int64_t pitch, lookahead& ahead);

}  // namespace lanefold::detail::on_cpu
