// The compiled kernels, and the leaves that each serves. A kernel writes, for every output of a
// tile, the state that its leaf's own `lift` and `combine` would give in the tree.
#pragma once

#include <lanefold/cpu/readers.hpp>
#include <lanefold/operators.hpp>

namespace lanefold::detail::on_cpu {

// clang-format off
enum class element : uint8_t {
  int8, int16, int32, int64, uint8, uint16, uint32, uint64, boolean,
  float16, bfloat16, float32, float64, complex64, complex128,
};
// clang-format on

template <number T>
constexpr element element_of() {
  if constexpr (integer<T>) {
    const int width = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<element>(width + (signed_integer<T> ? 0 : 4));
  }
  if (same<T, bool>) return element::boolean;
  if (half_type<T>) return same<T, float16> ? element::float16 : element::bfloat16;
  if (floating<T>) return same<T, float> ? element::float32 : element::float64;
  return same<T, complex<float>> ? element::complex64 : element::complex128;
}

/// Of an integer type.
constexpr int size_of(element type) { return 1 << static_cast<int>(type) % 4; }

struct kernel_call {
  element type;
  tile& shape;
  operand values;
  states out;
  /// For a kernel of pairs. `values` has the first of each.
  operand seconds{};
};

/// Where `summary_kernel` writes what it finds beside the moments. One with no data is not wanted.
struct summary_places {
  states sum;
  states min;
  states max;
};

/// A tile's staged values, and its states where a leaf has no kernel, take at most this.
inline constexpr int stage_bytes = 32 << 10;

/// A NaN that marks a masked-out value.
template <class T>
inline constexpr auto absent = static_cast<bits_t<T>>(-1);

struct or_absent {
  static constexpr bool _total = true;
  static constexpr bool _sees_mask = true;

  template <class T>
  T operator()(const masked<T>& x) const {
    const auto bits = bit_cast<bits_t<T>>(x.value);
    // A NaN that counts, and happens to be the mark, becomes its neighbour.
    return bit_cast<T>(lesser<bits_t<T>>(bits, absent<T> - 1) | (x.keep ? 0 : absent<T>));
  }
};

/// Floating point and complex, in `sum_t`. Products take no half types.
void sum_kernel(const kernel_call& call, bool any_order);
void product_kernel(const kernel_call& call);
/// Whether short rows of a real sum, if they touch, are long enough to be fastest along them.
bool sum_kernel_takes_rows(int element_size, int64_t length);
/// Whether real sums take a tile with `cuts`.
bool sum_kernel_takes_segments();
/// Integers and bools.
void integer_sum_kernel(const kernel_call& call);
void bitwise_kernel(const kernel_call& call, word_op operation);
/// Real numbers.
void extreme_kernel(const kernel_call& call, bool greatest);
void position_kernel(const kernel_call& call, bool greatest);
/// Floating point: the least goes to `call.out`.
void bounds_kernel(const kernel_call& call, states greatest);
void moments_kernel(const kernel_call& call);
/// Float and double.
void summary_kernel(const kernel_call& call, const summary_places& also);
/// Pairs of floats or of doubles. It takes any tile that `sum_kernel` does.
void products_kernel(const kernel_call& call);
/// The same pairs. A correlation needs the squares.
void comoments_kernel(const kernel_call& call, bool with_squares);
void logsumexp_kernel(const kernel_call& call);
/// It only runs along.
void exact_kernel(const kernel_call& call);
/// How often it reads a tile of ordinary values.
template <class T>
inline constexpr int exact_passes = same<T, float> ? 1 : 2;
/// Float and double, in lines that touch. Values with the bits `absent` drop out.
void sparse_moments_kernel(const kernel_call& call);
/// Half types: writes no states, but the tile's values as floats, line after line.
void widen_kernel(const kernel_call& call);

/// What `products_kernel` serves, if `F` multiplies.
template <class T, class F>
using sum_of_products = mapped<pair<T, T>, F, sum_leaf<T, T>>;

template <class T, class A>
concept has_float_sum = number<T> && !integer_or_bool<T> && same<A, sum_t<T>>;
template <class T, class A>
concept has_integer_sum = integer_or_bool<T> && integer<A> && sizeof(A) == 8;

template <class T, class A>
  requires has_float_sum<T, A>
void call_kernel(const sum_leaf<T, A>& /*leaf*/, const kernel_call& call) {
  sum_kernel(call, false);
}
template <class T, class A>
  requires has_float_sum<T, A>
void call_kernel(const unordered<sum_leaf<T, A>>& /*leaf*/, const kernel_call& call) {
  sum_kernel(call, true);
}
template <class T, class A>
  requires has_integer_sum<T, A>
void call_kernel(const sum_leaf<T, A>& /*leaf*/, const kernel_call& call) {
  integer_sum_kernel(call);
}
template <class T>
  requires has_float_sum<T, T>
void call_kernel(const product_leaf<T, T>& /*leaf*/, const kernel_call& call) {
  product_kernel(call);
}
template <class T, word_op Operation>
void call_kernel(const bitwise_leaf<T, Operation>& /*leaf*/, const kernel_call& call) {
  bitwise_kernel(call, Operation);
}
template <class T, bool Greatest>
void call_kernel(const extreme_leaf<T, Greatest>& /*leaf*/, const kernel_call& call) {
  extreme_kernel(call, Greatest);
}
template <class T, bool Greatest>
void call_kernel(const position_leaf<T, Greatest>& /*leaf*/, const kernel_call& call) {
  position_kernel(call, Greatest);
}
template <class T>
void call_kernel(const moments_leaf<T>& /*leaf*/, const kernel_call& call) {
  moments_kernel(call);
}
template <class T>
void call_kernel(const logsumexp_leaf<T>& /*leaf*/, const kernel_call& call) {
  logsumexp_kernel(call);
}
template <class T>
void call_kernel(const exact_leaf<T>& /*leaf*/, const kernel_call& call) {
  exact_kernel(call);
}

template <class Leaf>
concept has_kernel =
    requires(const Leaf& leaf, const kernel_call& call) { call_kernel(leaf, call); };

}  // namespace lanefold::detail::on_cpu
