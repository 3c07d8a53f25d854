// exact_sum is the true sum, rounded once.
#include "support/calls.hpp"
#include "support/shapes.hpp"

namespace test {
namespace {

template <class T>
class ExactSum : public testing::Test {};
using float_types = testing::Types<float, double>;
TYPED_TEST_SUITE(ExactSum, float_types, );

template <class T>
T truth(const std::vector<T>& values) {
  return expected(lf::exact_sum, sequence<T>{values.data(), std::ssize(values)});
}

/// `values`, hidden among `pairs` pairs of any magnitude that cancel.
template <class T>
std::vector<T> among_cancelling(std::vector<T> values, std::int64_t pairs, random& source) {
  for (std::int64_t k = 0; k < pairs; ++k) {
    const T x = flavoured_value<T>(source, flavour::wide, pairs);
    values.insert(values.end(), {x, -x});
  }
  for (std::int64_t k = std::ssize(values) - 1; k > 0; --k) {
    std::swap(values[k], values[source.between(0, k)]);
  }
  return values;
}

TYPED_TEST(ExactSum, EqualsBigIntegerArithmetic) {
  check_everywhere<call::whole, TypeParam>(lf::exact_sum);
}

TYPED_TEST(ExactSum, RoundsOnceAtTheEdges) {
  using T = TypeParam;
  using limits = std::numeric_limits<T>;
  const T half_ulp = limits::epsilon() / 2;
  const T least = limits::denorm_min();
  const T most = limits::max();
  const T most_half_ulp = std::ldexp(half_ulp, limits::max_exponent - 1);
  const T inf = limits::infinity();
  const std::vector<std::pair<std::vector<T>, T>> cases = {
      {{}, 0},
      {{1, half_ulp}, 1},
      {{1, half_ulp, least}, 1 + 2 * half_ulp},
      {{1, 3 * half_ulp}, 1 + 4 * half_ulp},
      {{1, 3 * half_ulp, -least}, 1 + 2 * half_ulp},
      {{-1, -half_ulp, -least}, -1 - 2 * half_ulp},
      {{1, -half_ulp / 2}, 1},
      {{1, -half_ulp / 2, -least}, 1 - half_ulp},
      {{least, least}, 2 * least},
      {{limits::min(), -least}, limits::min() - least},
      {{-T{0}, -T{0}}, 0},
      {{most, most, -most}, most},
      {{most, most_half_ulp, -least}, most},
      {{most, most_half_ulp}, inf},
      {{-most, -most}, -inf},
      {{most, most, -inf}, -inf},
      {{inf, 1, -inf}, limits::quiet_NaN()},
      {{inf, -limits::quiet_NaN()}, limits::quiet_NaN()},
  };
  on_each_executor([&](const auto& on) {
    random source(1);
    for (const auto& [values, total] : cases) {
      SCOPED_TRACE(testing::PrintToString(values));
      EXPECT_BITS(truth(values), total);
      for (const int pairs : {0, 40, 20'000}) {
        EXPECT_BITS(reduced<T>(on, among_cancelling(values, pairs, source), lf::exact_sum), total);
      }
    }
  });
}

TYPED_TEST(ExactSum, BreaksTiesAtEveryExponent) {
  using T = TypeParam;
  using limits = std::numeric_limits<T>;
  on_each_executor([](const auto& on) {
    random source(2);
    for (int exponent = limits::min_exponent; exponent < limits::max_exponent - 4; ++exponent) {
      const T x = std::ldexp(source.value<T>(), exponent);
      const T nudge = static_cast<T>(source.between(-1, 1)) * limits::denorm_min();
      const std::vector<T> values{x, (std::nextafter(x, limits::infinity()) - x) / 2, nudge};
      ASSERT_TRUE(same_bits(reduced<T>(on, among_cancelling(values, 3, source), lf::exact_sum),
                            truth(values)))
          << exponent;
    }
  });
}

TYPED_TEST(ExactSum, SpansAnyNumberOfBinades) {
  using T = TypeParam;
  on_each_executor([](const auto& on) {
    random source(3);
    const int limit = std::numeric_limits<T>::max_exponent - 20;
    for (int span = 1; span < 2 * limit; span += 1 + span / 4) {
      const std::int64_t low = source.between(-limit - 40, limit - span);
      std::vector<T> values(9000);
      for (T& x : values)
        x = std::ldexp(source.value<T>(), static_cast<int>(low + source.between(0, span)));
      // With the rounded sum taken away, what is left is made of the lowest bits.
      for (int round = 0; round < 3; ++round) {
        const T total = truth(values);
        ASSERT_TRUE(same_bits(reduced<T>(on, values, lf::exact_sum), total)) << span;
        values.push_back(-total);
      }
    }
  });
}

/// Value 0 is `first`, and the others run through `cycle`.
template <class T>
struct cycling {
  T first;
  T cycle[4];
  LF_INLINE T operator()(std::int64_t i) const { return i == 0 ? first : cycle[(i - 1) & 3]; }
};

/// Full significands of one sign fill an accumulator fastest. The first value cancels all but the
/// low bits, where a late carry or flush shows.
template <class T, class Executor>
void check_carries(const Executor& on, std::int64_t laps, int exponents) {
  random source(4);
  for (int k = 0; k < exponents; ++k) {
    const T full = (k % 2 == 0 ? 1 : -1) * (2 - std::numeric_limits<T>::epsilon());
    const auto exponent = static_cast<int>(k + source.between(-1, 1) * 52);
    cycling<T> values{0, {}};
    big_sum exact;
    for (int place = 0; place < 4; ++place) {
      values.cycle[place] = std::ldexp(full, place == 3 ? exponent - 1 - k % 15 : exponent);
      exact.add(values.cycle[place], laps);
    }
    values.first = -exact.rounded<T>();
    exact.add(values.first);
    ASSERT_TRUE(same_bits(lf::reduce(on, lf::generate(4 * laps + 1, values), lf::exact_sum),
                          exact.rounded<T>()))
        << k;
  }
}

TYPED_TEST(ExactSum, CarriesAndFlushesInTime) {
  on_each_executor([](const auto& on) { check_carries<TypeParam>(on, 30'001, 32); });
}

template <class T>
class HugeExactSum : public testing::Test {};
TYPED_TEST_SUITE(HugeExactSum, float_types, );

// Over 2^14 values for each thread of the GPU, real or simulated.
TYPED_TEST(HugeExactSum, CarriesAndFlushesInTime) {
#if defined(LF_HAS_GPU)
  on_each_executor([](const auto& gpu) { check_carries<TypeParam>(gpu, (1LL << 32) + 1, 32); });
#else
  check_carries<TypeParam>(lf::cpu{}, (1 << 23) + 1, 2);
  check_carries<TypeParam>(lf::sim{.processors = 1}, (1 << 23) + 1, 2);
#endif
}

TEST(ExactSumOf, TheClassicCases) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<double>(on, {1e308, 1e308, -1e308}, lf::exact_sum), 1e308);
    EXPECT_BITS(reduced<double>(on, {1, 0x1p-53, 0x1p-200}, lf::exact_sum), 1 + 0x1p-52);
  });
}

TEST(ExactSumOf, AnInitIsOneMoreValue) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(reduced<float>(on, {0x1p100F, 1}, lf::exact_sum, -0x1p100), 1.0F);
  });
}

// Their bins would fill a block's shared memory to the last byte.
TEST(ExactSumOf, ThreePartsOfAFuse) {
  on_each_executor([](const auto& on) {
    const auto thrice = lf::fuse(lf::exact_sum, lf::exact_sum, lf::exact_sum);
    const auto [a, b, c] = reduced<float>(on, {0x1p100F, 1, -0x1p100F}, thrice);
    for (const float each : {a, b, c}) EXPECT_BITS(each, 1.0F);
  });
}

TEST(ExactSumOf, Bfloats) { check_everywhere<call::whole, lf::bfloat16>(lf::exact_sum); }
TEST(ExactSumOf, ComplexValues) {
  check_everywhere<call::whole, lf::complex<double>>(lf::exact_sum);
}
TEST(ExactSumOf, MaskedValuesInAFuse) {
  check_everywhere<call::whole, float, input::masked>(fusing(lf::exact_sum, lf::argmin));
}

}  // namespace
}  // namespace test
