#include "bindings.hpp"

namespace lanefold::detail::python {
namespace {

template <class Enum>
void bind_names(nb::module_& core, const char* type, std::initializer_list<const char*> names) {
  nb::enum_<Enum> all(core, type);
  for (int k = 0; const char* each : names) all.value(each, static_cast<Enum>(k++));
}

nb::object shape_after(nb::handle shape, nb::handle axis, bool keepdims) {
  memory input;
  int64_t axes[max_rank], extents[max_rank];
  input.rank = read_integers(shape, input.shape);
  const int count = read_axes(axis, input.rank, axes);
  return tuple_of(
      std::span(extents, result_shape(input, std::span(axes, count), keepdims, extents)));
}

void bind(nb::module_& core) {
  nb::set_leak_warnings(false);  // Programs are cached until the end.
  core.attr("__version__") = LF_DETAIL_VERSION;
  bind_names<element>(
      core, "Element",
      {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool", "float16",
       "bfloat16", "float32", "float64", "complex64", "complex128"});
  bind_names<name>(core, "Name",
                   {"sum", "exact_sum", "exact_half_sum", "prod", "min", "max", "argmin", "argmax",
                    "any", "all", "count_nonzero", "mean", "var", "std", "norm", "logsumexp"});
  core.def("result_shape", shape_after, nb::arg(), nb::arg().none(), nb::arg());
  core.def("check_memory", [](nb::handle array) { const arguments checked(array, 0); });
  bind_cpu(core);
  bind_gpu(core);
  bind_forests(core);
  bind_overlap(core);
}

}  // namespace
}  // namespace lanefold::detail::python

/// threadpoolctl tells this module from others named `_core` by this symbol.
extern "C" NB_EXPORT void lanefold_module() {}

NB_MODULE(_core, core) { lanefold::detail::python::bind(core); }
