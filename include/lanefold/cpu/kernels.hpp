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

/// Makes a masked-out value a NaN, for `sparse_moments_kernel`. A NaN that counts becomes infinite,
/// which gives the same moments.
struct or_absent {
  static constexpr bool _total = true;
  static constexpr bool _sees_mask = true;

  template <class T>
  T operator()(const masked<T>& x) const {
    const auto bits = is_nan(x.value) ? format<T>::infinity : bit_cast<bits_t<T>>(x.value);
    return bit_cast<T>(bits | (x.keep ? 0 : ~bits_t<T>{0}));
  }
};

/// Floating point and complex, in `sum_t`. Products take no half types.
void sum_kernel(const kernel_call& call, bool any_order);
void product_kernel(const kernel_call& call);
/// Whether short rows of a real sum, if they touch, are long enough to be fastest along them.
bool sum_kernel_takes_rows(int element_size, int64_t length);
/// Whether real sums take a tile with `cuts`.
bool sum_kernel_takes_segments();
/// Whether the kernels of extremes, positions, moments, logsumexp and exact sums do, for floating
/// point.
bool kernels_take_segments();
/// Reads no values.
void count_kernel(const tile& shape, int64_t* counts);
/// Integers and bools.
void integer_sum_kernel(const kernel_call& call);
void bitwise_kernel(const kernel_call& call, word_op operation);
/// Real numbers.
void extreme_kernel(const kernel_call& call, bool greatest);
void position_kernel(const kernel_call& call, bool greatest);
/// What those two do with short segments.
void segment_extremes_kernel(const kernel_call& call, bool greatest, bool with_positions);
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
/// What it does with segments, and with short rows if they suit. Returns whether they did.
bool short_exact_kernel(const kernel_call& call);
/// How often `exact_kernel` reads a tile of ordinary values.
template <class T>
inline constexpr int exact_passes = same<T, float> ? 1 : 2;
/// Float and double. NaNs drop out.
void sparse_moments_kernel(const kernel_call& call);
void nan_mean_kernel(const kernel_call& call);
/// Real floating point: the sums of `norm2`.
void norm_kernel(const kernel_call& call);
/// Half types: writes no states, but the tile's values as floats, line after line.
void widen_kernel(const kernel_call& call);

/// What `products_kernel` serves, if `F` multiplies.
template <class T, class F>
using sum_of_products = mapped<pair<T, T>, F, sum_leaf<T, T>>;

// The trees that have a kernel as a whole: see `tree_of`.
template <class T>
using sum_of_wide_squares = mapped<T, square_as_double, sum_leaf<double, double>>;
template <int Class>
using sum_of_class = mapped<double, square_in_class<Class>, sum_leaf<double, double>>;
using sums_of_classes = fused<double, sum_of_class<-1>, sum_of_class<0>, sum_of_class<1>>;
template <class T>
using mean_of_numbers =
    mapped<T, mask_nan,
           fused<masked<T>, mapped<masked<T>, or_neutral<sum_leaf<T, T>>, sum_leaf<T, T>>,
                 mapped<masked<T>, is_kept, sum_leaf<bool, sum_t<bool>>>>>;
template <class T>
using moments_of_numbers = mapped<T, mask_nan, sparse<moments_leaf<T>>>;

/// A reducer less the nodes on top that only finish, so that `var` and `std` share their code.
template <class R>
struct tree_of : type_tag<R> {};
template <class Inner, class F, class Init>
struct tree_of<finished<Inner, F, Init>> : tree_of<Inner> {};
template <class T, class F, class Inner>
struct tree_of<mapped<T, F, Inner>> : type_tag<mapped<T, F, typename tree_of<Inner>::type>> {};

template <floating T>
void call_tree_kernel(type_tag<sum_of_wide_squares<T>> /*tree*/, const kernel_call& call) {
  norm_kernel(call);
}
inline void call_tree_kernel(type_tag<sums_of_classes> /*tree*/, const kernel_call& call) {
  norm_kernel(call);
}
template <float_or_double T>
void call_tree_kernel(type_tag<mean_of_numbers<T>> /*tree*/, const kernel_call& call) {
  nan_mean_kernel(call);
}
template <float_or_double T>
void call_tree_kernel(type_tag<moments_of_numbers<T>> /*tree*/, const kernel_call& call) {
  sparse_moments_kernel(call);
}

template <class R>
concept has_tree_kernel =
    requires(const kernel_call& call) { call_tree_kernel(tree_of<R>{}, call); };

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
