// Buffers that each hold the values of one tile.
#pragma once

#include <optional>

#include <lanefold/cpu/kernels.hpp>
#include <lanefold/cpu/planes.hpp>

#include "cpu/scratch.hpp"

namespace lanefold::detail::python {

/// They are in the thread's scratch, since the caller's stack may be small. Only the newest
/// `tile_rooms` of a thread may give one out.
class tile_rooms {
 public:
  std::byte* next() {
    if (!_memory) _memory.emplace(_needs);
    return _memory->bytes(sizeof(_buffer));
  }

 private:
  using _buffer = on_cpu::buffer<std::byte, on_cpu::stage_bytes + on_cpu::cache_line_bytes>;
  static constexpr on_cpu::demands _needs = [] {
    on_cpu::demands needs{};
    needs.alignment = alignof(_buffer);
    return needs;
  }();

  std::optional<on_cpu::scratch> _memory;
};

}  // namespace lanefold::detail::python
