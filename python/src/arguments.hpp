// From Python's arguments to a request.
//
// An array is an object with a buffer, or a tuple (address, shape, strides, bytes in a stride's
// unit) whose strides may be None for row-major. A tensor's tuple has a fifth field, the bytes that
// its storage has from the address on. An output may also be the address of a row-major array of
// the result's shape.
#pragma once

#include "gil.hpp"
#include "request.hpp"

namespace lanefold::detail::python {

/// A request, and the buffers that it points into.
class arguments {
 public:
  request call;

  arguments(nb::handle input, double correction);
  ~arguments();
  arguments(const arguments&) = delete;
  arguments& operator=(const arguments&) = delete;

  /// None, an array, or a list of `request::mask`, `where` and `by_strides`.
  void set_mask(nb::handle mask);
  /// None, or a tuple that has bytes or None for each part.
  void set_inits(nb::handle inits);
  void set_axes(nb::handle axis);
  void set_offsets(nb::handle offsets, element type);
  void set_output(std::size_t k, nb::handle output, element type);

 private:
  void _read(nb::handle array, memory& to);

  Py_buffer _buffers[4 + max_parts];
  int _held = 0;
};

/// Sets the axes that NumPy's `axis` names, and returns their number. It raises what NumPy does.
int read_axes(nb::handle axis, int rank, int64_t* axes);

/// Sets the shape of a result, and returns its rank.
int result_shape(const memory& input, std::span<const int64_t> axes, bool keepdims, int64_t* shape);

/// Reads a sequence of at most `max_rank` integers, and returns their number.
int read_integers(nb::handle sequence, int64_t* to);
nb::object tuple_of(std::span<const int64_t> integers);

}  // namespace lanefold::detail::python
