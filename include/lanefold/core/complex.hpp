// A complex number that kernels can use, laid out as std::complex is.
#pragma once

#include <lanefold/port/ieee.hpp>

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

/// cuFloatComplex, cuDoubleComplex and HIP's two. They are other names for float2 and double2,
/// which a file without the vendor's header may define itself, so they are known by its functions.
template <class C>
concept vendor_complex = requires(const C& z) {
  z.y;
  requires requires { requires same<decltype(cuConjf(z)), C>; } ||
               requires { requires same<decltype(cuConj(z)), C>; } ||
               requires { requires same<decltype(hipConjf(z)), C>; } ||
               requires { requires same<decltype(hipConj(z)), C>; };
};

/// Another library's complex number with parts `T`.
template <class C, class T>
concept foreign_complex = (complex_like<C> || vendor_complex<C>) && sizeof(C) == 2 * sizeof(T);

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
  template <detail::foreign_complex<T> C>
  LF_INLINE complex(const C& other) : complex(detail::bit_cast<complex>(other)) {}
  template <detail::foreign_complex<T> C>
  LF_INLINE operator C() const {
    return detail::bit_cast<C>(*this);
  }

  LF_INLINE constexpr T real() const { return re; }
  LF_INLINE constexpr T imag() const { return im; }

  LF_INLINE friend constexpr bool operator==(complex a, complex b) {
    return detail::ieee::equal(a.re, b.re) && detail::ieee::equal(a.im, b.im);
  }
  LF_INLINE friend constexpr complex conj(complex z) { return {z.re, detail::ieee::negate(z.im)}; }
  LF_INLINE friend constexpr complex operator+(complex a, complex b) {
    return {detail::ieee::add(a.re, b.re), detail::ieee::add(a.im, b.im)};
  }
  LF_INLINE friend constexpr complex operator-(complex a, complex b) {
    return {detail::ieee::subtract(a.re, b.re), detail::ieee::subtract(a.im, b.im)};
  }
  /// The schoolbook formula, with each of the four products rounded.
  LF_INLINE friend complex operator*(complex a, complex b) {
    using namespace detail::ieee;
    return {subtract(rounded_product(a.re, b.re), rounded_product(a.im, b.im)),
            add(rounded_product(a.re, b.im), rounded_product(a.im, b.re))};
  }
};

}  // namespace lanefold
