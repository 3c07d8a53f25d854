// Every built-in operator over every element type that it takes, on lf::cpu.
#pragma once

#include "released/bits.hpp"
#include "support/shapes.hpp"

namespace test {

template <class T, input Input = input::plain, class... Ops>
void check_each(const Ops&... ops) {
  (check<call::whole, T, Input>(lf::cpu{}, ops), ...);
}

template <class T>
void check_arithmetic() {
  check_each<T>(lf::sum, lf::prod, lf::sum_squares, lf::exact_sum);
  check_each<T, input::zipped>(lf::dot);
}

template <class T>
void check_statistics() {
  check_each<T>(lf::mean, lf::variance, lf::stddev(1), lf::norm2);
  if constexpr (!model::complex<T>) check_each<T>(lf::logsumexp, lf::sum_as<double>);
}

template <class T>
void check_comparisons() {
  check_each<T>(lf::any, lf::all, lf::count_nonzero);
  if constexpr (!model::complex<T>) {
    check_each<T>(lf::min, lf::max, lf::minmax, lf::max_abs, lf::argmin, lf::argmax);
  }
  if constexpr (std::integral<T>) check_each<T>(lf::bit_and, lf::bit_or, lf::bit_xor);
}

/// One operator of each family, since the paths below go family by family.
template <class T>
auto families() {
  if constexpr (model::complex<T>) {
    return fusing(lf::sum, lf::prod, lf::variance);
  } else if constexpr (std::integral<T>) {
    return fusing(lf::sum, lf::min, lf::argmax, lf::bit_xor);
  } else {
    return fusing(lf::sum, lf::max, lf::argmin, lf::variance, lf::exact_sum);
  }
}

template <class T>
void check_masks() {
  check_each<T, input::masked>(families<T>());
  if constexpr (!std::integral<T>) check_each<T>(skipping(lf::mean));
  if constexpr (lf::detail::floating<T>) check_each<T>(skipping(lf::max));
}

template <class T>
void check_shapes() {
  check<call::axes, T>(lf::cpu{}, families<T>());
  check<call::segments, T>(lf::cpu{}, families<T>());
}

}  // namespace test

// clang-format off
#if defined(__clang_analyzer__)
// Every type has the same text to lint, and each would take as long again.
#define TEST_ELEMENT_TYPE(suite, type) TEST_EVERY_OPERATOR(suite, float)
#else
#define TEST_ELEMENT_TYPE(suite, type) TEST_EVERY_OPERATOR(suite, type)
#endif
#define TEST_EVERY_OPERATOR(suite, type)                        \
  TEST(suite, Arithmetic) { test::check_arithmetic<type>(); }   \
  TEST(suite, Statistics) { test::check_statistics<type>(); }   \
  TEST(suite, Comparisons) { test::check_comparisons<type>(); } \
  TEST(suite, Masks) { test::check_masks<type>(); }             \
  TEST(suite, AxesAndSegments) { test::check_shapes<type>(); }  \
  TEST(suite, ReleasedBits) { released::operators_over<type>(#suite).check(); }
// clang-format on
