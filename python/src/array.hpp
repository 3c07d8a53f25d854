// An array argument, of any library.
#pragma once

#include "elements.hpp"
#include "interpreter.hpp"

namespace lanefold::detail::python {

inline constexpr int host_device = -1;

/// Only the first `rank` of its entries are set.
struct extents {
  int rank;
  int64_t shape[max_rank];

  int64_t size() const;
  nb::object as_tuple() const { return tuple_of(std::span(shape, rank)); }
};

struct memory : extents {
  void* data;
  /// In bytes.
  int64_t strides[max_rank];
  element type;
  bool byte_swapped;

  /// Whether its address and strides are those of an array of whole, aligned elements.
  bool is_regular() const;
  /// Refuses an array that is not regular. `steps` is room for the layout's strides.
  layout in_elements(const char* name, int64_t* steps) const;
  /// The same for integers.
  integer_layout as_integers(const char* name, int64_t* steps) const {
    return {in_elements(name, steps), type <= element::int64};
  }
  /// The first byte of each element.
  layout in_bytes(const char* name) const { return {name, data, 1, 1, rank, shape, strides}; }
  void make_row_major(uint64_t element_size);
  /// Refuses extents to which NumPy would not broadcast it.
  void broadcast_to(const extents& other, const char* name);
};

/// A plain NumPy array is read here. Any other is described by its library's adapter, as an `Array`
/// of _libraries/base.py.
struct array_argument : memory {
  /// The caller's object, or a new result.
  nb::object object;
  /// The adapter's `Array`, or null.
  nb::object described;
  /// A tensor's lazy negation and conjugation, as bits.
  int flips;
  int device;

  array_argument() {}  // NOLINT(modernize-use-equals-default): that would clear all the extents.

  /// Reads `values` if its class is exactly `ndarray`, and its dtype has been described before.
  bool read_plain(nb::handle values);
  /// Reads the adapter's description of `values`.
  void read_described(nb::handle values, nb::object description);
  /// Makes an `ndarray`, and reads it.
  void read_new(nb::handle extents, nb::handle dtype);
  /// Reads an `ndarray` of bools.
  void read_mask(nb::object mask);

  bool is_writable() const;
  /// The adapter's `Array`, which a plain array gets only now.
  nb::handle description();
};

/// Gives the arrays one shape, by NumPy's rules, or refuses them.
void broadcast_together(std::span<array_argument> arrays);

/// Sets the axes that NumPy's `axis` names, and returns their number. It raises what NumPy does.
int read_axes(nb::handle axis, int rank, int64_t* axes);
extents read_extents(nb::handle shape);
extents result_extents(const extents& input, std::span<const int64_t> axes, bool keepdims);

}  // namespace lanefold::detail::python
