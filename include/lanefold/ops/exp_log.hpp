// The exponential and the logarithm that `logsumexp` needs. They are made of correctly rounded
// operations alone, so every processor gives the same bits; and have no branch, so loops vectorise.
#pragma once

#include <lanefold/core/number.hpp>

namespace lanefold::detail {

/// ln 2 in two parts. The high one is so short that its product with any exponent is exact.
template <class T>
inline constexpr T ln2_high = same<T, float> ? T(0x1.62e4p-1) : T(0x1.62e42feep-1);
template <class T>
inline constexpr T ln2_low = same<T, float> ? T(0x1.7f7d1cp-20) : T(0x1.a39ef35793c76p-33);

/// e^x is taken as 2^k e^r, where x = k ln 2 + r.
template <class T>
struct exp_terms {
  /// Just above the logarithm of the least normal number.
  static constexpr T least = same<T, float> ? T(-87.33) : T(-708.39);
  static constexpr T log2_e = T(0x1.71547652b82fep0);
  /// Adding it leaves the nearest integer in the low bits.
  static constexpr T shifter = same<T, float> ? T(0x1.8p23) : T(0x1.8p52);

  /// The polynomial with constant term 1 that is nearest to e^r for |r| <= ln 2 / 2. Its relative
  /// error is 9.2e-8 for float, and 3.4e-18 for double.
  static constexpr int degree = same<T, float> ? 5 : 11;
  LF_INLINE static constexpr T coefficient(int power) {
    constexpr float for_float[] = {
        1, 0x1.fffff6p-1F, 0x1.fffdc2p-2F, 0x1.555a7p-3F, 0x1.573b4cp-5F, 0x1.0fa772p-7F};
    constexpr double for_double[] = {1,
                                     1,
                                     0x1.000000000000bp-1,
                                     0x1.55555555554b2p-3,
                                     0x1.55555555500e2p-5,
                                     0x1.111111112fc27p-7,
                                     0x1.6c16c18582c35p-10,
                                     0x1.a01a0110f6c28p-13,
                                     0x1.a01996ec7dc58p-16,
                                     0x1.71df49c29151ep-19,
                                     0x1.28b00168822a2p-22,
                                     0x1.ad593214f3001p-26};
    return static_cast<T>(same<T, float> ? for_float[power] : for_double[power]);
  }
};

/// 2 atanh(s) = 2 s + s^3 (2/3 + 2/5 s^2 + ...). This is the bracket as a polynomial in s^2, long
/// enough for |s| <= 3 - sqrt(8).
template <class T>
struct atanh_terms {
  static constexpr int degree = same<T, float> ? 3 : 9;
  LF_INLINE static constexpr T coefficient(int power) {
    return T(2) / static_cast<T>(2 * power + 3);
  }
};

/// The polynomial of `Terms` at `x`, by Horner's rule.
template <class Terms, int Power = 0, class T>
LF_INLINE T polynomial(T x) {
  constexpr T coefficient = Terms::coefficient(Power);
  if constexpr (Power == Terms::degree) {
    return coefficient;
  } else {
    return ieee::add(ieee::rounded_product(polynomial<Terms, Power + 1>(x), x), coefficient);
  }
}

/// e^x for x <= 0. It gives 0 for NaN, and where the result would be subnormal, which is slow.
template <class T>
LF_INLINE T exp_of_negative(T x) {
  using namespace ieee;
  using terms = exp_terms<T>;
  const T shifted = add(rounded_product(x, terms::log2_e), terms::shifter);
  const T k = subtract(shifted, terms::shifter);
  const T r = subtract(subtract(x, multiply(k, ln2_high<T>)), rounded_product(k, ln2_low<T>));
  const bits_t<T> scaled = bit_cast<bits_t<T>>(polynomial<terms>(r)) +
                           (bit_cast<bits_t<T>>(shifted) << format<T>::fraction_bits);
  return bit_cast<T>(scaled & (less(terms::least, x) ? ~bits_t<T>{0} : 0));
}

/// log(x 2^exponent) + `lost`, for a positive normal x and a small `lost`.
template <class T>
LF_INLINE T log_of_normal(T x, int exponent, T lost) {
  using namespace ieee;
  using bits = bits_t<T>;
  constexpr int shift = format<T>::fraction_bits;
  constexpr bits one = bit_cast<bits>(T{1});
  // x = 2^k (1 + f), where 1 + f is between the square roots of 1/2 and 2.
  const bits biased_k =
      (bit_cast<bits>(x) + one - bit_cast<bits>(T(0x1.6a09e667f3bcdp-1))) >> shift;
  const T f = subtract(bit_cast<T>(bit_cast<bits>(x) + one - (biased_k << shift)), T{1});
  // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
  const T s = divide(f, add(T{2}, f));
  const T square = rounded_product(s, s);
  const T tail = rounded_product(square, polynomial<atanh_terms<T>>(square));
  const T of_fraction = subtract(f, rounded_product(s, subtract(f, tail)));
  const auto k = static_cast<T>(static_cast<int>(biased_k) - int{one >> shift} + exponent);
  const T small = add(lost, rounded_product(k, ln2_low<T>));
  return add(multiply(k, ln2_high<T>), add(of_fraction, small));
}

/// log(1 + x) for a finite x >= 0, however small.
template <class T>
LF_INLINE T log_of_one_plus(T x) {
  using namespace ieee;
  const T sum = add(T{1}, x);
  // The last argument is what rounding the sum took from its logarithm.
  return log_of_normal(sum, 0, divide(subtract(x, subtract(sum, T{1})), sum));
}

/// log(x) for x > 0, and NaN for any other x.
template <class T>
LF_INLINE T log_of_positive(T x) {
  using namespace ieee;
  const bool is_tiny = less(x, T(0x1p-64));
  const T found = log_of_normal(multiply(x, is_tiny ? T(0x1p64) : T{1}), is_tiny ? -64 : 0, T{0});
  return less(T{0}, x) ? (less(x, highest<T>()) ? found : x) : quiet_nan<T>();
}

}  // namespace lanefold::detail
