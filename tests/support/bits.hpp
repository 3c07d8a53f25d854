// Comparison by bits: NaNs and the signs of zeros count, and the padding of lanefold's aggregates
// does not. A type of a test's own must have no padding.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include <lanefold/core/number.hpp>

namespace test {

template <class T>
bool equal_bits(const T& a, const T& b) {
  if constexpr (constexpr int parts = lanefold::detail::part_count<T>; parts > 0) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return (equal_bits(lanefold::get<I>(a), lanefold::get<I>(b)) && ...);
    }(std::make_integer_sequence<int, parts>{});
  } else {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the representation is the point.
    return std::memcmp(&a, &b, sizeof(T)) == 0;
  }
}

/// The bytes in hexadecimal, most significant first.
inline std::string hexadecimal(const void* object, std::size_t size) {
  std::string text = "0x";
  while (size-- > 0) {
    const unsigned byte = static_cast<const unsigned char*>(object)[size];
    text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return text;
}

template <class T>
std::string describe(const T& x) {
  if constexpr (constexpr int parts = lanefold::detail::part_count<T>; parts > 0) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      std::string text = "{";
      (text.append(describe(lanefold::get<I>(x))).append(I + 1 < parts ? ", " : "}"), ...);
      return text;
    }(std::make_integer_sequence<int, parts>{});
  } else if constexpr (std::is_arithmetic_v<T>) {
    return testing::PrintToString(+x) + " (" + hexadecimal(&x, sizeof(T)) + ")";
  } else {
    return hexadecimal(&x, sizeof(T));
  }
}

/// For `EXPECT_TRUE(same_bits(actual, expected))`. The types must be the same too.
template <class T>
[[gnu::noinline]] testing::AssertionResult same_bits(const T& actual, const T& expected) {
  if (equal_bits(actual, expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << describe(actual) << " should be " << describe(expected);
}

template <class T>
[[gnu::noinline]] testing::AssertionResult same_bits(const std::vector<T>& actual,
                                                     const std::vector<T>& expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values should be " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!equal_bits<T>(actual[i], expected[i])) {
      return same_bits<T>(actual[i], expected[i]) << " at " << i << " of " << actual.size();
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace test
