// The library's forests of many outputs, over a program's states. Python has one thread at a time
// use each.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <numeric>

#include <lanefold/core/exchange.hpp>

#include "bindings.hpp"
#include "call.hpp"
#include "program_home.hpp"

namespace lanefold::detail::python {
namespace {

using home_pointer = std::shared_ptr<const program_home>;
using integer_list = std::vector<int64_t>;

/// `integers` is empty, or as for `call::cut_of_keys`.
void add(axes_forests& all, const home_pointer& home, call& slice, const program& code,
         const nb::tuple& integers, int64_t keys) {
  int64_t steps[2] = {};
  std::optional<decltype(request::cut)> keyed;
  if (keys != axes_forests::no_keys)
    keyed = slice.cut_of_keys(static_cast<int>(all.axes()[0]), integers, steps);
  const auto reduce = [&](const within_axes& cut, int64_t origin, const layout& states) {
    slice.execute_keeping(code, keyed.value_or(cut), states, home->keeper, origin);
  };
  all.add(home, std::span(slice.shape().shape, slice.shape().rank), keys, reducing_with(reduce));
}

std::size_t array_bytes(const axes_forests& all) { return all.outputs() * all.rules().size; }

/// The arrays of the subtrees, one after another.
nb::bytes states_of(const axes_forests& all, const home_pointer& host) {
  axes_forests copy(all);
  copy.move_to(host);
  const std::vector<void*> arrays = copy.arrays();
  const nb::bytes states(nullptr, arrays.size() * array_bytes(all));
  char* to = PyBytes_AsString(states.ptr());
  for (const void* const each : arrays)
    to = std::copy_n(static_cast<const char*>(each), array_bytes(all), to);
  return states;
}

/// Gives new forests a slice of this shape, whose states `states_of` gave.
void restore(axes_forests& all, const home_pointer& host, const integer_list& shape, int64_t keys,
             const nb::bytes& states) {
  if (shape.size() > max_rank) refuse("its shape has ", shape.size(), " dimensions");
  const int64_t strides[max_rank] = {};
  const layout sound{"its shape",  nullptr, 0, 1, static_cast<int>(shape.size()),
                     shape.data(), strides};
  check_inputs({&sound, 1});
  all.expect(shape, keys == axes_forests::no_keys ? keys : checked_key_count(keys));
  const int64_t rows = shape[first_reduced_axis(all.axes(), sound.rank)];
  const __uint128_t count = all.subtrees_in(all.offset(), checked_end(all.offset(), rows));
  if (count * all.outputs() * all.rules().size != states.size()) {
    refuse("an accumulator's states are not those of its operators and its shape");
  }
  const char* next = states.c_str();
  const auto copy = [&](const within_axes& /*cut*/, int64_t /*origin*/, const layout& to) {
    std::memcpy(const_cast<void*>(to.data), next, array_bytes(all));
    next += array_bytes(all);
  };
  all.add(host, shape, keys, reducing_with(copy));
}

/// How to finish states. `inits` is as for `read_settings`.
struct finishing {
  double correction;
  nb::handle inits;
  bool requires_defined;
};

void write(axes_forests& all, const home_pointer& home, const finishing& how,
           std::span<const memory> arrays, bool is_rehearsal) {
  all.move_to(home);
  const axes_forests::roots from(all);
  settings given[max_parts];
  read_settings(given, how.correction, how.inits, 0);
  program_request request{};
  layout outputs[max_parts];
  int64_t steps[max_parts][max_rank];
  if (std::ssize(arrays) != home->keeper.parts()) refuse("each operator needs one array");
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    const bool in_elements = home->device != host_device || arrays[k].is_regular();
    outputs[k] = in_elements ? arrays[k].in_elements("out", steps[k]) : arrays[k].in_bytes("out");
    request.swapped_outputs |= unsigned{arrays[k].byte_swapped} << k;
  }
  request.inputs = {&from.states, 1};
  request.cut = from.cut;
  request.outputs = {outputs, arrays.size()};
  request.given = given;
  request.requires_defined = how.requires_defined;
  request.is_rehearsal = is_rehearsal;
  home->execute(request);
}

void finish_into(axes_forests& all, const home_pointer& home, const nb::list& described,
                 double correction, nb::handle inits, bool requires_defined) {
  std::vector<memory> arrays;
  for (const nb::handle each : described) {
    array_argument array;
    array.read_described(nb::none(), nb::borrow(each));
    arrays.push_back(static_cast<const memory&>(array));
  }
  write(all, home, {correction, inits, requires_defined}, arrays, false);
}

nb::list finish_call(axes_forests& all, const home_pointer& home, call& whole,
                     bool requires_defined) {
  return whole.write_results([&](std::span<const memory> arrays, bool is_rehearsal) {
    write(all, home, {whole.correction, whole.inits, requires_defined}, arrays, is_rehearsal);
  });
}

/// A `Communicator` of _communicators.py.
class communicator final : public transport {
 public:
  explicit communicator(nb::handle object) : _object(object) {
    rank = nb::cast<int>(attribute<"rank">(object));
    ranks = nb::cast<int>(attribute<"size">(object));
    message_bytes = nb::cast<std::size_t>(attribute<"message_bytes">(object));
  }

  void all_gather(std::byte* all, std::span<const int> sizes) const override {
    call_python(attribute<"all_gather">(_object), _view(all, sizes), _list(sizes));
  }
  void all_to_all(const std::byte* from, std::span<const int> sent, std::byte* to,
                  std::span<const int> received) const override {
    call_python(attribute<"all_to_all">(_object), _view(from, sent), _list(sent),
                _view(to, received), _list(received));
  }

 private:
  static nb::object _view(const std::byte* data, std::span<const int> sizes) {
    char* const start = reinterpret_cast<char*>(const_cast<std::byte*>(data));
    PyObject* const made =
        PyMemoryView_FromMemory(start, std::reduce(sizes.begin(), sizes.end()), PyBUF_WRITE);
    if (made == nullptr) throw nb::python_error();
    return nb::steal(made);
  }
  static nb::object _list(std::span<const int> sizes) {
    return nb::cast(std::vector(sizes.begin(), sizes.end()));
  }

  nb::handle _object;
};

}  // namespace

void bind_axes_forests(nb::module_& core) {
  nb::class_<program_home>(core, "Home")
      .def(nb::init<nb::object, nb::object, int, std::uintptr_t>());
  nb::class_<axes_forests>(core, "AxesForests")
      .def("__init__",
           [](axes_forests* self, const cpu_program& keeper, const integer_list& axes,
              int64_t offset) { new (self) axes_forests(keeper.rules(), axes, offset); })
      .def("copy", [](const axes_forests& self) { return self; })
      .def_prop_ro("offset", &axes_forests::offset)
      .def_prop_ro("rows", &axes_forests::rows)
      .def_prop_ro("row_values", &axes_forests::row_values)
      .def_prop_ro("shape", [](const axes_forests& self) { return tuple_of(self.shape()); })
      .def("add", add)
      .def("merge", &axes_forests::merge)
      .def("move_to", [](axes_forests& self, const home_pointer& home) { self.move_to(home); })
      .def("states", states_of)
      .def("restore", restore)
      .def("finish_into", finish_into, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("finish_call", finish_call)
      .def("join_ranks", [](axes_forests& self, const home_pointer& host, nb::handle ranks,
                            const integer_list& bounds) {
        const communicator over(ranks);
        exchange(over).join(self, bounds, host);
      });
}

}  // namespace lanefold::detail::python
