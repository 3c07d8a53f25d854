// Kinds of seeded data. Each keeps some operator from saturating, so that every value counts.
#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#include "support/random.hpp"

namespace test {

enum class flavour {
  /// As `random::value`.
  ordinary,
  /// Odd integers, and magnitudes near 1: a long product stays finite and is not 0.
  near_one,
  /// -1, -0, +0 and 1, so that ties abound.
  ties,
  /// Ordinary, with a few NaNs of any payload, infinities and integer limits.
  special,
  /// One value throughout, and another at one place.
  needle,
  /// Finite values of any exponent, subnormals included.
  wide,
};
inline constexpr int flavours = 6;

using bytes = std::vector<unsigned char>;

template <class T>
stored_t<T> special_value(random& source) {
  if constexpr (lanefold::detail::floating<T>) {
    using format = lanefold::detail::format<T>;
    const std::uint64_t choices[] = {0, 1, format::infinity, format::infinity | 1 | source.bits()};
    const std::uint64_t bits = choices[source.between(0, 3)] | (source.bits() & format::sign);
    return __builtin_bit_cast(T, static_cast<typename format::bits>(bits));
  } else {
    const std::uint64_t top = std::uint64_t{1} << (8 * sizeof(T) - 1);
    const std::uint64_t choices[] = {0, ~std::uint64_t{0}, top, top - 1};
    return static_cast<stored_t<T>>(choices[source.between(0, 3)]);
  }
}

/// One of `count` values. A true bool is any non-zero byte.
template <class T>
stored_t<T> flavoured_value(random& source, flavour kind, std::int64_t count) {
  if constexpr (lanefold::detail::complex_number<T>) {
    const auto part = [&] { return flavoured_value<typename T::value_type>(source, kind, count); };
    return {part(), kind == flavour::near_one ? (part() - part()) / 64 : part()};
  } else if constexpr (!lanefold::detail::number<T>) {
    return source.value<T>();
  } else {
    using held = stored_t<T>;
    if (kind == flavour::needle || (kind == flavour::special && source.one_in(count / 3 + 1))) {
      return special_value<T>(source);
    }
    if constexpr (lanefold::detail::floating<T>) {
      using format = lanefold::detail::format<T>;
      const double sign = source.one_in(2) ? -1 : 1;
      if (kind == flavour::near_one) return static_cast<T>(sign + source.value<double>() / 1024);
      if (kind == flavour::ties)
        return static_cast<T>(source.one_in(count / 4 + 2) ? sign : sign * 0);
      if (kind != flavour::wide) return source.value<T>();
      const std::uint64_t bits = source.bits() % format::infinity | (sign < 0 ? format::sign : 0);
      return __builtin_bit_cast(T, static_cast<typename format::bits>(bits));
    } else {
      if (kind == flavour::near_one) return static_cast<held>(source.bits() | 1);
      if (kind == flavour::ties) return static_cast<held>(source.between(-1, 1));
      return kind == flavour::wide ? source.value<held>() : held{source.value<T>()};
    }
  }
}

template <class T>
bytes flavoured_bytes(std::int64_t count, flavour kind, std::uint64_t seed) {
  random source(seed);
  bytes all(count * sizeof(T));
  const auto hay = flavoured_value<T>(source, source.one_in(2) ? kind : flavour::ordinary, count);
  const std::int64_t needle = source.one_in(4) ? count - 1 : source.between(0, count);
  for (std::int64_t i = 0; i < count; ++i) {
    const bool is_hay = kind == flavour::needle && i != needle;
    const auto value = is_hay ? hay : flavoured_value<T>(source, kind, count);
    std::memcpy(&all[i * sizeof(T)], &value, sizeof(T));
  }
  return all;
}

/// Runs of kept and dropped values, from single ones to some that are longer than the mask.
inline bytes mask_bytes(std::int64_t count, flavour /*kind*/, std::uint64_t seed) {
  random source(seed);
  const std::int64_t longest = std::int64_t{1} << (source.one_in(2) ? 1 : source.between(2, 16));
  bytes mask;
  while (std::ssize(mask) < count) {
    const auto byte = static_cast<unsigned char>(source.one_in(2) ? 0 : source.between(1, 255));
    mask.insert(mask.end(), std::min(source.between(1, longest), count - std::ssize(mask)), byte);
  }
  return mask;
}

}  // namespace test
