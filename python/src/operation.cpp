#include "operation.hpp"

#include <cstring>

#include "array.hpp"
#include "package.hpp"

namespace lanefold::detail::python {

// Python code may let another thread run, so each member is tested again before it is set.

output_type::output_type(nb::object of) : type(std::move(of)), code(element_in(type)) {}

nb::handle output_type::dtype() {
  if (_dtype) return _dtype;
  nb::object found = attribute<"dtype">(type);
  array_argument cell;
  cell.read_new(nb::tuple(), found);
  if (!_dtype) {
    _cell = std::move(cell.object);
    _cell_data = cell.data;
    _dtype = std::move(found);
  }
  return _dtype;
}

nb::object output_type::scalar(const void* bytes) const {
  const nb::tuple no_index;
  std::memcpy(_cell_data, bytes, bytes_of(code));
  return _cell[no_index];
}

prepared_call::prepared_call(nb::object prepared) : object(std::move(prepared)) {
  for (const nb::handle part : attribute<"parts">(object)) {
    outputs.emplace_back(attribute<"output">(part));
  }
}

std::span<const program* const> prepared_call::programs() {
  if (!_programs.empty()) return _programs;
  const auto made = nb::cast<nb::tuple>(attribute<"programs">(object));
  if (_programs.empty()) {
    for (const nb::handle each : made) _programs.push_back(nb::cast<const program*>(each));
    _owner_of_programs = made;
  }
  return _programs;
}

}  // namespace lanefold::detail::python
