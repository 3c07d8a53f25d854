// Checks of a call's arrays.
#include <algorithm>
#include <limits>

#include <lanefold/core/error.hpp>
#include <lanefold/core/offsets.hpp>

#include "layout.hpp"

namespace lanefold::detail {
namespace {

/// Zero extents are left out of the product that must fit, since any set of axes may be multiplied.
int64_t checked_size(const layout& array) {
  int64_t product = 1;
  bool empty = false;
  for (int k = 0; k < array.rank; ++k) {
    const int64_t extent = array.shape[k];
    if (extent < 0) refuse(array.name, " has a negative size: its shape is ", shape_text(array));
    empty |= extent == 0;
    if (__builtin_mul_overflow(product, std::max<int64_t>(extent, 1), &product)) {
      refuse(array.name, " has shape ", shape_text(array), ", whose product overflows 64 bits");
    }
  }
  return empty ? 0 : product;
}

/// Whether the span's length is an int64, and its ends are addresses.
bool span_fits(const layout& array) {
  auto bytes = static_cast<int64_t>(array.element_size);
  uint64_t below = 0;
  for (int k = 0; k < array.rank; ++k) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(magnitude(array.strides[k]), array.shape[k] - 1, &reach) ||
        __builtin_mul_overflow(reach, array.element_size, &reach) ||
        __builtin_add_overflow(bytes, reach, &bytes)) {
      return false;
    }
    if (array.strides[k] < 0) below += static_cast<uint64_t>(reach);
  }
  const auto address = reinterpret_cast<std::uintptr_t>(array.data);
  const std::uintptr_t room = std::numeric_limits<std::uintptr_t>::max() - (address - below);
  return below <= address && static_cast<uint64_t>(bytes) <= room;
}

int64_t check_array(const layout& array) {
  const int64_t size = checked_size(array);
  if (size == 0 || array.element_size == 0) return size;
  if (array.data == nullptr) refuse(array.name, " is a null pointer with size ", size);
  if ((reinterpret_cast<std::uintptr_t>(array.data) & (array.element_alignment - 1)) != 0) {
    refuse(array.name, " is misaligned: its elements need ", array.element_alignment,
           "-byte alignment");
  }
  if (!span_fits(array)) {
    refuse(array.name, " has shape ", shape_text(array), " and strides ",
           list_text(array.strides, array.rank), ", whose span in bytes overflows");
  }
  return size;
}

bool has_elements_of(const layout& a, const layout& b) {
  if (!has_shape_of(a, b)) return false;
  for (int k = 0; k < a.rank; ++k) {
    if (a.shape[k] > 1 && a.strides[k] != b.strides[k]) return false;
  }
  return a.data == b.data && a.element_size == b.element_size;
}

}  // namespace

std::string list_text(const int64_t* entries, int count) {
  std::string text = "(";
  for (int k = 0; k < count; ++k) {
    if (k != 0) text += ", ";
    text += std::to_string(entries[k]);
  }
  return text + ")";
}

axis_set checked_axes(std::span<const int64_t> axes, int rank) {
  axis_set chosen;
  for (const int64_t given : axes) {
    if (given < -rank || given >= rank) {
      refuse("axes has ", given, ", which is out of range for an input of rank ", rank);
    }
    const int64_t k = given < 0 ? given + rank : given;
    if (chosen[k]) refuse("axes repeats axis ", k);
    chosen[k] = true;
  }
  return chosen;
}

byte_range span_of(const layout& array) {
  const auto* data = static_cast<const char*>(array.data);
  if (array.element_size == 0 || size_of(array) == 0) return {data, data};
  const auto element_size = static_cast<int64_t>(array.element_size);
  byte_range range{data, data + element_size};
  for (int k = 0; k < array.rank; ++k) {
    const int64_t reach = (array.shape[k] - 1) * array.strides[k] * element_size;
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

int64_t check_inputs(std::span<const layout> inputs) {
  const layout& first = inputs.front();
  const int64_t size = check_array(first);
  for (const layout& other : inputs.subspan(1)) {
    check_array(other);
    if (!has_shape_of(first, other)) {
      refuse("the arrays of a zip or where differ: ", first.name, " has shape ", shape_text(first),
             " and ", other.name, " has shape ", shape_text(other));
    }
  }
  return size;
}

void check_outputs(std::span<const layout> outputs, std::span<const layout> inputs, bool in_place) {
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (check_array(outputs[k]) > 1) check_disjoint(outputs[k]);
    for (const layout& earlier : outputs.first(k)) check_disjoint(outputs[k], earlier);
    for (const layout& input : inputs) {
      if (!in_place || !has_elements_of(outputs[k], input)) check_disjoint(outputs[k], input);
    }
  }
}

int64_t check_integers(const layout& integers, std::span<const layout> outputs) {
  if (integers.rank != 1) {
    refuse(integers.name, " has shape ", shape_text(integers), ", and must have one dimension");
  }
  const int64_t size = check_array(integers);
  for (const layout& output : outputs) check_disjoint(output, integers);
  return size;
}

int64_t count_segments(const layout& offsets, std::span<const layout> outputs) {
  const int64_t count = check_integers(offsets, outputs) - 1;
  if (count < 0) refuse("offsets is empty, and needs one entry more than there are segments");
  return count;
}

int64_t check_segments(std::span<const layout> inputs, const layout& offsets,
                       std::span<const layout> outputs) {
  if (const layout& first = inputs.front(); first.rank != 1) {
    refuse(first.name, " has shape ", shape_text(first),
           ", and segments need one dimension, or an axis");
  }
  check_outputs(outputs, inputs);
  const int64_t count = count_segments(offsets, outputs);
  for (const layout& output : outputs) {
    if (output.rank != 1 || output.shape[0] != count) {
      refuse("output has shape ", shape_text(output), ", and ", count + 1, " offsets need shape (",
             count, ")");
    }
  }
  return count;
}

}  // namespace lanefold::detail
