#include "bindings.hpp"

#include <nanobind/stl/vector.h>

#include "cpu/pool.hpp"
#include "cpu/program.hpp"

namespace lanefold::detail::python {

void bind_cpu(nb::module_& core) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const zero_weights& error) {
      PyErr_SetString(PyExc_ZeroDivisionError, error.what());
    }
  });
  nb::class_<cpu_program, program>(core, "CpuProgram")
      .def(nb::init<int, bool>())
      .def("add_input", &cpu_program::add_input)
      .def("map_inputs",
           [](cpu_program& self, std::uintptr_t loop, element mapped, element cast) {
             self.map_inputs(reinterpret_cast<map_loop::code>(loop), mapped, cast);
           })
      .def("add_builtin",
           [](cpu_program& self, int number, bool skip_nan, bool weighted, element cast,
              element result, element output) {
             const part_choice choice{static_cast<row>(number), skip_nan, weighted,
                                      self.is_masked()};
             self.add(builtin_part(choice, cast), cast, result, output);
           })
      .def("add_function",
           [](cpu_program& self, std::uintptr_t halve, std::uintptr_t absorb, element type,
              element cast, element result, element output) {
             const function_loops loops{reinterpret_cast<decltype(loops.halve)>(halve),
                                        reinterpret_cast<decltype(loops.absorb)>(absorb)};
             self.add(function_part(loops, self.is_masked(), type), cast, result, output);
           })
      .def("add_counter", &cpu_program::add_counter)
      .def("value_types", &cpu_program::value_types)
      .def("state_offsets", &cpu_program::state_offsets);

  core.def("from_double", [](double value, element type) {
    char bytes[max_element_bytes];
    cast_value(element::float64, &value, type, bytes);
    return nb::bytes(bytes, bytes_of(type));
  });
  core.def("set_thread_limit", [](int threads) { thread_limit = threads; });
  core.def("thread_limit", [] { return thread_limit.load(); });
  core.def("default_threads", on_cpu::default_threads);
}

}  // namespace lanefold::detail::python
