#include "bindings.hpp"

#include <string>

#include "call.hpp"
#include "package.hpp"

namespace lanefold::detail::python {
namespace {

void connect(const nb::kwargs& given) {
  const auto keep = [](nb::object each) { return each.release(); };
  const nb::module_ numpy = nb::module_::import_("numpy");
  package = {
      keep(numpy.attr("ndarray")), keep(numpy.attr("empty")),      keep(nb::dict()),
      keep(given["describe"]),     keep(given["input_beside"]),    keep(given["where_beside"]),
      keep(given["out_beside"]),   keep(given["new_result"]),      keep(given["type_of_argument"]),
      keep(given["inits_of"]),     keep(given["require_initial"]), keep(given["masked_over_axes"]),
      keep(given["over_ranks"]),   keep(given["sorting_cubin"]),   keep(given["needs_adapter"]),
      keep(given["adapted"])};
}

nb::object result_shape(nb::handle shape, nb::handle axis, bool keepdims) {
  const extents input = read_extents(shape);
  int64_t axes[max_rank];
  return result_extents(input, std::span(axes, read_axes(axis, input.rank, axes)), keepdims)
      .as_tuple();
}

nb::object axes_of(nb::handle axis, int rank) {
  int64_t axes[max_rank];
  if (rank > max_rank) refuse("an array has ", rank, " dimensions, and the limit is ", max_rank);
  return tuple_of(std::span<const int64_t>(axes, read_axes(axis, rank, axes)));
}

nb::bytes result_on_host(const call& self, const program& code, std::size_t size) {
  std::byte result[max_element_bytes];
  self.execute_returning(code, all_values{}, std::span(result).first(lesser(size, sizeof(result))));
  return nb::bytes(result, lesser(size, sizeof(result)));
}

void bind(nb::module_& core) {
  nb::set_leak_warnings(false);  // Programs are cached until the end.
  core.attr("__version__") = LF_DETAIL_VERSION;
  const auto optional = nb::arg().none();
  nb::enum_<axis_order>(core, "AxisOrder")
      .value("shared_strides", axis_order::shared_strides)
      .value("row_major", axis_order::row_major)
      .value("last_strides", axis_order::last_strides);
  const nb::class_<program> base(core, "Program");
  nb::class_<operation_base>(core, "OperationBase")
      .def(nb::init<std::size_t, bool, bool, bool, bool, bool>(), nb::kw_only(), nb::arg("count"),
           nb::arg("several"), nb::arg("gives_position"), nb::arg("needs_values"),
           nb::arg("has_statistic"), nb::arg("may_raise"))
      .def_ro("several", &operation_base::several);
  nb::class_<call>(core, "Call")
      .def(nb::init<nb::object, const nb::tuple&, nb::handle, nb::handle, nb::handle, nb::handle,
                    nb::handle, double, nb::handle>(),
           nb::arg(), nb::arg(), optional, optional, optional, optional, optional, nb::arg(),
           nb::arg("weights") = nb::none())
      .def_ro("operation", &call::operation)
      .def_prop_ro("prepared", [](const call& self) { return self.prepared->object; })
      .def_ro("inits", &call::inits)
      .def_ro("correction", &call::correction)
      .def_ro("is_masked_array", &call::is_masked_array)
      .def_ro("hiding_masks", &call::hiding_masks)
      .def_ro("has_where", &call::has_where)
      .def_rw("order", &call::order)
      .def_rw("min_count", &call::min_count)
      .def_rw("fills", &call::fills)
      .def_prop_ro("shape", [](const call& self) { return self.shape().as_tuple(); })
      .def_prop_ro("arrays", &call::descriptions)
      .def("over_axes", &call::over_axes, optional, nb::arg())
      .def("over_segments", &call::over_segments)
      .def("over_segments_along", &call::over_segments_along)
      .def("over_keys", &call::over_keys)
      .def("over_prefixes", &call::over_prefixes)
      .def("over_windows", &call::over_windows)
      .def("result_on_host", result_on_host)
      .def("make_results", &call::make_results)
      .def("store_results", &call::store_results);
  core.def("connect", connect);
  core.def("result_shape", result_shape, nb::arg(), optional, nb::arg());
  core.def("axes_of", axes_of, optional, nb::arg());
  bind_axes_call(core);
  bind_operators(core);
  bind_cpu(core);
  bind_gpu(core);
  bind_forests(core);
  bind_axes_forests(core);
  bind_key_index(core);
}

}  // namespace
}  // namespace lanefold::detail::python

/// threadpoolctl tells this module from others named `_core` by this symbol.
extern "C" NB_EXPORT void lanefold_module() {}

NB_MODULE(_core, core) { lanefold::detail::python::bind(core); }
