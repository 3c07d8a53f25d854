// The library's forests and packets, over a program's states. In Python a forest is a tuple
// (begin, end, bytes), so it can be copied and pickled.
#include "bindings.hpp"

#include <lanefold/core/packet.hpp>

#include "cpu/program.hpp"
#include "gpu/driver.hpp"

namespace lanefold::detail::python {
namespace {

std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

nb::tuple to_python(const byte_forest& forest) {
  return nb::make_tuple(forest.begin, forest.end, to_bytes(forest.states));
}

/// `program` is the masked one, whose states can stand for any other's.
struct forests {
  const cpu_program& program;
  state_rules rules = program.rules();

  byte_forest read(const nb::tuple& fields) const {
    if (fields.size() != 3) refuse("an accumulator's states have lost their range");
    const auto states = span_of(nb::cast<nb::bytes>(fields[2]));
    byte_forest forest{
        nb::cast<int64_t>(fields[0]), nb::cast<int64_t>(fields[1]), {states.begin(), states.end()}};
    if (forest.begin < 0 || forest.end < forest.begin ||
        states.size() != rules.count(forest.begin, forest.end) * rules.size) {
      refuse("an accumulator's states are not those of its operators");
    }
    return forest;
  }

  nb::tuple adopt(const cpu_program& maker, const nb::bytes& states, int64_t offset,
                  int64_t length) const {
    return to_python(program.adopt(maker, span_of(states), offset, length));
  }

  nb::tuple merge(const nb::tuple& one, const nb::tuple& other) const {
    byte_forest both = read(one);
    both.merge(rules, read(other));
    return to_python(both);
  }

  nb::list finish(const nb::tuple& all, double correction, nb::handle inits) const {
    alignas(max_element_bytes) std::byte results[max_parts][max_element_bytes];
    // A scalar stands in for the input, which is not read.
    arguments call(nb::make_tuple(0, nb::tuple(), nb::none(), 1), correction);
    call.set_inits(inits);
    const auto types = program.output_types();
    for (std::size_t k = 0; k < types.size(); ++k) call.call.outputs[k].data = results[k];
    program.finish(read(all), call.call);
    nb::list each;
    for (std::size_t k = 0; k < types.size(); ++k) {
      each.append(nb::bytes(results[k], bytes_of(types[k])));
    }
    return each;
  }

  nb::bytes pack(int rank, const nb::tuple& slice) const {
    return to_bytes(detail::pack(rank, read(slice), !rules.is_one_state));
  }
  nb::bytes join(const nb::bytes& left, const nb::bytes& right) const {
    return to_bytes(join_packets(rules, span_of(left), span_of(right)));
  }
};

/// Writes the one element of an array. A negative device is the host.
void store(nb::handle array, const nb::bytes& value, int device, std::uintptr_t stream) {
  const arguments to(array, 0);
  if (device < 0) {
    std::ranges::copy(span_of(value), static_cast<std::byte*>(to.call.input.data));
  } else {
    const runtime::device_scope scope(device);
    runtime::upload(to.call.input.data, value.data(), value.size(),
                    reinterpret_cast<runtime::stream>(stream));
  }
}

}  // namespace

void bind_forests(nb::module_& core) {
  nb::class_<forests>(core, "Forests")
      .def(nb::init<const cpu_program&>(), nb::keep_alive<1, 2>())
      .def_prop_ro("is_one_state", [](const forests& self) { return self.rules.is_one_state; })
      .def("adopt", &forests::adopt)
      .def("merge", &forests::merge)
      .def("finish", &forests::finish, nb::arg(), nb::arg(), nb::arg().none())
      .def("pack", &forests::pack)
      .def("join", &forests::join)
      .def_static("unpack", [](const nb::bytes& all) { return to_python(unpack(span_of(all))); });
  core.def("store", store);
}

}  // namespace lanefold::detail::python
