// Element types as run-time values.
#pragma once

#include <tuple>

#include <lanefold/cpu/kernels.hpp>

namespace lanefold::detail::python {

using on_cpu::element;
using on_cpu::element_of;

using element_types =
    std::tuple<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, bool,
               float16, bfloat16, float, double, complex<float>, complex<double>>;
inline constexpr int element_count = std::tuple_size_v<element_types>;
/// The type of the element whose number is `I`.
template <int I>
using element_type = std::tuple_element_t<I, element_types>;

/// `function(type_tag<T>{})`, for the `T` that `type` stands for.
template <class F, int I = 0>
constexpr auto with_type(element type, const F& function) {
  if constexpr (I + 1 < element_count) {
    if (type != element_of<element_type<I>>()) return with_type<F, I + 1>(type, function);
  }
  return function(type_tag<element_type<I>>{});
}

constexpr int bytes_of(element type) {
  return with_type(type, []<class T>(type_tag<T>) { return int{sizeof(T)}; });
}
constexpr int alignment_of(element type) {
  return with_type(type, []<class T>(type_tag<T>) { return int{alignof(T)}; });
}

/// The most arrays of values that a call reads.
inline constexpr int max_inputs = 4;
/// The bytes of the widest element.
inline constexpr int max_element_bytes = 16;

}  // namespace lanefold::detail::python
