#include "request.hpp"

#include <algorithm>

#include <lanefold/core/error.hpp>

namespace lanefold::detail::python {

int64_t memory::size() const {
  uint64_t product = 1;
  for (int k = 0; k < rank; ++k) product *= static_cast<uint64_t>(shape[k]);
  return static_cast<int64_t>(product);
}

bool memory::is_regular(element type) const {
  auto stray = reinterpret_cast<int64_t>(data) & (alignment_of(type) - 1);
  for (int k = 0; k < rank; ++k) stray |= shape[k] > 1 ? strides[k] & (bytes_of(type) - 1) : 0;
  return stray == 0 || size() == 0;
}

layout memory::in_elements(const char* name, element type) {
  if (!is_regular(type)) refuse(name, " is not aligned to its elements");
  const int bytes = bytes_of(type);
  for (int k = 0; k < rank; ++k) strides[k] >>= trailing_zeros(bytes);
  return {name,
          data,
          static_cast<std::size_t>(bytes),
          static_cast<std::size_t>(alignment_of(type)),
          rank,
          shape,
          strides};
}

void memory::make_row_major(uint64_t element_size) {
  uint64_t stride = element_size;
  for (int k = rank - 1; k >= 0; stride *= static_cast<uint64_t>(shape[k--])) {
    strides[k] = static_cast<int64_t>(stride);
  }
}

void memory::broadcast_to(const memory& other) {
  const int added = other.rank - rank;
  if (added < 0) refuse("where has more dimensions than the array");
  for (int k = other.rank - 1; k >= 0; --k) {
    const int64_t extent = k >= added ? shape[k - added] : 1;
    if (extent != 1 && extent != other.shape[k]) {
      refuse("where could not be broadcast: it has extent ", extent, " where the array has ",
             other.shape[k]);
    }
    strides[k] = extent == 1 ? 0 : strides[k - added];
    shape[k] = other.shape[k];
  }
  rank = other.rank;
}

void request::sort_reduced_axes() {
  mask.broadcast_to(input);
  where.broadcast_to(input);
  std::sort(axes, axes + axis_count);
  for (int next = 1; next < axis_count; ++next) {
    for (int k = next; k > 0; --k) {
      const int64_t outer = axes[k - 1], inner = axes[k];
      if (std::abs(input.strides[outer]) >= std::abs(input.strides[inner])) break;
      for (memory* array : {&input, &mask, &where}) {
        std::swap(array->shape[outer], array->shape[inner]);
        std::swap(array->strides[outer], array->strides[inner]);
      }
    }
  }
}

checked_arrays::checked_arrays(request& call, element stored, bool regular,
                               std::span<const element> outputs)
    : _call(call), _outputs(outputs.size()) {
  memory& input = call.input;
  for (int k = 0; k < call.masks(); ++k) {
    memory& mask = k == 0 ? call.mask : call.where;
    mask.broadcast_to(input);
    _all[_inputs++] = mask.in_elements("where", element::boolean);
  }
  _all[_inputs++] =
      regular ? input.in_elements("the array", stored)
              : layout{"the array", nullptr, 0, 1, input.rank, input.shape, input.strides};
  for (std::size_t k = 0; k < _outputs; ++k) {
    _all[_inputs + k] = call.outputs[k].in_elements("out", outputs[k]);
  }
}

segments checked_arrays::plan_segments(int64_t* output_strides) {
  const element type = _call.offset_type;
  const layout offsets = _call.offsets.in_elements("offsets", type);
  const int64_t count = check_segments(inputs(), offsets, outputs());
  for (const layout& output : outputs()) *output_strides++ = output.strides[0];
  return {{offsets.data, offsets.strides[0], bytes_of(type), type <= element::int64},
          count,
          _call.input.shape[0]};
}

}  // namespace lanefold::detail::python
