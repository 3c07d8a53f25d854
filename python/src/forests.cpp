// The library's forests and packets, over a program's states. In Python a forest is a tuple
// (begin, end, bytes), so it can be copied and pickled.
#include "bindings.hpp"

#include <lanefold/core/packet.hpp>

#include "call.hpp"
#include "cpu/program.hpp"

namespace lanefold::detail::python {
namespace {

std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

nb::bytes to_bytes(std::span<const std::byte> all) { return nb::bytes(all.data(), all.size()); }

nb::tuple to_python(const byte_forest& forest) {
  return nb::make_tuple(forest.begin, forest.end, to_bytes(forest.states));
}

/// `keeper` is the masked program, whose states can stand for any other's.
struct forests {
  const cpu_program& keeper;
  state_rules rules = keeper.rules();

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

  /// The forest of a call's values. `code` gives their states, on their device.
  nb::tuple reduce(const call& slice, const program& code, int64_t offset) const {
    byte_forest made{offset, checked_end(offset, slice.shape().size())};
    made.states.resize(rules.count(made.begin, made.end) * rules.size);
    if (rules.is_one_state) {
      slice.execute_returning(code, all_values{}, made.states, &keeper, offset);
    } else {
      slice.execute_returning(code, into_subtrees{offset}, made.states, &keeper, offset);
    }
    return to_python(made);
  }

  nb::tuple merge(const nb::tuple& one, const nb::tuple& other) const {
    byte_forest both = read(one);
    both.merge(rules, read(other));
    return to_python(both);
  }

  nb::list finish(const nb::tuple& all, double correction, nb::handle inits,
                  bool requires_defined) const {
    settings given[max_parts];
    read_settings(given, correction, inits, 0);
    program_request request{};
    request.given = given;
    request.requires_defined = requires_defined;
    nb::list each;
    for (const packed_states& result : keeper.finish(read(all), request))
      each.append(to_bytes(result));
    return each;
  }

  nb::bytes pack(int rank, const nb::tuple& slice) const {
    return to_bytes(detail::pack(rank, read(slice), !rules.is_one_state));
  }
  nb::bytes join(const nb::bytes& left, const nb::bytes& right) const {
    return to_bytes(join_packets(rules, span_of(left), span_of(right)));
  }
};

}  // namespace

void bind_forests(nb::module_& core) {
  nb::class_<forests>(core, "Forests")
      .def(nb::init<const cpu_program&>(), nb::keep_alive<1, 2>())
      .def_prop_ro("is_one_state", [](const forests& self) { return self.rules.is_one_state; })
      .def_prop_ro("packet_capacity",
                   [](const forests& self) { return packet_capacity(self.rules); })
      .def("reduce", &forests::reduce)
      .def("merge", &forests::merge)
      .def("finish", &forests::finish, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("pack", &forests::pack)
      .def("join", &forests::join)
      .def_static("unpack", [](const nb::bytes& all) { return to_python(unpack(span_of(all))); });
}

}  // namespace lanefold::detail::python
