#include "bindings.hpp"

#include <atomic>
#include <optional>

#include "cpu/pool.hpp"
#include "cpu/program.hpp"

namespace lanefold::detail::python {
namespace {

/// Below this many values a call is over sooner than another thread could take the GIL.
constexpr int64_t least_unlocked = 2048;

std::atomic<int> thread_limit = 0;

void run(const cpu_program& program, request& call) {
  std::optional<nb::gil_scoped_release> unlocked;
  if (call.segmented || call.input.size() >= least_unlocked) unlocked.emplace();
  program.run(call, thread_limit);
}

/// Calls a program of one part on a NumPy array, and makes its result: the whole of a call that has
/// no keyword but its axes. It gives None for an empty array, which has rules of its own.
struct numpy_call {
  const cpu_program& program;
  nb::object empty;
  nb::object dtype;

  nb::object operator()(nb::handle array, nb::handle axis, bool keepdims, double correction) const {
    arguments all(array, correction);
    if (all.call.input.rank == 0 || all.call.input.size() == 0) return nb::none();
    all.set_axes(axis);
    int64_t extents[max_rank];
    const int rank = result_shape(all.call.input, std::span(all.call.axes, all.call.axis_count),
                                  keepdims, extents);
    const nb::object shape = tuple_of(std::span(extents, rank));
    const nb::object result = empty(shape, dtype);
    all.set_output(0, result, program.output_types()[0]);
    run(program, all.call);
    return rank == 0 ? result[shape] : result;
  }
};

}  // namespace

void bind_cpu(nb::module_& core) {
  const auto optional = nb::arg().none();
  nb::class_<cpu_program>(core, "CpuProgram")
      .def("__init__",
           [](cpu_program* self, element stored, bool byte_swapped, bool negated, bool conjugated,
              element cast, bool mask_hides) {
             new (self) cpu_program({stored, byte_swapped, negated, conjugated, cast, mask_hides});
           })
      .def("add_builtin",
           [](cpu_program& self, name op, bool skip_nan, bool masked, element cast, element result,
              element output) {
             self.add(builtin_part(op, skip_nan, masked, cast), result, output);
           })
      .def("add_function",
           [](cpu_program& self, std::uintptr_t halve, std::uintptr_t absorb, bool masked,
              element type, element result, element output) {
             const function_loops loops{reinterpret_cast<decltype(loops.halve)>(halve),
                                        reinterpret_cast<decltype(loops.absorb)>(absorb)};
             self.add(function_part(loops, masked, type), result, output);
           })
      .def(
          "run",
          [](const cpu_program& self, nb::handle input, nb::handle mask, nb::handle cut,
             nb::handle offset_type, double correction, nb::handle init, const nb::tuple& outputs) {
            arguments all(input, correction);
            read_call(all, mask, cut, offset_type, init, outputs, self.output_types());
            run(self, all.call);
          },
          nb::arg(), optional, optional, optional, nb::arg(), optional, nb::arg());

  nb::class_<numpy_call>(core, "NumpyCall")
      .def(nb::init<const cpu_program&, nb::object, nb::object>(), nb::keep_alive<1, 2>())
      .def("run", &numpy_call::operator(), nb::arg(), optional, nb::arg(), nb::arg());

  core.def("from_double", [](double value, element type) {
    char bytes[max_element_bytes];
    cast_value(element::float64, &value, type, bytes);
    return nb::bytes(bytes, bytes_of(type));
  });
  core.def("set_thread_limit", [](int threads) { thread_limit = threads; });
  core.def("thread_limit", [] {
    const int limit = thread_limit;
    return limit != 0 ? limit : on_cpu::usable_cores();
  });
}

}  // namespace lanefold::detail::python
