// The base of `Operation` in _operation.py. It keeps what Python has decided, in a form that a call
// reads without asking the interpreter.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "interpreter.hpp"
#include "request.hpp"

namespace lanefold::detail::python {

/// The type of a new result.
class output_type {
 public:
  /// A `Type` of _types.py.
  const nb::object type;
  const element code;

  explicit output_type(nb::object of);

  /// NumPy's. It raises if NumPy has none.
  nb::handle dtype();
  /// NumPy's scalar with these bytes. `dtype` must have been called.
  nb::object scalar(const void* bytes) const;

 private:
  nb::object _dtype;
  /// An array of no dimension, through which every scalar passes.
  nb::object _cell;
  void* _cell_data = nullptr;
};

/// A `Prepared` of _operation.py.
class prepared_call {
 public:
  const nb::object object;
  /// One for each operator.
  std::vector<output_type> outputs;

  explicit prepared_call(nb::object prepared);

  /// Python makes them when they are first needed.
  std::span<const program* const> programs();

 private:
  std::vector<const program*> _programs;
  nb::object _owner_of_programs;
};

/// _core.pyi describes the members that Python sets.
struct operation_base {
  std::size_t count;
  bool several;
  bool gives_position;
  bool needs_values;
  bool has_statistic;
  bool may_raise;
  /// By the bytes that describe a call's types. Only a thread that has the GIL may use it.
  std::unordered_map<std::string, prepared_call> prepared = {};
};

}  // namespace lanefold::detail::python
