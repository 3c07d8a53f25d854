#include "bindings.hpp"

#include <nanobind/ndarray.h>

#include <cstring>
#include <memory>

#include "gpu/context.hpp"
#include "gpu/marker.hpp"
#include "gpu/program.hpp"

namespace lanefold::detail::python {
namespace {

void make_program(gpu_program* self, int device, const nb::bytes& facts, nb::callable compile) {
  program_facts read;
  if (facts.size() != sizeof(read)) refuse("the kernel headers are not those of this module");
  std::memcpy(&read, facts.data(), sizeof(read));
  new (self) gpu_program(device, read, [compile = std::move(compile)](const char* kernel) {
    const with_gil locked;
    const auto cubin = nb::cast<nb::bytes>(call_python(compile, nb::str(kernel)));
    return std::string(cubin.c_str(), cubin.size());
  });
}

/// The array in a DLPack capsule, which keeps it.
nb::tuple dlpack_memory(const nb::capsule& capsule) {
  const auto& tensor = *static_cast<const nb::dlpack::dltensor*>(capsule.data("dltensor"));
  return nb::make_tuple(
      reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
      tuple_of(std::span(tensor.shape, tensor.ndim)),
      tensor.strides != nullptr ? tuple_of(std::span(tensor.strides, tensor.ndim)) : nb::none(),
      tensor.dtype.bits / 8);
}

}  // namespace

void bind_gpu(nb::module_& core) {
  nb::class_<gpu_program, program>(core, "GpuProgram").def("__init__", make_program);
  nb::class_<marker>(core, "Marker")
      .def(nb::init<int, std::uintptr_t>())
      .def("has_passed", &marker::has_passed)
      .def("precede", &marker::precede);

  core.def("dlpack_memory", dlpack_memory);
  core.def("has_gpu", runtime::has_device);
  core.def("ignore_captures", runtime::ignore_captures);
  core.def("driver_version", runtime::driver_version);
  core.def("is_capturing", [](int device, std::uintptr_t stream) {
    const runtime::device_scope scope(device);
    return runtime::is_capturing(as_stream(stream));
  });
  core.def("architecture", [](int device) { return runtime::properties_of(device).architecture; });
  core.def("device_of", [](std::uintptr_t address) {
    return runtime::device_of(reinterpret_cast<const void*>(address));
  });
}

}  // namespace lanefold::detail::python
