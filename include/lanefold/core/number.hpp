// The built-in element types as one family: their kinds, limits and conversions.
#pragma once

#include <lanefold/core/aggregates.hpp>
#include <lanefold/core/complex.hpp>
#include <lanefold/core/half.hpp>

namespace lanefold::detail {

template <class T>
concept half_type = one_of<T, float16, bfloat16>;
template <class T>
concept floating = float_or_double<T> || half_type<T>;
template <class T>
concept real_number = integer_or_bool<T> || floating<T>;
template <class T>
concept complex_number = one_of<T, complex<float>, complex<double>>;
template <class T>
concept number = real_number<T> || complex_number<T>;

template <class T>
struct native
    : conditional<vendor_float16<T>, float16, conditional_t<vendor_bfloat16<T>, bfloat16, T>> {};
template <complex_like T>
struct native<T> : type_tag<complex<typename T::value_type>> {};
template <vendor_complex T>
  requires(!complex_like<T>)
struct native<T> : type_tag<complex<conditional_t<sizeof(T) == 8, float, double>>> {};
/// Our type with the bits of a vendor's half or complex type; any other type is itself.
template <class T>
using native_t = typename native<T>::type;

template <class T>
struct real_part : type_tag<T> {};
template <class T>
struct real_part<complex<T>> : type_tag<T> {};
template <class T>
using real_t = typename real_part<T>::type;

/// The layout of a floating-point type.
template <floating T>
struct format {
  using bits = bits_t<T>;
  static constexpr int fraction_bits =
      same<T, double> ? 52 : (same<T, float> ? 23 : (same<T, float16> ? 10 : 7));
  static constexpr bits sign = bits{1} << (8 * sizeof(T) - 1);
  static constexpr bits fraction = (bits{1} << fraction_bits) - 1;
  static constexpr bits infinity = sign - 1 - fraction;
  static constexpr bits nan = infinity | bits{1} << (fraction_bits - 1);
  /// The exponent field of infinities and NaNs.
  static constexpr int special_exponent = infinity >> fraction_bits;
};

/// The infinity or NaN that has these bits.
template <floating T>
LF_INLINE T not_finite(bits_t<T> bits) {
  auto x = bit_cast<T>(bits);
  ieee::hide(x);
  return x;
}

template <floating T>
LF_INLINE T quiet_nan() {
  return not_finite<T>(format<T>::nan);
}

/// +inf, or the greatest integer.
template <real_number T>
LF_INLINE T highest() {
  if constexpr (floating<T>) {
    return not_finite<T>(format<T>::infinity);
  } else {
    return static_cast<T>(static_cast<bits_t<T>>(~uint64_t{0}) >> (signed_integer<T> ? 1 : 0));
  }
}

/// -inf, or the least integer.
template <real_number T>
LF_INLINE T lowest() {
  if constexpr (floating<T>) {
    return not_finite<T>(format<T>::infinity | format<T>::sign);
  } else if constexpr (signed_integer<T>) {
    return static_cast<T>(~highest<T>());
  } else {
    return T{0};
  }
}

template <class T>
LF_INLINE bool is_nan(const T& x) {
  if constexpr (complex_number<T>) {
    return is_nan(x.re) || is_nan(x.im);
  } else if constexpr (half_type<T>) {
    return (x.bits & 0x7fff) > format<T>::infinity;
  } else if constexpr (floating<T>) {
    return ieee::is_nan(x);
  } else {
    return false;
  }
}

/// `x`, with any NaN replaced by the canonical one: processors disagree on a NaN's sign and
/// payload.
template <class T>
LF_INLINE T canonical_nan(const T& x) {
  if constexpr (complex_number<T>) {
    return {canonical_nan(x.re), canonical_nan(x.im)};
  } else if constexpr (floating<T>) {
    return is_nan(x) ? quiet_nan<T>() : x;
  } else if constexpr (!same<T, native_t<T>>) {
    return detail::bit_cast<T>(canonical_nan(detail::bit_cast<native_t<T>>(x)));
  } else if constexpr (part_count<T> > 0) {
    T parts = x;
    for_each_index<part_count<T>>(
        [&]<int I>(constant<I>) { get<I>(parts) = canonical_nan(get<I>(x)); });
    return parts;
  } else {
    return x;
  }
}

/// `x`, with the canonical NaN, and +0 for either zero.
template <class T>
LF_INLINE T canonical_sum(const T& x) {
  if constexpr (half_type<T>) {
    return canonical_sum<float>(x);
  } else if constexpr (floating<T> || complex_number<T>) {
    return canonical_nan(ieee::add(x, T(0)));
  } else {
    return x;
  }
}

/// A cast that every processor agrees on: from floating point to an integer it saturates and takes
/// NaN to 0. It goes part by part through tuples.
LF_DETAIL_CALLS_USER_CODE
template <class To, class From>
LF_INLINE To convert(const From& x) {
  if constexpr (same<To, From>) {
    return x;
  } else if constexpr ((vendor_complex<From> || vendor_complex<To>) &&
                       requires { static_cast<To>(x); }) {
    return static_cast<To>(x);  // The type may be in use as a vector, with conversions of its own.
  } else if constexpr (!same<From, native_t<From>>) {
    return detail::convert<To>(detail::bit_cast<native_t<From>>(x));
  } else if constexpr (!same<To, native_t<To>>) {
    return detail::bit_cast<To>(detail::convert<native_t<To>>(x));
  } else if constexpr (half_type<From>) {
    return detail::convert<To>(static_cast<float>(x));
  } else if constexpr (complex_number<To> && complex_number<From>) {
    return {convert<real_t<To>>(x.re), convert<real_t<To>>(x.im)};
  } else if constexpr (complex_number<To> && real_number<From>) {
    return {convert<real_t<To>>(x), 0};
  } else if constexpr (float_or_double<To> && float_or_double<From>) {
    return ieee::cast<To>(x);
  } else if constexpr (same<To, bool> && float_or_double<From>) {
    return !ieee::equal(x, From{0});
  } else if constexpr (integer<To> && float_or_double<From>) {
    if (ieee::less_equal(static_cast<From>(highest<To>()), x)) return highest<To>();
    if (ieee::less_equal(x, static_cast<From>(lowest<To>()))) return lowest<To>();
    return is_nan(x) ? To{0} : static_cast<To>(x);
  } else if constexpr (part_count<To> > 0 && part_count<To> == part_count<From>) {
    auto result = blank<To>();
    for_each_index<part_count<To>>([&]<int I>(constant<I>) {
      get<I>(result) = detail::convert<plain_t<decltype(get<I>(result))>>(get<I>(x));
    });
    return result;
  } else {
    static_assert(
        requires { static_cast<To>(x); },
        "lanefold: a value, init or result does not convert to the type that must hold it");
    return static_cast<To>(x);
  }
}

/// `convert` as a function object.
template <class To>
struct convert_to {
  static constexpr bool _total = true;
  template <class From>
  LF_INLINE To operator()(const From& x) const {
    return detail::convert<To>(x);
  }
};

}  // namespace lanefold::detail
