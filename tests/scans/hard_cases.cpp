// Inputs on which other libraries' scans and windows go wrong, and calls that must be refused.
#include <cmath>

#include "support/calls.hpp"

namespace test {
namespace {

template <class T>
lf::view<const T> readable(const buffer<T>& values) {
  return lf::view<const T>(values.data(), {std::ssize(values)});
}
template <class T>
lf::view<T> writable(const buffer<T>& values) {
  return lf::view<T>(values.data(), {std::ssize(values)});
}

template <class T, class Executor, class Op, class... Init>
std::vector<T> scanned(const Executor& on, const std::vector<T>& values, const Op& op,
                       const Init&... init) {
  const buffer x(values);
  lf::scan(on, readable(x), op, writable(x), init...);
  return x.read();
}

template <class Executor, class Op>
std::vector<double> in_pairs(const Executor& on, const std::vector<double>& values, const Op& op) {
  const buffer x(values);
  const buffer<double> found(values.size());
  lf::reduce_windows(on, readable(x), {.size = 2}, op, writable(found));
  return found.read();
}

TEST(RunningSum, DoesNotStall) {
  on_hardware([](const auto& on) {
    EXPECT_EQ(scanned(on, std::vector(1 << 25, 1.0F), lf::sum).back(), 0x1p25F);
  });
}

TEST(RunningSum, NeverFallsAndAZeroLeavesItAsItWas) {
  on_each_executor([](const auto& on) {
    auto values = random_values<float>(30'000);
    for (float& x : values) x = std::max(x, 0.0F);
    const auto sums = scanned(on, values, lf::sum);
    for (std::size_t i = 1; i < sums.size(); ++i) {
      ASSERT_TRUE(values[i] == 0 ? sums[i] == sums[i - 1] : sums[i] >= sums[i - 1]) << i;
    }
  });
}

TEST(Scans, MeetInfinitiesAndNans) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(scanned<float>(on, {-infinity, -infinity, 1}, lf::logsumexp),
                {-infinity, -infinity, 1});
    EXPECT_BITS(scanned<float>(on, {1, 3, not_a_number, 5}, lf::max),
                {1, 3, not_a_number, not_a_number});
  });
}

TEST(Scans, TakeAnInitOnceAndConvertAndSpreadTheirParts) {
  on_each_executor([](const auto& on) {
    const buffer<std::int8_t> x{1, 9, 2};
    const buffer<float> found(6);
    const auto column = [&](int k) { return lf::view(found.data() + k, {3}, {2}); };
    lf::exclusive_scan(on, x.view(), lf::sum, column(0), 100);
    EXPECT_BITS(found.read(),
                {100, unwritten<float>(), 101, unwritten<float>(), 110, unwritten<float>()});
    lf::scan(on, x.view(), {.reverse = true}, lf::argmin, lf::outputs(column(0), column(1)));
    EXPECT_BITS(found.read(), {1, 0, 2, 2, 2, 2});
  });
}

/// Sums the values' positions, and counts those that an axis of `size` lacks.
struct sum_of_positions {
  std::int64_t size;
  int* strays;

  LF_HOST_DEVICE std::int64_t lift(float /*x*/, std::int64_t index) const {
    if (index < 0 || index >= size) lf::atomic_add(strays, 1);
    return index;
  }
  LF_HOST_DEVICE static std::int64_t combine(std::int64_t a, std::int64_t b) { return a + b; }
  LF_HOST_DEVICE static float finish(std::int64_t total) { return static_cast<float>(total); }
};

TEST(Scans, GiveAnOperatorNoPositionOutsideTheAxis) {
  on_each_executor([](const auto& on) {
    const buffer<int> strays{0};
    const buffer x(counting<float>(5));
    for (const bool reverse : {false, true}) {
      lf::scan(on, readable(x), {.reverse = reverse}, sum_of_positions{5, strays.data()},
               writable(x));
      EXPECT_EQ(x.read(reverse ? 0 : 4), 10);
    }
    EXPECT_EQ(strays.read(0), 0);
  });
}

TEST(Windows, NoValueOutlivesItsWindow) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(in_pairs(on, {1, infinity, 1, 1}, lf::sum), {1, infinity, infinity, 2});
    EXPECT_BITS(in_pairs(on, {2.06, 0.888889, 0, 0}, lf::sum).back(), 0.0);
    EXPECT_BITS(in_pairs(on, {1200, 1.3e17, 1.5e17, 1995, 1990}, lf::stddev(1)).back(),
                std::sqrt(12.5));
  });
}

TEST(Windows, MayBeLongerThanTheArray) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(in_pairs(on, {1}, lf::mean), {1.0});
    const buffer<double> x{1, 2, 4}, found(3);
    lf::reduce_windows(on, readable(x), {.size = INT64_MAX, .ahead = INT64_MAX - 1}, lf::sum,
                       writable(found));
    EXPECT_BITS(found.read(), {7, 6, 4});
  });
}

TEST(ScansAndWindows, RefuseBadInputAndWriteNothing) {
  on_each_executor([](const auto& on) {
    const buffer values(counting<double>(7));
    const buffer<double> found(6);
    const lf::view<const double> x(values.data(), {2, 3});
    const lf::view<double> to(found.data(), {2, 3});
    const auto windows = [&](lf::window_options options, const lf::view<double>& output) {
      lf::reduce_windows(on, x, options, lf::sum, output);
    };
    const auto scan = [&](std::int64_t axis, const lf::view<double>& output) {
      lf::scan(on, x, {.axis = axis}, lf::exact_sum, output);
    };
    EXPECT_REFUSED("size is 0", windows({.size = 0}, to));
    EXPECT_REFUSED("ahead is 3", windows({.size = 3, .ahead = 3}, to));
    EXPECT_REFUSED("ahead is -1", windows({.size = 3, .ahead = -1}, to));
    EXPECT_REFUSED("axis is -3, which is out of range", windows({.size = 3, .axis = -3}, to));
    EXPECT_REFUSED("output overlaps input", windows({.size = 3}, {values.data(), {2, 3}}));
    EXPECT_REFUSED("axis is 2, which is out of range", scan(2, to));
    EXPECT_REFUSED("output has shape (3, 2), and needs (2, 3)", scan(0, {found.data(), {3, 2}}));
    EXPECT_REFUSED("output overlaps input", scan(0, {values.data() + 1, {2, 3}}));
    EXPECT_REFUSED("output overlaps input", scan(0, {values.data(), {2, 3}, {1, 2}}));
    EXPECT_REFUSED("output overlaps itself", scan(0, {found.data(), {2, 3}, {0, 1}}));
    EXPECT_TRUE(is_unwritten(found));
    EXPECT_BITS(values.read(), counting<double>(7));
  });
}

}  // namespace
}  // namespace test
