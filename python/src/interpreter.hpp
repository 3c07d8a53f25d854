// Calls into Python, and the GIL, in a way that survives the interpreter's end.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace lanefold::detail::python {

namespace nb = nanobind;

/// Makes a call of Python's C interface that may take the GIL, as any that runs Python code may.
///
/// Once the interpreter is ending, Python before 3.14 stops a daemon thread there by unwinding its
/// stack, which aborts the process at the first `noexcept` or `catch (...)`. The thread sleeps
/// instead, as it does in later versions.
template <class Call>
auto entering_python(const Call& call) {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

/// `function(arguments...)`, where the function may be written in Python.
template <class... Objects>
nb::object call_python(nb::handle function, const Objects&... arguments) {
  PyObject* const result = entering_python(
      [&] { return PyObject_CallFunctionObjArgs(function.ptr(), arguments.ptr()..., nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// A string literal as a template argument.
template <std::size_t Size>
struct python_name {
  char text[Size];
  constexpr python_name(const char (&given)[Size]) { std::copy_n(given, Size, text); }
};

/// `object.Name`, which may be a property. The name becomes a Python string only once.
template <python_name Name>
nb::object attribute(nb::handle object) {
  static PyObject* const name = PyUnicode_InternFromString(Name.text);
  PyObject* const found = entering_python([&] { return PyObject_GetAttr(object.ptr(), name); });
  if (found == nullptr) throw nb::python_error();
  return nb::steal(found);
}

/// Raises an exception, with a message as `PyErr_Format` makes it.
template <class... Values>
[[noreturn]] void raise_error(PyObject* type, const char* format, Values... values) {
  PyErr_Format(type, format, values...);
  throw nb::python_error();
}

inline nb::object tuple_of(std::span<const std::int64_t> integers) {
  nb::object all = nb::steal(PyTuple_New(std::ssize(integers)));
  if (!all.is_valid()) throw nb::python_error();
  for (Py_ssize_t k = 0; const std::int64_t each : integers) {
    PyTuple_SetItem(all.ptr(), k++, nb::int_(each).release().ptr());
  }
  return all;
}

class without_gil {
 public:
  without_gil() = default;
  ~without_gil() {
    entering_python([this] { PyEval_RestoreThread(_state); });
  }
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;

 private:
  PyThreadState* _state = PyEval_SaveThread();
};

class with_gil {
 public:
  with_gil() = default;
  ~with_gil() { PyGILState_Release(_state); }
  with_gil(const with_gil&) = delete;
  with_gil& operator=(const with_gil&) = delete;

 private:
  PyGILState_STATE _state = entering_python(PyGILState_Ensure);
};

}  // namespace lanefold::detail::python
