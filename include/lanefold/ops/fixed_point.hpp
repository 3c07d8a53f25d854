// A fixed-point number wide enough for any sum of 2^63 floats or doubles: `exact_sum`'s state.
#pragma once

#include <lanefold/core/number.hpp>

namespace lanefold::detail {

/// The value is the sum of limbs[k] 2^(52 k), in units of the least subnormal `T`. Limbs are signed
/// and carries are lazy: after `carry()` each is below 2^53, which leaves room for 1,000 `add`s.
template <class T>
struct fixed_point {
  using limb = int64_t;
  static constexpr int digit_bits = 52;
  static constexpr limb digit_mask = (limb{1} << digit_bits) - 1;
  static constexpr int additions_between_carries = 1000;
  // Loops over the limbs unroll seven at a time: a float's stay in a GPU's registers, and a
  // double's, which would take them all, stay in memory.
  static constexpr int size = sizeof(T) == 4 ? 7 : 42;

  limb limbs[size];
  /// The floating-point sum of the infinities and NaNs, or 0.
  T special;

  /// `integer` 2^position as the amounts to add to limbs `index` and `index + 1`.
  struct digits {
    int index;
    limb low;
    limb high;
  };
  /// `integer` is at most 2^53 in magnitude, or has fewer additions after it in proportion.
  LF_INLINE static digits split(limb integer, int position) {
    const auto index = static_cast<int>(static_cast<unsigned>(position) / digit_bits);
    const int shift = position - index * digit_bits;
    return {index, static_cast<limb>(static_cast<uint64_t>(integer) << shift) & digit_mask,
            integer >> (digit_bits - shift)};
  }
  LF_INLINE static bool is_special(T x) { return _exponent(x) == _format::special_exponent; }
  /// The digits of `x`. Those of an infinity or a NaN are in range and mean nothing.
  LF_INLINE static digits split(T x) {
    const auto bits = bit_cast<typename _format::bits>(x);
    const int exponent = _exponent(x);
    const limb significand = static_cast<limb>(bits & _format::fraction) |
                             (exponent != 0 ? limb{1} << _format::fraction_bits : 0);
    return split((bits & _format::sign) != 0 ? -significand : significand,
                 greater(exponent - 1, 0));
  }

  LF_INLINE void add(const digits& amounts) {
    if constexpr (size <= 8) {  // A constant index keeps the limbs in registers.
      LF_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) {
        limbs[k] += k == amounts.index ? amounts.low : (k == amounts.index + 1 ? amounts.high : 0);
      }
    } else {
      limbs[amounts.index] += amounts.low;
      limbs[amounts.index + 1] += amounts.high;
    }
  }
  LF_INLINE void add(T x) {
    // Once `special` is not 0 the limbs no longer matter.
    special = ieee::add(special, is_special(x) ? x : T{0});
    add(split(x));
  }

  /// Leaves every limb but the last in [0, 2^52).
  template <int Count = size, class LimbAt>
  LF_INLINE static void carry(const LimbAt& limb_at) {
    limb carried = 0;
    LF_DETAIL_UNROLL_7
    for (int k = 0; k < Count; ++k) {
      const limb total = limb_at(k) + carried;
      carried = total >> digit_bits;
      limb_at(k) = k + 1 < Count ? total & digit_mask : total;
    }
  }
  LF_INLINE void carry() {
    carry([this](int k) -> limb& { return limbs[k]; });
  }

  /// The nearest `T`, ties to even. Zero is +0. With `to_odd` it is cut off, and its last bit set
  /// if anything was lost: rounding that again to a narrower type gives what one rounding would.
  LF_INLINE T rounded(bool to_odd = false) const {
    if (is_special(special)) return canonical_nan(special);
#if !defined(LF_DETAIL_DEVICE_PASS)
    // A few values fill a few limbs. On a GPU, an index that varies would take them out of
    // registers.
    constexpr int few = sizeof(T) == 4 ? 2 : 4;
    int first = 0;
    while (first < size - few && limbs[first] == 0) ++first;
    limb above = 0;
    for (int k = first + few; k < size; ++k) above |= limbs[k];
    if (above == 0) return _rounded<few>(first, to_odd);
#endif
    return _rounded<size>(0, to_odd);
  }

 private:
  using _format = format<T>;

  /// Only `Count` limbs, from number `first` on, may be other than zero.
  template <int Count>
  LF_INLINE T _rounded(int first, bool to_odd) const {
    limb magnitude[Count];
    const auto limb_at = [&](int k) -> limb& { return magnitude[k]; };
    LF_DETAIL_UNROLL  // An index that varies would keep the caller's state in a GPU's memory.
    for (int k = 0; k < Count; ++k) magnitude[k] = limbs[first + k];
    carry<Count>(limb_at);
    const bool negative = magnitude[Count - 1] < 0;
    if (Count < size || negative) {  // A few limbs cost less than a branch on the sign.
      const limb sign = negative ? -1 : 0;
      LF_DETAIL_UNROLL_7
      for (int k = 0; k < Count; ++k) magnitude[k] = (magnitude[k] ^ sign) - sign;
      carry<Count>(limb_at);
    }
    // The top non-zero limb, the two below it, and whether anything is set under those.
    int top = 0;
    uint64_t high = 0, middle = 0, low = 0, sticky = 0;
    uint64_t previous = 0, before = 0, under = 0;
    LF_DETAIL_UNROLL_7
    for (int k = 0; k < Count; ++k) {
      const auto digit = static_cast<uint64_t>(magnitude[k]);
      if (digit != 0)
        top = first + k, high = digit, middle = previous, low = before, sticky = under;
      under |= before, before = previous, previous = digit;
    }
    if (high == 0) return 0;
    // The leading 64 bits, with the last set if anything was cut off.
    const int width = 64 - leading_zeros(high);
    const uint64_t rest = middle << 12 | low >> 40;
    const uint64_t leading = high << (64 - width) | rest >> width |
                             ((rest << (64 - width) | low << 24 | sticky) != 0 ? 1 : 0);
    const int length = top * digit_bits + width;
    const int kept = lesser(length, _format::fraction_bits + 1);
    const uint64_t significand = leading >> (64 - kept);
    const uint64_t lost = leading << kept;
    const uint64_t odd = significand & 1;
    const uint64_t rounds_up = (to_odd ? lost != 0 && odd == 0 : (lost | odd) > uint64_t{1} << 63);
    // The significand's leading one, and a carry out of it, add to the exponent field.
    const auto exponent = static_cast<uint64_t>(length - kept);
    const uint64_t bits = lesser<uint64_t>(
        (exponent << _format::fraction_bits) + significand + rounds_up, _format::infinity);
    return bit_cast<T>(static_cast<typename _format::bits>(bits | (negative ? _format::sign : 0)));
  }

  LF_INLINE static int _exponent(T x) {
    ieee::hide(x);
    const auto bits = bit_cast<typename _format::bits>(x);
    return static_cast<int>(bits >> _format::fraction_bits) & _format::special_exponent;
  }
};

}  // namespace lanefold::detail
