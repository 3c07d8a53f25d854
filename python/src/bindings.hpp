// The sections of the module `lanefold._core`, whose interface _core.pyi describes.
#pragma once

#include "interpreter.hpp"

namespace lanefold::detail::python {

void bind_operators(nb::module_& core);
void bind_axes_call(nb::module_& core);
void bind_cpu(nb::module_& core);
void bind_gpu(nb::module_& core);
void bind_forests(nb::module_& core);
void bind_axes_forests(nb::module_& core);
void bind_key_index(nb::module_& core);

}  // namespace lanefold::detail::python
