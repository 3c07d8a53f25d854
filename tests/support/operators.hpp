// Users' operators that expose a wrong order.
#pragma once

#include <cstdint>

#include <lanefold/core/traits.hpp>

namespace test {

/// The map x -> scale x + shift, modulo 2^32. The scale is odd, so no product forgets a factor.
struct affine {
  std::uint32_t scale;
  std::uint32_t shift;

  LF_INLINE static affine from_bits(std::uint64_t bits) {
    return {static_cast<std::uint32_t>(bits) | 1U, static_cast<std::uint32_t>(bits >> 32)};
  }
};

/// Associative and not commutative: `lf::fold(compose{}, affine{1, 0})`.
struct compose {
  LF_INLINE affine operator()(const affine& first, const affine& second) const {
    return {first.scale * second.scale, first.shift * second.scale + second.shift};
  }
};

/// A hash of the whole expression, over values of 1, 2, 4 or 8 bytes. It is not even associative,
/// so it changes with any value, index, order or bracket, and with an identity that is used as
/// padding.
struct fingerprint {
  template <class T>
  LF_INLINE std::uint64_t lift(const T& value, std::int64_t index) const {
    const std::uint64_t bits = __builtin_bit_cast(lanefold::detail::bits_t<T>, value);
    return combine(bits, static_cast<std::uint64_t>(index));
  }
  LF_INLINE std::uint64_t combine(std::uint64_t left, std::uint64_t right) const {
    return (left ^ left >> 29) * 0x9e3779b97f4a7c15U + (right ^ right >> 31) + 1;
  }
  LF_INLINE std::uint64_t finish(std::uint64_t state) const { return state; }
  LF_INLINE std::uint64_t identity() const { return 0x1d; }
};

}  // namespace test
