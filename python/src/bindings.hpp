// The parts of the module `lanefold._core`, whose interface _core.pyi describes.
#pragma once

#include <lanefold/core/error.hpp>

#include "arguments.hpp"

namespace lanefold::detail::python {

void bind_cpu(nb::module_& core);
void bind_gpu(nb::module_& core);
void bind_forests(nb::module_& core);
void bind_overlap(nb::module_& core);

inline nb::bytes to_bytes(std::span<const std::byte> all) {
  return nb::bytes(all.data(), all.size());
}

/// Reads the rest of a call. `cut` is an axis argument, or with `offset_type` the offsets.
inline void read_call(arguments& all, nb::handle mask, nb::handle cut, nb::handle offset_type,
                      nb::handle inits, const nb::tuple& outputs, std::span<const element> types) {
  if (outputs.size() != types.size()) refuse("each operator needs one output");
  all.set_mask(mask);
  all.set_inits(inits);
  offset_type.is_none() ? all.set_axes(cut) : all.set_offsets(cut, nb::cast<element>(offset_type));
  for (std::size_t k = 0; k < types.size(); ++k) all.set_output(k, outputs[k], types[k]);
}

}  // namespace lanefold::detail::python
