// Seeded data. It is made with integer arithmetic, so every compiler and processor makes the same.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include <lanefold/core/number.hpp>

#include "support/buffer.hpp"

namespace test {

/// Output number `index` of the SplitMix64 generator.
LF_INLINE std::uint64_t scramble(std::uint64_t index) {
  std::uint64_t z = (index + 1) * 0x9e3779b97f4a7c15U;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
  z = (z ^ z >> 27) * 0x94d049bb133111ebU;
  return z ^ z >> 31;
}

class random {
 public:
  explicit random(std::uint64_t seed) : _index(scramble(seed)) {}

  std::uint64_t bits() { return scramble(_index++); }
  /// In [low, high].
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(std::int64_t count) { return between(1, count) == 1; }

  /// An integer is any of its type. A floating-point value has either sign, a full significand and
  /// a magnitude in [2^-4, 2^4), so that each order of a sum rounds differently. A type of a test's
  /// own has a static `from_bits(uint64_t)`.
  template <class T>
  T value() {
    if constexpr (lanefold::detail::complex_like<T>) {
      return T{value<typename T::value_type>(), value<typename T::value_type>()};
    } else if constexpr (std::is_same_v<T, bool>) {
      return one_in(2);
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(bits());
    } else if constexpr (lanefold::detail::floating<T>) {
      const std::uint64_t word = (bits() & 0x807fffffffffffffU) + (std::uint64_t{1023 - 4} << 52);
      return static_cast<T>(__builtin_bit_cast(double, word));
    } else {
      return T::from_bits(bits());
    }
  }

 private:
  std::uint64_t _index;
};

template <class T>
std::vector<stored_t<T>> random_values(std::int64_t count, std::uint64_t seed = 1) {
  random source(seed);
  std::vector<stored_t<T>> values;
  values.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) values.push_back(source.value<T>());
  return values;
}

}  // namespace test
