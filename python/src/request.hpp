// One call's arrays, as either back end takes them. It holds no Python object, so it may be used
// without the GIL.
#pragma once

#include <span>

#include <lanefold/core/offsets.hpp>
#include <lanefold/core/plan.hpp>

#include "elements.hpp"
#include "kernel/recipes.hpp"

namespace lanefold::detail::python {

/// An array of a type that a program knows. Only its first `rank` axes are set.
struct memory {
  void* data;
  int rank;
  int64_t shape[max_rank];
  /// In bytes, until `in_elements`.
  int64_t strides[max_rank];

  int64_t size() const;
  /// Whether its address and strides are those of an array of whole, aligned elements.
  bool is_regular(element type) const;
  /// Refuses an array that is not regular. It may be called once.
  layout in_elements(const char* name, element type);
  void make_row_major(uint64_t element_size);
  /// Refuses a shape to which NumPy would not broadcast it.
  void broadcast_to(const memory& other);
};

struct request {
  memory input;
  bool masked;
  memory mask;
  /// Only on the CPU: a second mask, of the values to keep, beside a masked array's own.
  bool has_where;
  memory where;
  /// With two masks, whether operators that follow the layout take the axes by their strides.
  bool by_strides;
  memory outputs[max_parts];
  settings given[max_parts];

  /// The reduced axes, unless there are offsets.
  int axis_count;
  int64_t axes[max_rank];
  bool segmented;
  memory offsets;
  element offset_type;

  int masks() const { return (masked ? 1 : 0) + (has_where ? 1 : 0); }
  /// Reorders the reduced axes of the input and its two masks, largest stride first.
  void sort_reduced_axes();
};

/// A request's arrays once they are checked: the masks, the input, then the outputs.
class checked_arrays {
 public:
  /// An input that is not `regular` is a generator of its values' addresses.
  checked_arrays(request& call, element stored, bool regular, std::span<const element> outputs);

  std::span<const layout> inputs() const { return {_all, _inputs}; }
  std::span<const layout> outputs() const { return {_all + _inputs, _outputs}; }

  plan plan_axes(bool follows_layout) const {
    return make_plan(inputs(), outputs(), std::span(_call.axes, _call.axis_count), follows_layout);
  }
  /// Also sets the outputs' strides.
  segments plan_segments(int64_t* output_strides);

 private:
  request& _call;
  layout _all[3 + max_parts];
  std::size_t _inputs = 0;
  std::size_t _outputs;
};

}  // namespace lanefold::detail::python
