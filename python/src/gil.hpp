// Releasing and taking the GIL in a way that survives the interpreter's end.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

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
