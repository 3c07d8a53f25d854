// The function of a `map_reduce`, over a tile.
#pragma once

#include <span>

#include "elements.hpp"

namespace lanefold::detail::python {

struct map_loop {
  /// out[i] = f(a[i], b[i], c[i], d[i]), with as many arguments as f takes. Numba compiles it.
  /// With a mask, f sees only the values that are kept. Returns whether f raised.
  using code = bool (*)(void* out, const void* a, const void* b, const void* c, const void* d,
                        const void* keep, int64_t count);
  code loop;
  int result_bytes;

  /// Writes the tile's results to `to`, line after line. `mask` may be null.
  void operator()(on_cpu::tile& shape, std::span<const element> types,
                  const on_cpu::operand* inputs, const on_cpu::operand* mask, std::byte* to) const;
};

}  // namespace lanefold::detail::python
