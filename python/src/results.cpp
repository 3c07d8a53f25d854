#include "results.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/scratch.hpp"
#include "package.hpp"

namespace lanefold::detail::python {
namespace {

/// The bytes that some arrays take, whatever their alignment.
class footprints {
 public:
  std::vector<layout> all;

  void add(const memory& array, const char* name) {
    axes& room = *_rooms.emplace_back(new axes);
    if (array.is_regular()) return all.push_back(array.in_elements(name, room.strides));
    // The bytes of an element are one more axis.
    *std::copy_n(array.shape, array.rank, room.shape) = bytes_of(array.type);
    *std::copy_n(array.strides, array.rank, room.strides) = 1;
    all.push_back({name, array.data, 1, 1, array.rank + 1, room.shape, room.strides});
  }

 private:
  struct axes {
    int64_t shape[max_rank + 1];
    int64_t strides[max_rank + 1];
  };
  std::vector<std::unique_ptr<axes>> _rooms;
};

/// Copies row-major elements to those of `array` from `to` on, along `axis` and the later ones.
void spread(const std::byte*& from, const memory& array, std::byte* to, int axis) {
  if (axis == array.rank) {
    std::memcpy(to, from, bytes_of(array.type));
    from += bytes_of(array.type);
    return;
  }
  for (int64_t i = 0; i < array.shape[axis]; ++i) {
    spread(from, array, to + i * array.strides[axis], axis + 1);
  }
}

/// A plain NumPy array gives plain NumPy results, with no adapter.
bool is_plain(const array_argument& like) { return like.object.type().is(package.ndarray); }

/// The `allocate` of an `EagerLibrary` whose own stream the call is on, or null.
nb::object eager_allocator(const array_argument& like) {
  if (is_plain(like) || attribute<"names_stream">(like.described).ptr() == Py_True) return {};
  const nb::object library = attribute<"library">(like.described);
  return attribute<"is_eager">(library).ptr() == Py_True ? attribute<"allocate">(library)
                                                         : nb::object{};
}

void make_array(results::target& to, const extents& shape, output_type& type,
                const array_argument& like, nb::handle allocate) {
  array_argument& array = to.array;
  array.type = type.code;
  array.byte_swapped = false;
  array.device = like.device;
  if (allocate) {
    const auto made =
        nb::cast<nb::tuple>(call_python(allocate, like.described, shape.as_tuple(), type.type));
    array.object = made[0];
    array.data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(made[1]));
    array.rank = shape.rank;
    std::copy_n(shape.shape, shape.rank, array.shape);
    array.make_row_major(bytes_of(type.code));
    // NumPy asks this for itself.
    if (like.device == host_device)
      on_cpu::ask_for_huge_pages(array.data, array.size() * bytes_of(type.code));
    return;
  }
  if (!is_plain(like)) {
    return array.read_described(
        nb::none(), call_python(package.new_result, like.described, shape.as_tuple(), type.type));
  }
  const nb::handle dtype = type.dtype();
  if (shape.rank > 0) return array.read_new(shape.as_tuple(), dtype);
  to.scalar_type = &type;
  array.rank = 0;
  array.data = to.scalar;
}

}  // namespace

void results::read(array_argument& like, nb::handle out, std::size_t count) {
  targets = std::vector<target>(count);
  if (out.is_none()) return;
  const bool several = nb::isinstance<nb::tuple>(out);
  if ((several ? nb::len(out) : 1) != count) {
    raise_error(PyExc_ValueError, "out needs one entry for each of %zu operators", count);
  }
  for (std::size_t k = 0; k < count; ++k) {
    const nb::handle given = several ? PyTuple_GetItem(out.ptr(), k) : out;
    if (given.is_none()) continue;
    array_argument& array = targets[k].array;
    if (like.device != host_device || !array.read_plain(given)) {
      array.read_described(given, call_python(package.out_beside, like.description(), given));
    }
    if (!array.is_writable()) throw nb::value_error("out is read-only");
    targets[k].is_out = true;
  }
}

bool results::has_out() const { return std::ranges::any_of(targets, &target::is_out); }

bool results::make(const extents& shape, std::span<output_type> types,
                   std::span<array_argument> read, bool in_place) {
  for (const target& each : targets) {
    const extents& given = each.array;
    if (each.is_out &&
        !std::equal(shape.shape, shape.shape + shape.rank, given.shape, given.shape + given.rank)) {
      raise_error(PyExc_ValueError, "out has shape %R, and the result has shape %R",
                  given.as_tuple().ptr(), shape.as_tuple().ptr());
    }
  }
  const bool overlap = has_out() && _overlap(read, in_place);
  const nb::object allocate = eager_allocator(read.front());
  _is_eager = allocate.is_valid();
  for (std::size_t k = 0; k < targets.size(); ++k) {
    target& each = targets[k];
    if (!each.is_out) make_array(each, shape, types[k], read.front(), allocate);
    each.written = each.array;
  }
  return overlap;
}

bool results::_overlap(std::span<const array_argument> read, bool in_place) const {
  footprints written, others;
  for (const target& each : targets) {
    if (each.is_out) written.add(each.array, "another output");
  }
  for (const array_argument& each : read) others.add(each, "an input");
  try {
    check_outputs(written.all, others.all, in_place);
    return false;
  } catch (const std::invalid_argument&) {
    if (read.front().device != host_device) throw;
    check_outputs(written.all, {});
    return true;
  }
}

void results::use_drafts() {
  for (target& each : targets) {
    if (!each.is_out) continue;
    each.draft.reset(PyMem_Malloc(each.array.size() * bytes_of(each.array.type)));
    if (!each.draft) throw std::bad_alloc();
    each.written.data = each.draft.get();
    each.written.make_row_major(bytes_of(each.array.type));
  }
}

nb::list results::deliver(std::span<array_argument> read) {
  const array_argument& like = read.front();
  const auto method_of = []<python_name Name>(const array_argument& array) {
    return attribute<Name>(attribute<"library">(array.described));
  };
  if (like.device != host_device && !_is_eager) {
    nb::list inputs, outputs;
    for (const array_argument& each : read) inputs.append(each.described);
    for (const target& each : targets) outputs.append(each.array.described);
    call_python(method_of.operator()<"hold">(like), inputs, outputs);
  }
  nb::list all;
  for (const target& each : targets) {
    const array_argument& array = each.array;
    if (const auto* from = static_cast<const std::byte*>(each.draft.get())) {
      spread(from, array, static_cast<std::byte*>(array.data), 0);
    }
    if (each.is_out) {
      if (array.described) call_python(method_of.operator()<"wrote">(array), array.described);
      all.append(array.object);
    } else if (_is_eager) {
      all.append(array.object);
    } else if (is_plain(like)) {
      all.append(array.rank > 0 ? array.object : each.scalar_type->scalar(each.scalar));
    } else {
      all.append(
          call_python(method_of.operator()<"deliver">(like), array.described, like.described));
    }
  }
  return all;
}

}  // namespace lanefold::detail::python
