// The number of values behind a variance, which decides whether a masked array's is masked.
#pragma once

#include "cpu/part.hpp"

namespace lanefold::detail::python {

/// A part with the states of `spread`, a `var` or a `std`, whose result is the count in them.
std::unique_ptr<part> counting_part(std::unique_ptr<part> spread);

}  // namespace lanefold::detail::python
