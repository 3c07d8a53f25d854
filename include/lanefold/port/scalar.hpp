// Scalar operations that some processors have an instruction for. Each has a portable form that
// gives the same value and has no branch, so that loops over it vectorise.
#pragma once

#include <lanefold/port/compiler.hpp>

namespace lanefold::detail {

LF_INLINE int leading_zeros(uint64_t x) {
#if defined(__CUDA_ARCH__)
  return __clzll(static_cast<long long>(x));
#else
  return x == 0 ? 64 : __builtin_clzll(x);
#endif
}

/// The index of the lowest set bit of a non-zero `x`.
LF_INLINE int trailing_zeros(uint64_t x) {
#if defined(__CUDA_ARCH__)
  return __ffsll(static_cast<long long>(x)) - 1;
#else
  return __builtin_ctzll(x);
#endif
}

LF_INLINE int count_ones(uint64_t x) {
#if defined(__CUDA_ARCH__)
  return __popcll(x);
#else
  return __builtin_popcountll(x);
#endif
}

/// The low word of `high`:`low` shifted right by `bits`, which is below 32.
LF_INLINE uint32_t funnel_shift(uint32_t low, uint32_t high, int bits) {
#if defined(__CUDA_ARCH__)
  return __funnelshift_r(low, high, bits);
#else
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> bits);
#endif
}

/// The upper half of the 128-bit product.
LF_INLINE uint64_t multiply_high(uint64_t a, uint64_t b) {
#if defined(__CUDA_ARCH__)
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>((static_cast<__uint128_t>(a) * b) >> 64);
#endif
}

/// The lesser value: NaN wins, and -0 is below +0.
template <class Bits, class T>
LF_INLINE T portable_minimum(T a, T b) {
  // The two differ only for zeros of both signs or a NaN, and OR keeps the minus or the NaN.
  const T first = a < b ? a : b;
  const T second = b < a ? b : a;
  return bit_cast<T>(bit_cast<Bits>(first) | bit_cast<Bits>(second));
}

LF_INLINE double minimum(double a, double b) { return portable_minimum<uint64_t>(a, b); }
LF_INLINE double maximum(double a, double b) { return -minimum(-a, -b); }

LF_INLINE float minimum(float a, float b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return portable_minimum<uint32_t>(a, b);
#endif
}

LF_INLINE float maximum(float a, float b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return -minimum(-a, -b);
#endif
}

LF_INLINE float float_from_half_bits(uint16_t half) {
#if defined(__CUDA_ARCH__)
  float wide = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half));
  return wide;
#elif defined(__HIP_DEVICE_COMPILE__)
  return static_cast<float>(bit_cast<_Float16>(half));
#else
  // A subnormal is read as 2^-14 too large, and that is taken off again, exactly.
  const uint32_t shifted = (half & 0x7fffU) << 13;
  const uint32_t subnormal = shifted < 0x00800000U ? ~0U : 0U;
  const uint32_t special = shifted >= 0x0f800000U ? ~0U : 0U;
  const uint32_t biased = shifted + (112U << 23) + (subnormal & 1U << 23) + (special & 112U << 23);
  const float magnitude = bit_cast<float>(biased) - bit_cast<float>(subnormal & 113U << 23);
  return bit_cast<float>((bit_cast<uint32_t>(magnitude) & 0x7fffffffU) | (half & 0x8000U) << 16);
#endif
}

template <class T>
LF_INLINE T square_root(T x) {
#if defined(__CUDA_ARCH__)
  return sqrt(x);
#else
  // Rounding a double's root to float is correct, and AMD's own float root is not.
  return static_cast<T>(__builtin_sqrt(x));
#endif
}

template <class T>
LF_INLINE T logarithm(T x) {
#if defined(LF_DETAIL_DEVICE_PASS)
  return log(x);
#else
  return static_cast<T>(__builtin_log(x));
#endif
}

/// `a * b`, rounded before any later addition. A zero may come out with either sign.
template <class T>
LF_INLINE T rounded_product(T a, T b) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(T) == 4) return __fmul_rn(a, b);
  if constexpr (sizeof(T) == 8) return __dmul_rn(a, b);
#else
  // Compilers fuse a product into the sum that uses it. Here that sum adds zero, so fused or not
  // gives the same value. LLVM can take the zero out of x - (0 - y), so it is also told outright.
#if defined(__clang__)
#pragma clang fp contract(off)
#endif
  return a * b + T(0);
#endif
}

/// A host takes e^x as 2^k e^r, where x = k ln 2 + r.
template <class T>
struct exp_terms {
  static constexpr bool single = sizeof(T) == 4;
  static constexpr T least = single ? -86 : -707;
  static constexpr T log2_e = T(0x1.71547652b82fep0);
  /// Adding it leaves the nearest integer in the low bits.
  static constexpr T shifter = single ? T(0x1.8p23) : T(0x1.8p52);
  static constexpr T ln2_high = single ? T(0x1.62e4p-1) : T(0x1.62e42feep-1);
  static constexpr T ln2_low = single ? T(0x1.7f7d1cp-20) : T(0x1.a39ef35793c76p-33);
  static constexpr int degree = single ? 7 : 13;

  template <int Power>
  LF_INLINE static constexpr double factorial() {
    if constexpr (Power == 0) {
      return 1;
    } else {
      return Power * factorial<Power - 1>();
    }
  }
  template <int Power = 0>
  LF_INLINE static T series(T r) {
    constexpr T coefficient = T(1 / factorial<Power>());
    if constexpr (Power == degree) {
      return coefficient;
    } else {
      return rounded_product(series<Power + 1>(r), r) + coefficient;
    }
  }
};

/// e^x for x <= 0. Results near or below the least normal number may come out as 0.
template <class T>
LF_INLINE T exp_of_negative(T x) {
#if defined(LF_DETAIL_DEVICE_PASS)
  return exp(x);
#else
  // The C library's exp would keep the caller's loop from vectorising.
  using terms = exp_terms<T>;
  const T shifted = rounded_product(x, terms::log2_e) + terms::shifter;
  const T k = shifted - terms::shifter;
  const T r = (x - rounded_product(k, terms::ln2_high)) - rounded_product(k, terms::ln2_low);
  const T series = terms::series(r);
  if constexpr (terms::single) {
    const uint32_t scaled = bit_cast<uint32_t>(series) + (bit_cast<uint32_t>(shifted) << 23);
    return bit_cast<T>(scaled & (x > terms::least ? ~0U : 0U));
  } else {
    const uint64_t scaled = bit_cast<uint64_t>(series) + (bit_cast<uint64_t>(shifted) << 52);
    return bit_cast<T>(scaled & (x > terms::least ? ~uint64_t{0} : 0U));
  }
#endif
}

}  // namespace lanefold::detail
