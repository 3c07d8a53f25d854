// Operators over two inputs: weights, covariance and exact products.
#include "support/calls.hpp"
#include "support/shapes.hpp"

namespace test {
namespace {

/// A negative weight would make nearly every variance NaN.
struct with_positive_weight {
  template <class T>
  LF_HOST_DEVICE lf::pair<T, T> operator()(const lf::pair<T, T>& x) const {
    return {x.first, x.second < 0 ? -x.second : x.second};
  }
};

TEST(Pairs, WeightedMeanAlongAxes) {
  check_everywhere<call::axes, float, input::zipped>(lf::weighted(lf::mean));
}
TEST(Pairs, WeightedSpreadAndLogsumexp) {
  check_everywhere<call::whole, float, input::zipped>(
      lf::map(with_positive_weight{}, lf::weighted(lf::fuse(lf::stddev(1), lf::logsumexp))));
}
TEST(Pairs, CovarianceOfSegments) {
  check_everywhere<call::segments, double, input::zipped>(lf::covariance(1));
}
TEST(Pairs, Correlation) { check_everywhere<call::whole, float, input::zipped>(lf::correlation); }

TEST(Pairs, WholeWeightsRepeatValues) {
  const std::vector<double> x{1, 2, 4, 1e300};
  const std::vector<int> w{2, 1, 5, 0};
  const std::vector<double> repeated{1, 1, 2, 4, 4, 4, 4, 4};
  const auto op = lf::fuse(lf::sum, lf::exact_mean, lf::variance(1), lf::logsumexp);
  const auto [total, mean, spread, soft] = lf::reduce(lf::cpu{}, lf::zip(x, w), lf::weighted(op));
  const auto plain = lf::reduce(lf::cpu{}, repeated, op);
  EXPECT_EQ(total, 24);
  EXPECT_EQ(mean, 3);
  EXPECT_DOUBLE_EQ(spread, lf::get<2>(plain));
  EXPECT_DOUBLE_EQ(soft, lf::get<3>(plain));
}

TEST(Pairs, AValueThatDropsOutTakesItsWeight) {
  const auto op = lf::skip_nan(lf::weighted(lf::fuse(lf::mean, lf::variance)));
  on_each_executor([&](const auto& on) {
    const auto of = [&](const buffer<float>& weights) {
      const buffer<float> x{1, not_a_number, 5, 99};
      const buffer<bool> keep{1, 1, 1, 0};
      return lf::reduce(on, lf::where(keep.view(), lf::zip(x.view(), weights.view())), op);
    };
    using results = lf::tuple<float, float>;
    EXPECT_BITS(of({3, 7, 1, 7}), results{2, 3});
    EXPECT_BITS(of({0, 7, 0, 7}), results{not_a_number, not_a_number});
    EXPECT_BITS(of({3, 7, -1, 7}), results{-1, not_a_number});
  });
}

TEST(Pairs, WeightsMayBeSubnormalOrHuge) {
  on_each_executor([](const auto& on) {
    for (const float unit : {0x1p-140F, 0x1p125F}) {
      const buffer<float> x{0, 1}, weights{3 * unit, unit};
      EXPECT_EQ(lf::reduce(on, lf::zip(x.view(), weights.view()), lf::weighted(lf::variance)),
                0.1875F);
    }
  });
}

TEST(Pairs, CovarianceHoldsBesideALargeCommonPart) {
  // These spreads are multiples of 2^-20, so adding 10^8 to them is exact.
  random source(3);
  std::vector<double> x(10'001), y(x.size());
  long double sum_x = 0, sum_y = 0, sum_xy = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double dx = std::ldexp(source.between(-(1 << 20), 1 << 20), -20);
    const double dy = dx + std::ldexp(source.between(-(1 << 20), 1 << 20), -20);
    sum_x += dx, sum_y += dy, sum_xy += dx * dy;
    x[i] = 1e8 + dx, y[i] = dy - 1e8;
  }
  const auto size = static_cast<long double>(x.size());
  const auto truth = static_cast<double>((sum_xy - sum_x * sum_y / size) / size);
  on_each_executor([&](const auto& on) {
    const buffer a(x), b(y);
    EXPECT_NEAR(lf::reduce(on, lf::zip(a.view(), b.view()), lf::covariance), truth, 1e-14);
    EXPECT_BITS(lf::reduce(on, lf::zip(a.view(), a.view()), lf::covariance(1)),
                reference(lf::variance(1), x));
  });
}

TEST(Pairs, CorrelationIsExactAtItsEnds) {
  const auto x = random_values<float>(1001);
  std::vector<float> scaled = x;
  for (float& each : scaled) each *= -0x1p40F;
  const auto with = [&](const std::vector<float>& y) {
    return lf::reduce(lf::cpu{}, lf::zip(x, y), lf::correlation);
  };
  EXPECT_EQ(with(x), 1);
  EXPECT_EQ(with(scaled), -1);
  EXPECT_BITS(with(std::vector(x.size(), 3.0F)), not_a_number);
}

TEST(Pairs, AnExactDotRoundsOnlyItsProducts) {
  const std::vector<float> x{1e30F, 1 + 0x1p-12F, -1e30F}, y{1, 1 + 0x1p-12F, 1};
  EXPECT_EQ(lf::reduce(lf::cpu{}, lf::zip(x, y), lf::exact_dot), 1 + 0x1p-11F);
}

}  // namespace
}  // namespace test
