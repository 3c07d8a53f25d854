// A complex number that kernels can use, laid out as std::complex is.
#pragma once

#include <lanefold/core/traits.hpp>

namespace lanefold {
namespace detail {

/// std::complex, and the vendors' copies of it.
template <class C>
concept complex_like = requires(const C& z) {
  requires float_or_double<typename C::value_type>;
  requires sizeof(C) == 2 * sizeof(typename C::value_type);
  z.real();
  z.imag();
};

}  // namespace detail

template <class T>
struct complex {
  static_assert(detail::float_or_double<T>, "lanefold: complex holds float or double");
  using value_type = T;

  T re;
  T im;

  complex() = default;
  LF_INLINE constexpr complex(T real_part, T imaginary_part = 0)
      : re(real_part), im(imaginary_part) {}
  template <detail::complex_like C>
    requires detail::same<typename C::value_type, T>
  LF_INLINE complex(const C& other) : complex(detail::bit_cast<complex>(other)) {}
  template <detail::complex_like C>
    requires detail::same<typename C::value_type, T>
  LF_INLINE operator C() const {
    return detail::bit_cast<C>(*this);
  }

  LF_INLINE constexpr T real() const { return re; }
  LF_INLINE constexpr T imag() const { return im; }

  LF_INLINE friend constexpr bool operator==(complex a, complex b) {
    return a.re == b.re && a.im == b.im;
  }
  LF_INLINE friend constexpr complex conj(complex z) { return {z.re, -z.im}; }
  LF_INLINE friend constexpr complex operator+(complex a, complex b) {
    return {a.re + b.re, a.im + b.im};
  }
  LF_INLINE friend constexpr complex operator-(complex a, complex b) {
    return {a.re - b.re, a.im - b.im};
  }
  /// The schoolbook formula, with each of the four products rounded.
  LF_INLINE friend complex operator*(complex a, complex b) {
    using detail::rounded_product;
    return {rounded_product(a.re, b.re) - rounded_product(a.im, b.im),
            rounded_product(a.re, b.im) + rounded_product(a.im, b.re)};
  }
};

}  // namespace lanefold
