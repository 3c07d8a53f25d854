// Loops that turn a tile of values into another, chosen at run time. They let a few compiled
// operators serve every element type, cast and byte order, with no copy of the input.
#pragma once

#include "elements.hpp"

namespace lanefold::detail::python {

/// Writes the tile's values to `to`, line after line.
using pass = void (*)(on_cpu::tile& shape, on_cpu::operand from, void* to);

pass cast_pass(element from, element to);
pass flip_pass(element type, bool negate, bool conjugate);
pass byte_swap_pass(element type);
/// Takes addresses, and loads a value from each, whatever its alignment.
pass load_pass(element type);
/// Takes bools.
pass not_pass();

/// Applies a pass to one value. Neither it nor the result need be aligned.
void apply_to_value(pass loop, const void* value, element from, void* result, element to);
inline void cast_value(element from, const void* value, element to, void* result) {
  apply_to_value(cast_pass(from, to), value, from, result, to);
}

/// Applies a pass to `count` neighbouring values.
inline void apply_pass(pass loop, const void* from, int count, void* to) {
  on_cpu::tile line{false, 1, count, 0, {}, {}};
  loop(line, {from, count}, to);
}

}  // namespace lanefold::detail::python
