// Other libraries' containers and ranges as inputs and outputs, and who owns them.
#include <Eigen/Core>
#include <array>
#include <deque>
#include <ranges>
#include <span>
#include <valarray>

#if __has_include(<cuComplex.h>)
#include <cuComplex.h>
#endif

#include "support/calls.hpp"

#if __has_include(<cuComplex.h>)
// A program that has this takes double2 for a vector.
inline double2 operator*(double2 a, double2 b) { return {a.x * b.x, a.y * b.y}; }
#endif

namespace test {
namespace {

TEST(Ranges, OfEigenAreReadAndWrittenWhereTheyLie) {
  const auto values = random_values<double>(3L * 1001);
  Eigen::MatrixXd matrix = Eigen::Map<const Eigen::MatrixXd>(values.data(), 3, 1001);
  const Eigen::VectorXd all = matrix.reshaped();
  EXPECT_BITS(lf::reduce(lf::cpu{}, all, lf::sum), reference(lf::sum, values));
  EXPECT_BITS(lf::reduce(lf::cpu{}, matrix.row(1), lf::sum),
              reference(lf::sum, 1001, [&](std::int64_t i) { return matrix(1, i); }));
  lf::reduce_segments(lf::cpu{}, std::valarray(1.0, 9), Eigen::Vector3i(0, 2, 9), lf::sum,
                      matrix.row(2).head(2));
  EXPECT_EQ(matrix.row(2).head(2), Eigen::RowVector2d(2, 7));
}

TEST(Ranges, WithRandomAccessHaveTheBitsOfTheirCopy) {
  const auto values = random_values<double>(10'001);
  const double total = reference(lf::sum, values);
  const auto negated = values | std::views::transform([](double x) { return -x; });
  EXPECT_BITS(lf::reduce(lf::cpu{}, negated, lf::sum), -total);
  EXPECT_BITS(lf::reduce(lf::cpu{}, std::valarray(values.data(), values.size()), lf::sum), total);
  const std::deque<double> chunked(values.begin(), values.end());
  EXPECT_BITS(lf::reduce(lf::cpu{}, lf::where(std::vector(values.size(), true), chunked), lf::sum),
              total);
}

TEST(Ranges, ThatAreTemporariesBelongToTheirZipOrWhere) {
  const auto make = [](double x) { return std::vector(1000, x); };
  const auto pairs = lf::zip(make(2), make(3));
  const auto nested = lf::where(std::array<int, 1000>{1, 1}, lf::zip(make(4), make(5)));
  // These take over any memory that has been freed.
  const std::vector others(9, make(7));
  EXPECT_EQ(lf::reduce(lf::cpu{}, pairs, lf::dot), 6000);
  EXPECT_EQ(lf::reduce(lf::cpu{}, nested, lf::dot), 40);
}

TEST(Ranges, ThatHaveANameAreNotCopied) {
  std::vector<double> values(3, 1);
  const auto pairs = lf::zip(values, std::span(values));
  static_assert(std::is_trivially_copyable_v<decltype(pairs)>);
  values[0] = 2;
  EXPECT_EQ(lf::reduce(lf::cpu{}, pairs, lf::dot), 6);
}

TEST(Ranges, OfCudasComplexNumbers) {
#if __has_include(<cuComplex.h>)
  const std::vector<cuFloatComplex> floats{{1, 2}, {3, 4}};
  cuDoubleComplex product{};
  lf::reduce_into(lf::cpu{}, floats, lf::prod, &product, floats[0]);
  EXPECT_BITS(lf::complex<double>(product), {-25, 0});
  const std::vector<cuDoubleComplex> doubles{{1, 2}, {3, 4}};
  EXPECT_BITS(lf::reduce(lf::cpu{}, doubles, lf::sum), {4, 6});
  EXPECT_BITS(lf::reduce(lf::cpu{}, doubles, lf::prod, double2{1, 1}), double2{3, 8});
#else
  GTEST_SKIP() << "there is no CUDA toolkit";
#endif
}

}  // namespace
}  // namespace test
