// What the native module uses of NumPy and of the package's Python. `_core.connect` sets it.
#pragma once

#include "elements.hpp"
#include "interpreter.hpp"

namespace lanefold::detail::python {

/// Its references are never dropped.
inline struct package_objects {
  nb::handle ndarray;
  nb::handle empty;
  /// For each NumPy dtype that has been described: twice its element, plus 1 if it is byte-swapped.
  nb::handle known_dtypes;

  // These have the same names in Python.
  nb::handle describe;
  nb::handle input_beside;
  nb::handle where_beside;
  nb::handle out_beside;
  nb::handle new_result;
  nb::handle type_of_argument;
  nb::handle inits_of;
  nb::handle require_initial;
  nb::handle masked_over_axes;
  nb::handle over_ranks;
  nb::handle sorting_cubin;
  nb::handle needs_adapter;
  nb::handle adapted;
} package;

/// The element of a `Type` of _types.py.
inline element element_in(nb::handle type) {
  return static_cast<element>(PyLong_AsLong(attribute<"code">(type).ptr()));
}

}  // namespace lanefold::detail::python
