// The documented types and rules of the operators that the property tests take from the library.
#include <array>
#include <climits>
#include <cmath>
#include <complex>
#include <span>

#include "support/calls.hpp"

namespace test {
namespace {

using std::int64_t;
using complex = lf::complex<float>;
constexpr lf::cpu cpu;

template <class T, class Result, class... Ops>
constexpr bool gives(const Ops&... /*ops*/) {
  return (std::is_same_v<lf::result_t<Ops, T>, Result> && ...);
}
template <class T, class Result>
constexpr bool statistics_give =
    gives<T, Result>(lf::mean, lf::variance, lf::stddev, lf::norm2, lf::logsumexp);

static_assert(statistics_give<bool, double> && statistics_give<std::uint8_t, double> &&
              statistics_give<int64_t, double>);
static_assert(statistics_give<lf::float16, float> && statistics_give<lf::bfloat16, float>);
static_assert(statistics_give<float, float> && statistics_give<double, double>);
static_assert(gives<complex, complex>(lf::mean) &&
              gives<complex, float>(lf::variance, lf::stddev, lf::norm2));
static_assert(gives<long long, int64_t>(lf::sum) && gives<char, char>(lf::min));
static_assert(lf::operator_for<fingerprint, float> && !lf::operator_for<compose, affine>);

TEST(Operators, StatisticsOfNothing) {
  const auto op = lf::fuse(lf::mean, lf::variance, lf::stddev(1), lf::norm2, lf::logsumexp);
  const lf::tuple<float, float, float, float, float> nothing{not_a_number, not_a_number,
                                                             not_a_number, 0, -infinity};
  EXPECT_BITS(reduced<float>(cpu, {}, op), nothing);
  EXPECT_BITS(reduced<float>(cpu, {not_a_number}, lf::skip_nan(op)), nothing);
}

TEST(Operators, StatisticsOfSmallCases) {
  const auto op = lf::fuse(lf::mean, lf::variance, lf::variance(1), lf::stddev, lf::norm2);
  EXPECT_BITS(reduced<int>(cpu, {-3, 4}, op), {0.5, 12.25, 24.5, 3.5, 5});
  EXPECT_BITS(reduced<int>(cpu, {7}, op), {7, 0, double{not_a_number}, 0, 7});
  EXPECT_BITS(
      reduced<complex>(cpu, {{4, 4}, {-2, -4}}, lf::fuse(lf::mean, lf::variance, lf::stddev)),
      {{1, 0}, 25, 5});
  EXPECT_BITS(reduced<complex>(cpu, {{0x3p100F, 0}, {0, -0x4p100F}}, lf::norm2), 0x5p100F);
  EXPECT_BITS(reduced<int64_t>(cpu, {INT64_MAX, INT64_MAX}, lf::mean), 0x1p63);
}

TEST(Operators, EveryNanIsCanonical) {
  const auto op = lf::fuse(lf::mean, lf::variance, lf::stddev(1), lf::norm2, lf::logsumexp);
  const auto odd = std::bit_cast<float>(0xff812345U);
  const auto canonical = std::bit_cast<float>(0x7fc00000U);
  for (const std::vector<float>& values : {std::vector{odd}, {1, odd}, {odd, infinity}}) {
    EXPECT_BITS(reduced<float>(cpu, values, op),
                {canonical, canonical, canonical, canonical, canonical});
  }
  EXPECT_BITS(reduced<float>(cpu, {infinity}, lf::variance), canonical);
  EXPECT_BITS(reduced<float>(cpu, {}, lf::sum, odd), canonical);
}

TEST(Operators, InitConvertsToTheResult) {
  EXPECT_BITS(reduced<int>(cpu, {2, 3}, lf::sum, 1.9), int64_t{6});
  EXPECT_BITS(reduced<int>(cpu, {2, 3}, lf::prod, 1LL << 40), int64_t{6} << 40);
  EXPECT_BITS(reduced<int>(cpu, {2, 3}, lf::min, 1L), 1);
  EXPECT_BITS(reduced<int>(cpu, {2, 3}, lf::max, 1), 3);
  EXPECT_BITS(reduced<int>(cpu, {6, 3}, lf::bit_and, 1), 0);
  EXPECT_BITS(reduced<int>(cpu, {6, 3}, lf::bit_or, 8), 15);
  EXPECT_BITS(reduced<int>(cpu, {6, 3}, lf::bit_xor, 1), 4);
  EXPECT_BITS(reduced<int>(cpu, {}, lf::max, -5), -5);
  EXPECT_BITS(reduced<int>(cpu, {2, 3}, lf::sum_squares, 1), int64_t{14});
  EXPECT_BITS(reduced<float>(cpu, {not_a_number}, lf::skip_nan(lf::min), 4), 4.0F);
  EXPECT_BITS(reduced<complex>(cpu, {{1, 2}}, lf::exact_sum, complex{3, 4}), {4, 6});
}

TEST(Operators, AnInitThatCannotWinDoesNotWrap) {
  EXPECT_BITS(reduced<int>(cpu, {1, 2, 3}, lf::min, LLONG_MAX), 1);
  EXPECT_BITS(reduced<int>(cpu, {1, 2, 3}, lf::min, UINT_MAX), 1);
  EXPECT_BITS(reduced<int>(cpu, {-1}, lf::max, LLONG_MIN), -1);
  EXPECT_BITS(reduced<int>(cpu, {}, lf::min, ULLONG_MAX), INT_MAX);
  EXPECT_BITS(reduced<std::uint8_t>(cpu, {1, 2, 3}, lf::max, -1), std::uint8_t{3});
  EXPECT_BITS(reduced<std::uint64_t>(cpu, {1, 2, 3}, lf::max, -1), std::uint64_t{3});
  EXPECT_BITS(reduced<bool>(cpu, {0, 0}, lf::max, -1), false);
  EXPECT_BITS(reduced<bool>(cpu, {0, 0}, lf::max, -HUGE_VAL), false);
}

TEST(Operators, MinAndMaxSkipAnInitThatIsNan) {
  EXPECT_BITS(reduced<float>(cpu, {1, not_a_number, 3}, lf::skip_nan(lf::min), not_a_number), 1.0F);
  EXPECT_BITS(reduced<float>(cpu, {not_a_number}, lf::skip_nan(lf::min), not_a_number),
              not_a_number);
}

TEST(Operators, AnEstimateOfARootIsCorrectedToTheNearest) {
  const auto rough = [](double x) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(std::sqrt(x)) >> 29 << 29);
  };
  random source(1);
  for (int k = 0; k < 300'000; ++k) {
    const auto any = std::bit_cast<double>(source.bits() >> (k % 16 == 0 ? 1 + k / 16 % 63 : 1));
    // The root of a product of neighbours is next to a tie.
    for (const double x : {any, any * std::nextafter(any, 0), -0.0, HUGE_VAL}) {
      if (std::isnan(x)) continue;
      ASSERT_TRUE(same_bits(lf::detail::ieee::corrected_root(x, rough), std::sqrt(x)));
    }
  }
}

TEST(Operators, ACountIsRoundedOnce) {
  random source(2);
  for (int bits = 1; bits < 64; ++bits) {
    const auto any = static_cast<std::int64_t>(source.bits() >> (64 - bits));
    // A float's tie, which a double cannot tell from its neighbours past 2^53.
    const std::int64_t power = std::int64_t{1} << (bits - 1), tie = power + (power >> 24);
    for (const std::int64_t count : {any, tie - 1, tie, tie + 1}) {
      EXPECT_BITS(lf::detail::ieee::from_count<float>(count), static_cast<float>(count));
      EXPECT_BITS(lf::detail::ieee::from_count<double>(count), static_cast<double>(count));
    }
  }
}

TEST(Operators, TheAccumulatorCanBeChosen) {
  EXPECT_BITS(reduced<int>(cpu, {200, 100}, lf::sum_as<std::uint8_t>), std::uint8_t{44});
  EXPECT_BITS(reduced<int>(cpu, {INT32_MAX, 1}, lf::sum_as<int>), INT32_MIN);
  EXPECT_BITS(reduced<float>(cpu, {0x1p100F, 0x1p100F}, lf::prod_as<double>), 0x1p200);
  struct money {
    int64_t cents;
    money operator+(money other) const { return {cents + other.cents}; }
  };
  EXPECT_EQ(reduced<money>(cpu, {{1}, {2}, {4}}, lf::sum_as<money>).cents, 7);
  EXPECT_EQ(reduced<money>(cpu, {}, lf::sum_as<money>).cents, 0);
}

TEST(Operators, AComplexProductIsNotPadded) {
  EXPECT_BITS(reduced<complex>(cpu, {{infinity, 0}}, lf::prod), {infinity, 0});
}

TEST(Operators, LambdasCompose) {
  const std::array values{3, -5, 4};
  const auto larger = [](int a, int b) { return std::abs(b) > std::abs(a) ? b : a; };
  const auto twice = [](auto x) { return 2 * x; };
  EXPECT_EQ(lf::reduce(cpu, values, lf::fold(larger)), -5);
  EXPECT_EQ(lf::reduce(cpu, std::span(values).first(0), lf::fold(larger, 0)), 0);
  EXPECT_EQ(lf::reduce(cpu, values, lf::any_order(lf::fold(larger, 0))), -5);
  EXPECT_EQ(lf::reduce(cpu, values, lf::then(lf::map(twice, lf::sum), twice), 1), 10);
}

TEST(Operators, StatesMerge) {
  const auto op = lf::variance(1);
  const auto left = op.combine(op.lift(1.0, 0), op.lift(3.0, 1));
  EXPECT_EQ(op.finish(op.combine(op.combine(left, op.identity<double>()), op.lift(8.0, 2))), 13);
}

TEST(Operators, StandardComplexNumbersHaveTheSameBits) {
  const auto ours = random_values<complex>(5000);
  const auto op = lf::fuse(lf::sum, lf::variance);
  EXPECT_BITS(lf::reduce(cpu, random_values<std::complex<float>>(5000), op), reference(op, ours));
}

TEST(Outputs, FloatsSaturateIntoIntegers) {
  for (const auto& [x, converted] :
       {std::pair{1e30F, INT32_MAX}, {-infinity, INT32_MIN}, {not_a_number, 0}, {-2.9F, -2}}) {
    int found = 7;
    lf::reduce_into(cpu, lf::view(&x, 1), lf::sum, &found);
    EXPECT_EQ(found, converted);
  }
}

}  // namespace
}  // namespace test
