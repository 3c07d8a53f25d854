// `_core.call`, which every public function that reduces along axes hands its arguments to.
#include <nanobind/stl/unique_ptr.h>

#include <memory>

#include "bindings.hpp"
#include "call.hpp"
#include "package.hpp"

namespace lanefold::detail::python {
namespace {

axis_order read_order(nb::handle order) {
  const auto is = [&](const char* letter) {
    return PyUnicode_Check(order.ptr()) &&
           PyUnicode_CompareWithASCIIString(order.ptr(), letter) == 0;
  };
  if (is("K")) return axis_order::shared_strides;
  if (is("C")) return axis_order::row_major;
  raise_error(PyExc_ValueError, "order must be 'K' or 'C', not %R", order.ptr());
}

bool is_true(nb::handle value) {
  const int truth = entering_python([&] { return PyObject_IsTrue(value.ptr()); });
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

nb::object reduce_axes(const nb::object& operation, const nb::tuple& inputs, const nb::object& axis,
                       nb::handle keepdims, const nb::object& dtype, const nb::object& out,
                       const nb::object& initial, const nb::object& where, const nb::object& stream,
                       nb::handle comm, const nb::object& order, const nb::object& weights,
                       double correction) {
  const auto& facts = nb::cast<const operation_base&>(operation);
  const auto check = [=, &facts] {
    if (nb::isinstance<nb::tuple>(axis) && facts.gives_position) {
      throw nb::type_error("argmin and argmax take one axis or None, not a tuple");
    }
    const axis_order chosen = read_order(order);
    auto checked = std::make_unique<call>(operation, inputs, dtype, out, initial, where, stream,
                                          correction, weights);
    checked->order = chosen;
    return checked;
  };
  const nb::bool_ keeps(is_true(keepdims));
  nb::object all;
  if (!comm.is_none()) {
    // The other ranks must hear of an argument that fails its check.
    all = call_python(package.over_ranks, comm, axis, keeps, nb::cpp_function(check));
  } else if (std::unique_ptr<call> checked = check(); checked->is_masked_array) {
    all = call_python(package.masked_over_axes, nb::cast(std::move(checked)), axis, keeps);
  } else {
    all = checked->over_axes(axis, static_cast<bool>(keeps));
  }
  return facts.several ? nb::tuple(all) : nb::borrow(PyList_GetItem(all.ptr(), 0));
}

/// The same, but an argument that needs an adapter gets it.
nb::object reduce_or_adapt(const nb::object& operation, const nb::tuple& inputs,
                           const nb::object& axis, nb::handle keepdims, const nb::object& dtype,
                           const nb::object& out, const nb::object& initial,
                           const nb::object& where, const nb::object& stream, nb::handle comm,
                           const nb::object& order, const nb::object& weights, double correction) {
  nb::object needed;
  try {
    return reduce_axes(operation, inputs, axis, keepdims, dtype, out, initial, where, stream, comm,
                       order, weights, correction);
  } catch (const nb::python_error& refusal) {
    if (!comm.is_none() || !refusal.matches(package.needs_adapter)) throw;
    needed = nb::borrow(refusal.value());
  }
  return call_python(package.adapted, needed, operation, inputs, axis, keepdims, dtype, out,
                     initial, where, stream, comm, order, weights, nb::float_(correction));
}

}  // namespace

void bind_axes_call(nb::module_& core) {
  const auto optional = nb::arg().none();
  for (const auto& [name, function] :
       {std::pair{"call", &reduce_or_adapt}, {"direct_call", &reduce_axes}}) {
    core.def(name, function, nb::arg(), nb::arg(), optional, optional, optional, optional, optional,
             optional, optional, optional, optional, nb::arg("weights") = nb::none(),
             nb::arg("correction") = 0.0);
  }
}

}  // namespace lanefold::detail::python
