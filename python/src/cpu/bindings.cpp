#include "bindings.hpp"

#include <nanobind/stl/vector.h>

#include <atomic>
#include <cstring>

#include "cpu/counting_part.hpp"
#include "cpu/pool.hpp"
#include "cpu/program.hpp"

namespace lanefold::detail::python {
namespace {

/// Below this many values a call is over sooner than another thread could take the GIL.
constexpr int64_t least_unlocked = 2048;

std::atomic<int> thread_limit = 0;

/// Calls `work(watch)`, which does a request.
template <class Work>
void perform(const request& call, const Work& work) {
  if (!call.segmented && call.input.size() < least_unlocked) return work(nullptr);
  signal_watch watch;
  watch.run(call.input.size(), [&] { work(&watch); });
}

void run(const cpu_program& program, request& call) {
  perform(call, [&](signal_watch* watch) { program.run(call, thread_limit, watch); });
}

nb::bytes reduce_slice(const cpu_program& program, nb::handle input, nb::handle mask,
                       int64_t offset) {
  arguments all(input, 0);
  read_call(all, mask, nb::none(), nb::none(), nb::none(), nb::tuple(), {});
  packed_states states;
  perform(all.call, [&](signal_watch* watch) {
    states = program.reduce_slice(all.call, offset, thread_limit, watch);
  });
  return to_bytes(states);
}

/// Calls a program of one part on a NumPy array, and makes its result: the whole of a call that has
/// no keyword but its axes. It gives None for an empty array, which has rules of its own.
class numpy_call {
 public:
  numpy_call(const cpu_program& program, nb::object empty, nb::object dtype)
      : _program(program),
        _empty(std::move(empty)),
        _dtype(std::move(dtype)),
        _cell(_empty(nb::tuple(), _dtype)),
        _cell_data(arguments(_cell, 0).call.input.data) {}

  nb::object run(nb::handle array, nb::handle axis, bool keepdims, double correction) const {
    arguments all(array, correction);
    if (all.call.input.rank == 0 || all.call.input.size() == 0) return nb::none();
    all.set_axes(axis);
    const element type = _program.output_types()[0];
    memory& output = all.call.outputs[0];
    output.rank = result_shape(all.call.input, std::span(all.call.axes, all.call.axis_count),
                               keepdims, output.shape);
    const nb::object shape = tuple_of(std::span(output.shape, output.rank));
    if (output.rank > 0) {
      nb::object result = _empty(shape, _dtype);
      all.set_output(0, result, type);
      python::run(_program, all.call);
      return result;
    }
    // A scalar is copied out of an array that is kept for it, and that only the GIL guards.
    alignas(max_element_bytes) char scalar[max_element_bytes];
    output.data = scalar;
    python::run(_program, all.call);
    std::memcpy(_cell_data, scalar, bytes_of(type));
    return _cell[shape];
  }

 private:
  const cpu_program& _program;
  nb::object _empty;
  nb::object _dtype;
  nb::object _cell;
  void* _cell_data;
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
      .def("add_count",
           [](cpu_program& self, name spread, bool skip_nan, bool masked, element cast) {
             self.add(counting_part(builtin_part(spread, skip_nan, masked, cast)), element::float64,
                      element::float64);
           })
      .def("add_function",
           [](cpu_program& self, std::uintptr_t halve, std::uintptr_t absorb, bool masked,
              element type, element result, element output) {
             const function_loops loops{reinterpret_cast<decltype(loops.halve)>(halve),
                                        reinterpret_cast<decltype(loops.absorb)>(absorb)};
             self.add(function_part(loops, masked, type), result, output);
           })
      .def("value_types", &cpu_program::value_types)
      .def("state_offsets", &cpu_program::state_offsets)
      .def("slice", reduce_slice, nb::arg(), optional, nb::arg())
      .def(
          "run",
          [](const cpu_program& self, nb::handle input, nb::handle mask, nb::handle cut,
             nb::handle offset_type, double correction, nb::handle inits,
             const nb::tuple& outputs) {
            arguments all(input, correction);
            read_call(all, mask, cut, offset_type, inits, outputs, self.output_types());
            run(self, all.call);
          },
          nb::arg(), optional, optional, optional, nb::arg(), optional, nb::arg());

  nb::class_<numpy_call>(core, "NumpyCall")
      .def(nb::init<const cpu_program&, nb::object, nb::object>(), nb::keep_alive<1, 2>())
      .def("run", &numpy_call::run, nb::arg(), optional, nb::arg(), nb::arg());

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
