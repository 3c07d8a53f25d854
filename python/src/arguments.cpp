#include "arguments.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include <lanefold/core/error.hpp>

namespace lanefold::detail::python {
namespace {

void check_rank(std::size_t rank) {
  if (rank > max_rank) refuse("an array has ", rank, " dimensions, and the limit is ", max_rank);
}

int64_t read_axis(nb::handle axis, int rank) {
  if (PyBool_Check(axis.ptr())) throw nb::type_error("an integer is required for the axis");
  const Py_ssize_t given =
      entering_python([&] { return PyNumber_AsSsize_t(axis.ptr(), PyExc_OverflowError); });
  if (given == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  if (given < -rank || given >= rank) {
    const nb::object type = nb::module_::import_("numpy.exceptions").attr("AxisError");
    PyErr_SetObject(type.ptr(), call_python(type, nb::int_(given), nb::int_(rank)).ptr());
    throw nb::python_error();
  }
  return given < 0 ? given + rank : given;
}

/// A tensor's strides are not negative, and PyTorch has checked that its extent fits in 64 bits.
void check_storage(const memory& tensor, uint64_t element_size, int64_t available) {
  auto needed = static_cast<int64_t>(element_size);
  for (int k = 0; k < tensor.rank; ++k) needed += (tensor.shape[k] - 1) * tensor.strides[k];
  if (needed > available && tensor.size() != 0) {
    refuse("a tensor needs ", needed, " bytes, and its storage has been resized to hold ",
           greater<int64_t>(available, 0));
  }
}

}  // namespace

int read_integers(nb::handle sequence, int64_t* to) {
  const auto items = nb::cast<nb::tuple>(sequence);
  check_rank(items.size());
  for (const nb::handle item : items) *to++ = nb::cast<int64_t>(item);
  return static_cast<int>(items.size());
}

nb::object tuple_of(std::span<const int64_t> integers) {
  nb::object all = nb::steal(PyTuple_New(std::ssize(integers)));
  if (!all.is_valid()) throw nb::python_error();
  for (Py_ssize_t k = 0; const int64_t each : integers) {
    PyTuple_SET_ITEM(all.ptr(), k++, nb::int_(each).release().ptr());
  }
  return all;
}

int read_axes(nb::handle axis, int rank, int64_t* axes) {
  if (axis.is_none()) {
    std::iota(axes, axes + rank, 0);
    return rank;
  }
  if (!nb::isinstance<nb::tuple>(axis)) {
    axes[0] = read_axis(axis, rank);
    return 1;
  }
  int count = 0;
  for (const nb::handle item : nb::borrow<nb::tuple>(axis)) {
    const int64_t next = read_axis(item, rank);
    if (std::count(axes, axes + count, next) != 0) refuse("duplicate value in 'axis'");
    axes[count++] = next;
  }
  return count;
}

int result_shape(const memory& input, std::span<const int64_t> axes, bool keepdims,
                 int64_t* shape) {
  int rank = 0;
  for (int k = 0; k < input.rank; ++k) {
    const bool reduced = std::ranges::count(axes, k) != 0;
    if (keepdims || !reduced) shape[rank++] = reduced ? 1 : input.shape[k];
  }
  return rank;
}

arguments::arguments(nb::handle input, double correction) {
  call.masked = call.has_where = call.segmented = false;
  call.axis_count = 0;
  for (settings& each : call.given) each = {correction, {}, false};
  _read(input, call.input);
}

arguments::~arguments() {
  while (_held > 0) PyBuffer_Release(&_buffers[--_held]);
}

void arguments::set_mask(nb::handle mask) {
  call.masked = !mask.is_none();
  call.has_where = nb::isinstance<nb::list>(mask);
  if (call.has_where) {
    _read(mask[0], call.mask);
    _read(mask[1], call.where);
    call.by_strides = nb::cast<bool>(mask[2]);
  } else if (call.masked) {
    _read(mask, call.mask);
  }
}

void arguments::set_inits(nb::handle inits) {
  if (inits.is_none()) return;
  const auto all = nb::cast<nb::tuple>(inits);
  for (std::size_t k = 0; k < lesser<std::size_t>(all.size(), max_parts); ++k) {
    if (all[k].is_none()) continue;
    const auto init = nb::cast<nb::bytes>(all[k]);
    settings& given = call.given[k];
    std::memcpy(given.init.items, init.data(), lesser(init.size(), sizeof(given.init.items)));
    given.has_init = true;
  }
}

void arguments::set_axes(nb::handle axis) {
  call.axis_count = read_axes(axis, call.input.rank, call.axes);
}

void arguments::set_offsets(nb::handle offsets, element type) {
  call.segmented = true;
  call.offset_type = type;
  _read(offsets, call.offsets);
}

void arguments::set_output(std::size_t k, nb::handle output, element type) {
  memory& to = call.outputs[k];
  if (!PyLong_CheckExact(output.ptr())) return _read(output, to);
  to.data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(output));
  to.rank = result_shape(call.input, std::span(call.axes, call.axis_count), false, to.shape);
  to.make_row_major(bytes_of(type));
}

void arguments::_read(nb::handle array, memory& to) {
  if (nb::isinstance<nb::tuple>(array)) {
    const auto fields = nb::borrow<nb::tuple>(array);
    to.data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(fields[0]));
    to.rank = read_integers(fields[1], to.shape);
    const auto unit = nb::cast<uint64_t>(fields[3]);
    if (fields[2].is_none()) return to.make_row_major(unit);
    if (read_integers(fields[2], to.strides) != to.rank) refuse("an array's strides miss an axis");
    for (int k = 0; k < to.rank; ++k) to.strides[k] = static_cast<int64_t>(to.strides[k] * unit);
    if (fields.size() > 4) check_storage(to, unit, nb::cast<int64_t>(fields[4]));
    return;
  }
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  to.data = view.buf;
  to.rank = view.ndim;
  if (view.ndim > max_rank) PyBuffer_Release(&view);
  check_rank(to.rank);
  std::copy_n(view.shape, view.ndim, to.shape);
  std::copy_n(view.strides, view.ndim, to.strides);
  _buffers[_held++] = view;
}

}  // namespace lanefold::detail::python
