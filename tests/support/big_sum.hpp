// The oracle for `exact_sum`: schoolbook big integers, sharing nothing with the library's method.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace test {

class big_sum {
 public:
  /// Adds `x`, `times` over.
  void add(double x, std::uint64_t times = 1) {
    if (!std::isfinite(x)) {
      _special += x;
      return;
    }
    int exponent = 0;
    const auto integer =
        static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(x), &exponent), 53));
    for (int position = exponent - 53 + point; times != 0; times /= 2, ++position) {
      if (times % 2 == 0) continue;
      natural& total = x < 0 ? _negative : _positive;
      _add(total, integer & 0xffffffffU, position);
      _add(total, integer >> 32, position + 32);
    }
  }

  /// The nearest float or double, ties to even.
  template <class T>
  T rounded() const {
    using limits = std::numeric_limits<T>;
    if (std::isnan(_special)) return limits::quiet_NaN();
    if (_special != 0) return static_cast<T>(_special);
    const bool negative = std::lexicographical_compare(_positive.rbegin(), _positive.rend(),
                                                       _negative.rbegin(), _negative.rend());
    const natural total = negative ? _minus(_negative, _positive) : _minus(_positive, _negative);
    const auto bit = [&](int k) { return (total[k / 32] >> k % 32 & 1U) != 0; };
    int top = 32 * static_cast<int>(total.size()) - 1;
    while (top >= 0 && !bit(top)) top -= total[top / 32] == 0 ? 32 : 1;
    if (top < 0) return 0;
    const int last = std::max(top + 1, limits::min_exponent + point) - limits::digits;
    std::uint64_t kept = 0;
    for (int k = top; k >= last; --k) kept = 2 * kept + (bit(k) ? 1 : 0);
    bool beyond_half = false;
    for (int k = last - 2; k >= 0 && !beyond_half; --k) beyond_half = bit(k);
    if (bit(last - 1) && (beyond_half || kept % 2 == 1)) ++kept;
    const T magnitude = std::ldexp(static_cast<T>(kept), last - point);
    return negative ? -magnitude : magnitude;
  }

 private:
  /// Digits of 32 bits, least first. Bit `point` stands for 1.
  using natural = std::array<std::uint32_t, 72>;
  static constexpr int point = 1152;

  static void _add(natural& total, std::uint64_t digit, int position) {
    std::uint64_t carry = digit << position % 32;
    for (int k = position / 32; carry != 0; ++k, carry >>= 32) {
      carry += total.at(k);
      total[k] = static_cast<std::uint32_t>(carry);
    }
  }
  static natural _minus(natural larger, const natural& smaller) {
    std::int64_t borrow = 0;
    for (std::size_t k = 0; k < larger.size(); ++k, borrow >>= 32) {
      borrow += std::int64_t{larger[k]} - smaller[k];
      larger[k] = static_cast<std::uint32_t>(borrow);
    }
    return larger;
  }

  natural _positive{};
  natural _negative{};
  double _special = 0;
};

}  // namespace test
