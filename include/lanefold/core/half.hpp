// The two 16-bit floating-point types. They are for storage: arithmetic on them is float's.
#pragma once

#include <lanefold/port/ieee.hpp>

namespace lanefold {
namespace detail {

/// The bits of the float nearest to `x` whose last bit is set if anything was lost. Rounding that
/// again to a narrower type gives what one rounding would.
template <class T>
LF_INLINE uint32_t round_to_odd_float(T x) {
  if constexpr (same<T, float>) {
    return bit_cast<uint32_t>(x);
  } else if constexpr (integer<T> && sizeof(T) == 8) {
    // A double would round it. Where it might, the low 12 bits count only as "something was lost".
    const T low = x & 0xfff;
    const bool large = (signed_integer<T> ? x ^ x >> 63 : x) >> 52 != 0;
    return round_to_odd_float(static_cast<double>(large && low != 0 ? x - low + 0x800 : x));
  } else {
    const auto wide = static_cast<double>(x);
    const auto narrow = ieee::cast<float>(wide);
    const auto bits = bit_cast<uint32_t>(narrow);
    const auto rounded = ieee::cast<double>(narrow);
    const bool fell = ieee::less(rounded, wide), rose = ieee::less(wide, rounded);
    if (!fell && !rose) return bits;
    const bool grew = ieee::less(wide, 0.0) ? fell : rose;
    return (bits - (grew ? 1 : 0)) | 1;
  }
}

// A namespace of its own, or a user's call with a half would also find every function in `detail`.
namespace halves {

/// IEEE binary16 has 10 fraction bits, and bfloat16 has 7.
template <int FractionBits>
struct half {
  uint16_t bits;

  half() = default;
  /// Rounds once, to nearest, ties to even.
  template <class T>
    requires integer_or_bool<T> || float_or_double<T>
  LF_INLINE half(T x) : bits(_round(round_to_odd_float(x))) {}

  LF_INLINE operator float() const {
    if constexpr (FractionBits == 10) {
      return float_from_half_bits(bits);
    } else {
      return bit_cast<float>(static_cast<uint32_t>(bits) << 16);
    }
  }

 private:
  LF_INLINE static uint16_t _round(uint32_t single) {
    constexpr int dropped = 23 - FractionBits;
    constexpr uint32_t infinity = 0x7fffU >> FractionBits << FractionBits;
    uint32_t magnitude = single & 0x7fffffffU;
    if (magnitude > 0x7f800000U) return infinity | 1U << (FractionBits - 1);
    int shift = dropped;
    if constexpr (FractionBits == 10) {
      const auto exponent = static_cast<int>(magnitude >> 23);
      if (exponent > 112) {
        magnitude -= 112U << 23;
      } else {
        magnitude = (magnitude & 0x7fffffU) | 0x800000U;
        shift = lesser(dropped + 113 - exponent, 25);
      }
    }
    magnitude = (magnitude + (1U << (shift - 1)) - 1 + (magnitude >> shift & 1)) >> shift;
    return static_cast<uint16_t>(lesser(magnitude, infinity) | (single >> 16 & 0x8000U));
  }
};

}  // namespace halves
}  // namespace detail

using float16 = detail::halves::half<10>;
using bfloat16 = detail::halves::half<7>;

}  // namespace lanefold
