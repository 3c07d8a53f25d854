// One bool for each SIMD lane.
#pragma once

#include <lanefold/core/traits.hpp>

namespace lanefold {

/// `N` bools, held as bits, so that one mask serves lanes of any type.
template <int N>
class mask {
  static_assert(N >= 1 && N <= 64, "lanefold: a simd or a mask has 1 to 64 lanes");
  using uint64_t = detail::uint64_t;

  struct _lane {
    uint64_t& _bits;
    uint64_t _bit;

    LF_INLINE operator bool() const { return (_bits & _bit) != 0; }
    LF_INLINE _lane& operator=(bool value) {
      _bits = value ? _bits | _bit : _bits & ~_bit;
      return *this;
    }
    LF_INLINE _lane& operator=(const _lane& other) { return *this = static_cast<bool>(other); }
  };

 public:
  /// No lane.
  mask() = default;
  /// Every lane, or none.
  LF_INLINE constexpr explicit mask(bool value) : _bits(value ? ~uint64_t{0} >> (64 - N) : 0) {}

  /// Lane k is bit k. Bits from `N` up are dropped.
  LF_INLINE static constexpr mask from_bits(uint64_t bits) {
    mask result(true);
    result._bits &= bits;
    return result;
  }
  /// The lanes below `count`, which may have any value.
  LF_INLINE static constexpr mask first(detail::int64_t count) {
    return count >= N ? mask(true) : from_bits((uint64_t{1} << detail::at_most(count, 63)) - 1);
  }

  LF_INLINE static constexpr int size() { return N; }
  /// A lane that does not exist is false, and stays so.
  LF_INLINE constexpr bool operator[](int lane) const& { return (_bits & _bit_of(lane)) != 0; }
  LF_INLINE _lane operator[](int lane) & { return {_bits, _bit_of(lane)}; }

  LF_INLINE constexpr uint64_t bits() const { return _bits; }
  /// The number of lanes that are set.
  LF_INLINE int count() const { return detail::count_ones(_bits); }
  LF_INLINE constexpr bool any() const { return _bits != 0; }
  LF_INLINE constexpr bool all() const { return *this == mask(true); }

  LF_INLINE friend constexpr mask operator!(mask a) { return from_bits(~a._bits); }
  LF_INLINE friend constexpr mask operator&(mask a, mask b) { return from_bits(a._bits & b._bits); }
  LF_INLINE friend constexpr mask operator|(mask a, mask b) { return from_bits(a._bits | b._bits); }
  LF_INLINE friend constexpr mask operator^(mask a, mask b) { return from_bits(a._bits ^ b._bits); }
  LF_INLINE friend constexpr mask operator&&(mask a, mask b) { return a & b; }
  LF_INLINE friend constexpr mask operator||(mask a, mask b) { return a | b; }
  /// Whether all lanes agree.
  LF_INLINE friend constexpr bool operator==(mask a, mask b) { return a._bits == b._bits; }

 private:
  LF_INLINE static constexpr uint64_t _bit_of(int lane) {
    return lane >= 0 && lane < N ? uint64_t{1} << lane : 0;
  }

  uint64_t _bits = 0;
};

}  // namespace lanefold
