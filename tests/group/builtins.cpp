// Every built-in operator over a block. Fusing them keeps the kernels few: each part takes its own
// path through a wave.
#include <cmath>
#include <limits>

#include "harness.hpp"

namespace test {
namespace {

template <class T, class Op>
void expect_in_block(const Op& op, const std::vector<std::vector<T>>& inputs) {
  at_each_wave_size([&](const auto& executor) {
    for (const auto& values : inputs) expect_reference(executor, whole_block{}, values, op);
  });
}

/// Ordinary values; some of them infinite or NaN; zeros of both signs; and NaN alone.
template <class T>
std::vector<std::vector<T>> awkward_values() {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  std::vector<std::vector<T>> all(3, random_values<T>(1024));
  all[1][20] = T(-std::numeric_limits<float>::infinity());
  all[1][70] = all[1][300] = T(-nan);
  for (T& value : all[2]) value = T(static_cast<float>(value) * 0.0F);
  all.emplace_back(1024, T(nan));
  return all;
}

/// Ordinary values; all ones but for a few bits; and zeros but for one value.
template <class T>
std::vector<std::vector<T>> awkward_integers() {
  std::vector<std::vector<T>> all = {random_values<T>(1024), std::vector<T>(1024, T(-1)),
                                     std::vector<T>(1024, T{0})};
  all[1][17] = T(-3);
  all[1][900] = std::numeric_limits<T>::max();
  all[2][40] = std::numeric_limits<T>::min() + 1;
  return all;
}

TEST(builtins, float_arithmetic) {
  expect_in_block(lf::fuse(lf::sum, lf::prod, lf::sum_squares, lf::sum_as<double>, lf::exact_sum),
                  awkward_values<float>());
}

TEST(builtins, float_extremes) {
  expect_in_block(lf::fuse(lf::min, lf::max, lf::minmax, lf::max_abs, lf::argmin, lf::argmax),
                  awkward_values<float>());
}

TEST(builtins, statistics) {
  expect_in_block(lf::fuse(lf::mean, lf::variance(1), lf::stddev, lf::norm2, lf::logsumexp),
                  awkward_values<float>());
}

TEST(builtins, doubles) {
  expect_in_block(lf::fuse(lf::sum, lf::minmax, lf::norm2), awkward_values<double>());
}

TEST(builtins, exact_sum_of_doubles) {
  auto cancelling = random_values<double>(1024);
  cancelling[0] = cancelling[1] = 1e308;
  cancelling[30] = cancelling[45] = -1e308;
  expect_in_block<double>(lf::exact_sum, {random_values<double>(1024), cancelling});
}

TEST(builtins, skip_nan) {
  expect_in_block(lf::skip_nan(lf::fuse(lf::min, lf::sum, lf::argmax, lf::variance)),
                  awkward_values<float>());
}

TEST(builtins, float16) {
  expect_in_block(lf::fuse(lf::sum, lf::max, lf::argmin), awkward_values<lf::float16>());
}

TEST(builtins, bfloat16) {
  expect_in_block(lf::fuse(lf::mean, lf::min, lf::max_abs), awkward_values<lf::bfloat16>());
}

TEST(builtins, complex) {
  expect_in_block<lf::complex<float>>(lf::fuse(lf::prod, lf::mean, lf::variance, lf::sum_squares),
                                      {random_values<lf::complex<float>>(1024)});
}

TEST(builtins, int32) {
  expect_in_block(lf::fuse(lf::sum, lf::prod, lf::minmax, lf::bit_and, lf::bit_or, lf::bit_xor,
                           lf::any_order(lf::sum_as<int>)),
                  awkward_integers<std::int32_t>());
}

TEST(builtins, int8) {
  expect_in_block(lf::fuse(lf::sum, lf::min, lf::argmax, lf::any, lf::all, lf::count_nonzero),
                  awkward_integers<std::int8_t>());
}

TEST(builtins, uint64) {
  expect_in_block(lf::fuse(lf::sum, lf::max, lf::bit_and, lf::bit_xor),
                  awkward_integers<std::uint64_t>());
}

struct halve {
  LF_HOST_DEVICE float operator()(float x) const { return x / 2; }
};

TEST(builtins, map_and_then) {
  expect_in_block<float>(lf::then(lf::map(halve{}, lf::max), halve{}),
                         {random_values<float>(1024)});
}

TEST(builtins, count_the_threads_of_a_partial_wave) {
  at_each_wave_size([](const auto& executor) {
    const buffer ones(std::vector(1024, 1));
    using op = std::remove_const_t<decltype(lf::sum)>;
    const reduce_given<whole_block<>, one_value<int>, op> body{{}, {ones.data()}, {}};
    expect_in_groups(results_of<std::int64_t>(executor, awkward_sizes, body), awkward_sizes, 1024,
                     [](int /*first*/, int count) { return count; });
  });
}

}  // namespace
}  // namespace test
