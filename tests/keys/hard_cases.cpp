// Inputs on which other libraries' reductions by key go wrong, and calls that must be refused.
#include <algorithm>

#include "support/calls.hpp"

namespace test {
namespace {

template <class T>
lf::view<T> of_any_rank(const buffer<std::remove_const_t<T>>& values) {
  return lf::view<T>(values.data(), {values.size()});
}

template <class Result = float, class T, class Key, class Executor, class Op, class... Init>
std::vector<Result> by_key(const Executor& on, const std::vector<T>& values,
                           const std::vector<Key>& keys, std::int64_t count, const Op& op,
                           const Init&... init) {
  const buffer x(values);
  const buffer<Result> found(count);
  lf::reduce_by_key(on, of_any_rank<const T>(x), buffer(keys).view(), op,
                    of_any_rank<Result>(found), init...);
  return found.read();
}

using floats = std::vector<float>;
using ints = std::vector<int>;

TEST(Keys, MeansDoNotStall) {
  on_hardware([](const auto& on) {
    EXPECT_BITS(by_key(on, floats(1 << 25, 1), ints(1 << 25, 0), 1, lf::mean), {1});
    EXPECT_BITS(by_key(on, floats(256, 3), std::vector<std::int8_t>(256, 0), 1, lf::mean), {3});
    EXPECT_BITS(by_key(on, std::vector(1000, lf::bfloat16(1.0F)), ints(1000, 0), 1, lf::sum),
                {1000});
  });
}

TEST(Keys, VarianceDoesNotCancel) {
  on_hardware([](const auto& on) {
    std::vector<double> exact;
    floats values;
    for (const float noise : random_values<float>(20'000)) {
      exact.push_back(values.emplace_back(300 + noise / 10));
    }
    const double expected = reference(lf::variance, exact);
    EXPECT_NEAR(by_key(on, values, ints(20'000, 1), 2, lf::variance)[1], expected, 1e-5 * expected);
  });
}

TEST(Keys, StartFromNoZeroAndBorrowNothingFromNeighbours) {
  on_each_executor([](const auto& on) {
    EXPECT_BITS(by_key(on, floats{infinity, 10}, ints{0, 0}, 1, lf::sum), {infinity});
    EXPECT_BITS(by_key(on, floats{1, 1e-10F}, ints{0, 1}, 2, lf::sum), {1, 1e-10F});
  });
  on_hardware([](const auto& on) {
    EXPECT_BITS(by_key(on, floats{-0.1F, -0.2F, -0.3F}, ints{0, 1, 0}, 2, lf::max), {-0.1F, -0.2F});
  });
}

TEST(Keys, ShuffledRowsHaveTheSameExactSums) {
  on_each_executor([](const auto& on) {
    floats values = random_values<float>(3000);
    ints keys;
    for (std::size_t i = 0; i < values.size(); ++i)
      keys.push_back(static_cast<int>(scramble(i) % 9));
    const floats before = by_key(on, values, keys, 9, lf::exact_sum);
    for (std::size_t i = 1; i < values.size(); ++i) {
      const std::size_t other = scramble(~i) % i;
      std::swap(values[i], values[other]);
      std::swap(keys[i], keys[other]);
    }
    EXPECT_BITS(by_key(on, values, keys, 9, lf::exact_sum), before);
  });
}

TEST(Keys, AreOfAnyIntegerTypeAndStride) {
  on_each_executor([](const auto& on) {
    const floats values{1, 2, 4, 8};
    floats expected(300);
    expected[0] = 2, expected[127] = 9;
    const auto check = [&]<class Key>(Key third) {
      EXPECT_BITS(by_key(on, values, std::vector<Key>{127, 0, third, 127}, 300, lf::sum), expected);
    };
    check(std::int8_t{-1}), check(std::int16_t{-300}), check(INT64_MIN), check(-(1L << 32) + 5);
    expected[255] = 4;
    check(std::uint8_t{255}), check(std::uint16_t{255}), check(255U), check(255UL);

    const buffer<int> keys{1, 9, 0, 9, 1, 9, 1};
    const buffer<float> x(values), found(2);
    lf::reduce_by_key(on, of_any_rank<const float>(x), lf::view(keys.data() + 6, {4}, {-2}),
                      lf::sum, of_any_rank<float>(found));
    EXPECT_BITS(found.read(), {4, 11});
  });
}

struct triple {
  std::int16_t parts[3];
};
struct middle_part {
  LF_HOST_DEVICE int operator()(const triple& x) const { return x.parts[1]; }
};
struct square {
  LF_HOST_DEVICE int operator()(std::int64_t i) const { return static_cast<int>(i * i); }
};

TEST(Keys, TakeStructsGeneratorsWeightsAndAnInit) {
  on_each_executor([](const auto& on) {
    const std::vector<triple> structs{{{1, 2, 3}}, {{4, 5, 6}}, {{7, 8, 9}}};
    EXPECT_BITS(by_key<int>(on, structs, ints{1, 0, 1}, 3, lf::map(middle_part{}, lf::max), 3),
                {5, 8, 3});

    const buffer<int> keys{1, 0, 1, 0}, sums(2);
    lf::reduce_by_key(on, lf::generate(4, square{}), keys.view(), lf::sum, sums.view(), 100);
    EXPECT_BITS(sums.read(), {110, 104});

    const buffer<float> x{1, 2, 3, 4}, weights{3, 1, 1, 3}, means(2);
    lf::reduce_by_key(on, lf::zip(x.view(), weights.view()), keys.view(), lf::weighted(lf::mean),
                      means.view());
    EXPECT_BITS(means.read(), {3.5, 1.5});
  });
}

TEST(Keys, BadCallsAreRefusedWithNothingWritten) {
  on_each_executor([](const auto& on) {
    const buffer<float> x{1, 2, 3, 4, 5, 6}, found(6);
    const buffer<int> keys{0, 1, 0};
    const lf::view<const float> rows(x.data(), {3, 2});
    const auto into = [&](const auto& with, std::int64_t axis, const extents& shape) {
      lf::reduce_by_key(on, rows, with, {.axis = axis}, lf::sum,
                        lf::view<float>(found.data(), shape));
    };
    EXPECT_REFUSED("keys has length 3, and axis 1 of input has 2", into(keys.view(), 1, {3, 2}));
    EXPECT_REFUSED("axis is 2", into(keys.view(), 2, {2, 2}));
    EXPECT_REFUSED("needs (2, 2)", into(keys.view(), 0, {2, 3}));
    EXPECT_REFUSED("needs the input's 2 dimensions", into(keys.view(), 0, {4}));
    EXPECT_REFUSED("must have one dimension", into(lf::view(keys.data(), {3, 1}), 0, {2, 2}));
    const lf::key_index index(on, keys.view(), 2);
    EXPECT_REFUSED("the key_index has length 3", into(index, 1, {3, 2}));
    EXPECT_REFUSED("needs (2, 2)", into(index, 0, {3, 2}));
    EXPECT_REFUSED("count of keys is -1", lf::key_index(on, keys.view(), -1));
    EXPECT_REFUSED("count of keys is 4294967296", lf::key_index(on, keys.view(), 1L << 32));
    EXPECT_THROW(lf::key_index(on, lf::view(keys.data(), {1L << 50}, {0}), 2), std::bad_alloc);
    EXPECT_TRUE(is_unwritten(found));
  });
}

#if defined(LF_HAS_GPU)
TEST(Keys, AnIndexOfAGpuIsRefusedOnTheCpu) {
  on_each_executor([](const auto& on) {
    const lf::key_index index(on, buffer<int>{0, 1}.view(), 2);
    floats x{1, 2}, found(2);
    EXPECT_REFUSED("the key_index is in a GPU's memory",
                   lf::reduce_by_key(lf::cpu{}, x, index, lf::sum, found));
  });
}
#else
TEST(Keys, OnePastTheEndIsRefusedWithNothingWritten) {
  on_each_executor([](const auto& on) {
    const buffer<float> x{1, 2, 3, 4}, found(4);
    for (const std::int64_t width : {1, 2}) {
      const buffer<std::uint64_t> keys{0, width == 1 ? 2 : ~0UL, 0, 0};
      EXPECT_REFUSED(
          width == 1 ? "keys[1] is 2, past the end of the 2 results" : "is 18446744073709551615",
          lf::reduce_by_key(on, lf::view<const float>(x.data(), {4 / width, width}),
                            keys.view(0, 4 / width), lf::sum, lf::view(found.data(), {2L, width})));
      EXPECT_REFUSED("past the end", lf::key_index(on, keys.view(), 2));
    }
    EXPECT_REFUSED("keys[0] is 0", by_key(on, floats{1}, ints{0}, 0, lf::sum));
    EXPECT_TRUE(is_unwritten(found));
  });
}
#endif

template <class Body>
void without_checks(const Body& body) {
#if defined(LF_HAS_GPU)
  on_each_executor(body);
#else
  body(unchecked_sim{});
#endif
}

TEST(Keys, AGpuDropsThosePastTheEnd) {
  without_checks([](const auto& on) {
    for (const int count : {2, 300}) {
      floats expected(count);
      expected[1] = 9;
      const std::vector<std::int64_t> keys{1, count, (1L << 32) + 1, 1, INT64_MAX};
      EXPECT_BITS(by_key(on, floats{1, 2, 4, 8, 16}, keys, count, lf::sum), expected);
    }
  });
}

TEST(SegmentsAlongAnAxis, AGpuClampsBadOffsets) {
  without_checks([](const auto& on) {
    const buffer<float> x(floats(2 * 5000, 1)), found(2 * 5);
    const buffer<int> offsets{-7, 10, 9000, 3, 2000, 1999};
    lf::reduce_segments(on, lf::view<const float>(x.data(), {5000, 2}), offsets.view(), {.axis = 0},
                        lf::sum, lf::view(found.data(), {5, 2}));
    EXPECT_EQ(found.read(0), 10);
    for (const float sum : found.read()) EXPECT_TRUE(sum >= 0 && sum <= 5000) << sum;
  });
}

}  // namespace
}  // namespace test
