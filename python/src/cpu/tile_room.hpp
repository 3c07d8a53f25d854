// Room for the values of one tile.
#pragma once

#include <lanefold/cpu/kernels.hpp>
#include <lanefold/cpu/planes.hpp>

#include "cpu/scratch.hpp"

namespace lanefold::detail::python {

/// It is in the thread's scratch, since several may nest and the caller's stack may be small.
class tile_room {
 public:
  std::byte* data() const { return _data; }

 private:
  using _buffer = on_cpu::buffer<std::byte, on_cpu::stage_bytes + on_cpu::line_bytes>;
  static constexpr on_cpu::demands _needs = [] {
    on_cpu::demands needs{};
    needs.alignment = alignof(_buffer);
    return needs;
  }();

  on_cpu::scratch _memory{_needs};
  std::byte* _data = _memory.bytes(sizeof(_buffer));
};

}  // namespace lanefold::detail::python
