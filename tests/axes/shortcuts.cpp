// The kernels' shortcuts in arithmetic give what the full arithmetic gives.
#include "support/calls.hpp"
#include "support/shapes.hpp"

namespace test {
namespace {

/// Counts the cases below `count` for which `Case` is true, on the executor.
template <class Case, class Executor>
std::int64_t count_cases(const Executor& on, std::int64_t count, Case is_true = {}) {
  return lf::reduce(on, lf::generate(count, is_true), lf::sum);
}

template <class T>
struct wrong_share {
  /// Every pair of counts up to 512, and then pairs of any size up to 2^52.
  LF_INLINE bool operator()(std::int64_t i) const {
    namespace ieee = lf::detail::ieee;
    const auto count = [&](std::uint64_t small, std::uint64_t bits) {
      return static_cast<T>(i < 1 << 18 ? small : bits >> (12 + bits % 52));
    };
    const T part = count(i % 512, scramble(i));
    const T whole = ieee::add(part, ieee::add(count(i / 512, scramble(~i)), T{1}));
    return !ieee::equal(ieee::divide_counts(part, whole), ieee::divide(part, whole));
  }
};

TEST(Shortcuts, CountsDivideAsAnyNumbersDo) {
#if defined(LF_HAS_GPU)
  on_each_executor([](const auto& gpu) {
    EXPECT_EQ(count_cases<wrong_share<float>>(gpu, 1LL << 34), 0);
    EXPECT_EQ(count_cases<wrong_share<double>>(gpu, 1LL << 34), 0);
  });
#else
  GTEST_SKIP() << "only CUDA has another division for counts";
#endif
}

/// Four values of few bits, so that ties are common, within `span` binades at any height.
template <class T>
lf::array<T, 4> four_values(random& source, int span) {
  using limits = std::numeric_limits<T>;
  const auto top = source.between(limits::min_exponent - limits::digits, limits::max_exponent);
  lf::array<T, 4> values{};
  for (T& x : values.items) {
    const auto exponent = static_cast<int>(top - source.between(0, span));
    x = std::ldexp(static_cast<T>(source.between(-7, 7)) / 8, exponent);
  }
  return values;
}

template <class T>
void check_two_words() {
  namespace detail = lf::detail;
  const detail::two_word_leaf<T> leaf;
  random source(5);
  int exact[2] = {};
  constexpr int trials = 20'000;
  for (int k = 0; k < 2 * trials; ++k) {
    const auto x = four_values<T>(source, k % 2 == 0 ? k % 64 : 250);
    const auto full = detail::exact_leaf<T>{}.tile(x, 0);
    const auto tile = leaf.tile(x, 0);
    const auto two = [&](int i) {
      return leaf.combine(leaf.lift(x[i], 0), leaf.lift(x[i + 1], 0));
    };
    const auto tree = leaf.combine(two(0), two(2));
    exact[k % 2] += detail::is_exact(tile);
    for (const auto& found : {tile, tree}) {
      if (!detail::is_exact(found)) continue;
      ASSERT_TRUE(same_bits(found.rounded(), full.rounded())) << k;
      ASSERT_TRUE(same_bits(found.rounded(true), full.rounded(true))) << k;
    }
  }
  EXPECT_GT(exact[0], trials * 0.99);
  EXPECT_LT(exact[1], trials - 1000);
}

TEST(Shortcuts, TwoWordsRoundAsTheFullStateOrSayThatTheyCannot) {
  check_two_words<float>();
  check_two_words<double>();
}

// One output that two words cannot hold, among many that they can, in each kernel.
TEST(Shortcuts, AWaveStartsAgainForOneWideExactSum) {
  on_each_executor([](const auto& on) {
    constexpr std::int64_t outputs = 70, wide = 37;
    for (const std::int64_t length : {3, 13, 100, 700}) {
      std::vector right(outputs, static_cast<double>(length));
      right[wide] = 1 + 0x1p-52;
      for (const int axis : {0, 1}) {
        const extents strides = axis == 0 ? extents{1, outputs} : extents{length, 1};
        std::vector values(outputs * length, 1.0);
        for (std::int64_t i = 1; i < length; ++i) {
          values[wide * strides[0] + i * strides[1]] = i == 1 ? 0x1p-53 : (i == 2 ? 0x1p-200 : 0);
        }
        const buffer x(values);
        const buffer<double> found(outputs);
        const extents shape{outputs, length};
        lf::reduce_axes(on, lf::view<const double>(x.data(), shape, strides), {1}, lf::exact_sum,
                        lf::view<double>(found.data(), {outputs}));
        EXPECT_BITS(found.read(), right) << "length " << length << ", axis " << axis;
      }
    }
  });
}

}  // namespace
}  // namespace test
