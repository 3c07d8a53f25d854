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

}  // namespace lanefold::detail
