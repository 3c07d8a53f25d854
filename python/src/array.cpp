#include "array.hpp"

#include <algorithm>
#include <numeric>

#include "package.hpp"

namespace lanefold::detail::python {
namespace {

/// The start of NumPy's `PyArrayObject`, which is part of its ABI. Reading it takes a tenth of the
/// time of the buffer protocol, and needs none of NumPy's headers to build.
struct numpy_array {
  PyObject head;
  void* data;
  int rank;
  const Py_ssize_t* shape;
  const Py_ssize_t* strides;
  PyObject* base;
  PyObject* dtype;
  int flags;

  static constexpr int writable = 0x400;
};

const numpy_array& fields_of(nb::handle ndarray) {
  return *reinterpret_cast<const numpy_array*>(ndarray.ptr());
}

void check_rank(std::size_t rank) {
  if (rank > max_rank) refuse("an array has ", rank, " dimensions, and the limit is ", max_rank);
}

int read_integers(nb::handle sequence, int64_t* to) {
  const auto items = nb::cast<nb::tuple>(sequence);
  check_rank(items.size());
  for (const nb::handle item : items) *to++ = nb::cast<int64_t>(item);
  return static_cast<int>(items.size());
}

void read_ndarray(nb::handle ndarray, memory& to) {
  const numpy_array& from = fields_of(ndarray);
  check_rank(from.rank);
  to.data = from.data;
  to.rank = from.rank;
  for (int k = 0; k < from.rank; ++k) to.shape[k] = from.shape[k], to.strides[k] = from.strides[k];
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

/// `from` is a `Memory` of _libraries/base.py.
void read_memory(nb::handle from, memory& to) {
  if (from.type().is(package.ndarray)) return read_ndarray(from, to);
  const auto fields = nb::cast<nb::tuple>(from);
  to.data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(fields[0]));
  to.rank = read_integers(fields[1], to.shape);
  const auto unit = nb::cast<uint64_t>(fields[3]);
  if (fields[2].is_none()) return to.make_row_major(unit);
  if (read_integers(fields[2], to.strides) != to.rank) refuse("an array's strides miss an axis");
  for (int k = 0; k < to.rank; ++k) to.strides[k] = static_cast<int64_t>(to.strides[k] * unit);
  if (fields.size() > 4) check_storage(to, unit, nb::cast<int64_t>(fields[4]));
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

}  // namespace

int64_t extents::size() const {
  uint64_t product = 1;
  for (int k = 0; k < rank; ++k) product *= static_cast<uint64_t>(shape[k]);
  return static_cast<int64_t>(product);
}

bool memory::is_regular() const {
  auto stray = reinterpret_cast<int64_t>(data) & (alignment_of(type) - 1);
  for (int k = 0; k < rank; ++k) stray |= shape[k] > 1 ? strides[k] & (bytes_of(type) - 1) : 0;
  return stray == 0 || size() == 0;
}

layout memory::in_elements(const char* name, int64_t* steps) const {
  if (!is_regular()) refuse(name, " is not aligned to its elements");
  const auto bytes = static_cast<std::size_t>(bytes_of(type));
  for (int k = 0; k < rank; ++k) steps[k] = strides[k] >> trailing_zeros(bytes);
  return {name, data, bytes, static_cast<std::size_t>(alignment_of(type)), rank, shape, steps};
}

void memory::make_row_major(uint64_t element_size) {
  uint64_t stride = element_size;
  for (int k = rank - 1; k >= 0; stride *= static_cast<uint64_t>(shape[k--])) {
    strides[k] = static_cast<int64_t>(stride);
  }
}

void memory::broadcast_to(const extents& other, const char* name) {
  const int added = other.rank - rank;
  if (added < 0) refuse(name, " has more dimensions than the array");
  for (int k = other.rank - 1; k >= 0; --k) {
    const int64_t extent = k >= added ? shape[k - added] : 1;
    if (extent != 1 && extent != other.shape[k]) {
      refuse(name, " could not be broadcast: it has extent ", extent, " where the array has ",
             other.shape[k]);
    }
    strides[k] = extent == 1 ? 0 : strides[k - added];
    shape[k] = other.shape[k];
  }
  rank = other.rank;
}

bool array_argument::read_plain(nb::handle values) {
  if (!values.type().is(package.ndarray)) return false;
  PyObject* const known = PyDict_GetItem(package.known_dtypes.ptr(), fields_of(values).dtype);
  if (known == nullptr) return false;
  const long code = PyLong_AsLong(known);
  read_ndarray(values, *this);
  type = static_cast<element>(code / 2);
  byte_swapped = code % 2 != 0;
  object = nb::borrow(values);
  flips = 0;
  device = host_device;
  return true;
}

void array_argument::read_described(nb::handle values, nb::object description) {
  object = nb::borrow(values);
  described = std::move(description);
  read_memory(attribute<"memory">(described), *this);
  type = element_in(attribute<"type">(described));
  const auto form = nb::borrow<nb::tuple>(attribute<"form">(described));
  byte_swapped = nb::cast<bool>(form[0]);
  flips = int{nb::cast<bool>(form[1])} + 2 * int{nb::cast<bool>(form[2])};
  device = nb::cast<int>(attribute<"device">(described));
  if (device == host_device && values.type().is(package.ndarray)) {
    package.known_dtypes[nb::handle(fields_of(values).dtype)] =
        2 * static_cast<int>(type) + int{byte_swapped};
  }
}

void array_argument::read_new(nb::handle extents, nb::handle dtype) {
  const nb::object made = call_python(package.empty, extents, dtype);
  if (!read_plain(made)) read_described(made, call_python(package.describe, made));
}

void array_argument::read_mask(nb::object mask) {
  read_memory(mask, *this);
  type = element::boolean;
  object = std::move(mask);
}

bool array_argument::is_writable() const {
  return described ? nb::cast<bool>(attribute<"writable">(described))
                   : (fields_of(object).flags & numpy_array::writable) != 0;
}

nb::handle array_argument::description() {
  if (!described) described = call_python(package.describe, object);
  return described;
}

void broadcast_together(std::span<array_argument> arrays) {
  extents common;
  common.rank = 0;
  for (const extents& each : arrays) common.rank = greater(common.rank, each.rank);
  std::fill_n(common.shape, common.rank, 1);
  for (const extents& each : arrays) {
    int64_t* extent = common.shape + common.rank - each.rank;
    for (int k = 0; k < each.rank; ++k, ++extent) {
      if (*extent == 1) *extent = each.shape[k];
      if (each.shape[k] == 1 || each.shape[k] == *extent) continue;
      nb::list shapes;
      for (const extents& array : arrays) shapes.append(array.as_tuple());
      raise_error(PyExc_ValueError,
                  "the inputs could not be broadcast together: their shapes are %R", shapes.ptr());
    }
  }
  for (memory& each : arrays) each.broadcast_to(common, "an input");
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

extents read_extents(nb::handle shape) {
  extents found;
  found.rank = read_integers(shape, found.shape);
  return found;
}

extents result_extents(const extents& input, std::span<const int64_t> axes, bool keepdims) {
  extents result;
  result.rank = 0;
  for (int k = 0; k < input.rank; ++k) {
    const bool reduced = std::ranges::count(axes, k) != 0;
    if (keepdims || !reduced) result.shape[result.rank++] = reduced ? 1 : input.shape[k];
  }
  return result;
}

}  // namespace lanefold::detail::python
