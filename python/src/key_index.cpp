// `_core.sort_keys`, which fills the arrays of a `KeyIndex`.
#include "array.hpp"
#include "bindings.hpp"
#include "cpu/program.hpp"
#include "gpu/sorter.hpp"

namespace lanefold::detail::python {
namespace {

void sort_keys(const nb::object& given_keys, const nb::object& given_offsets,
               const nb::object& given_places) {
  array_argument keys, offsets, places;
  keys.read_described(nb::none(), given_keys);
  offsets.read_described(nb::none(), given_offsets);
  places.read_described(nb::none(), given_places);
  if (keys.rank != 1 || offsets.rank != 1 || places.rank != 1 || places.size() != keys.size() ||
      offsets.type != places.type || bytes_of(places.type) != index_entry_size(keys.size())) {
    refuse("the library did not give the arrays that an index of these keys needs");
  }
  int64_t steps[3] = {};
  const integer_layout input = keys.as_integers("keys", steps);
  const layout outputs[] = {offsets.in_elements("offsets", steps + 1),
                            places.in_elements("places", steps + 2)};
  const request call{
      {static_cast<const layout*>(&input), 1}, into_index{input.is_signed}, {}, outputs};
  const plan shape = make_plan(call);
  const auto stream = nb::cast<std::uintptr_t>(attribute<"stream">(keys.described));

  const without_gil unlocked;
  if (keys.device == host_device) return on_cpu::sort_keys(shape, thread_limit);
  const runtime::device_scope scope(keys.device);
  gpu_sorter sorter(gpu_context::of(scope), reinterpret_cast<runtime::stream>(stream));
  partition sort(call, shape, false);
  sorter.sort(sort);
}

}  // namespace

void bind_key_index(nb::module_& core) {
  core.def("sort_keys", sort_keys);
  core.def("index_entry_size", index_entry_size);
  core.attr("MAX_KEY_COUNT") = max_key_count;
}

}  // namespace lanefold::detail::python
