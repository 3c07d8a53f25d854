// Arithmetic, comparisons and masks, lane by lane; and the tree's bits for any operator.
#include <limits>

#include "everywhere.hpp"

namespace test {
namespace {

template <class T, int N>
struct operands {
  lf::simd<T, N> a;
  lf::simd<T, N> b;
  lf::mask<N> keep;
};

/// Lanes are often equal, extreme, or in floating point NaN, infinite or a zero of either sign.
template <class T, int N>
std::vector<operands<T, N>> random_operands() {
  using limits = std::numeric_limits<T>;
  const T awkward[] = {
      T(0), T(-T(0)), limits::max(), limits::lowest(), limits::infinity(), T(-limits::quiet_NaN())};
  random source(N);
  std::vector<operands<T, N>> cases(120);
  for (int k = 0; k < 120; ++k) {
    const auto draw = [&] {
      if (k % 4 == 1 && source.one_in(N)) return awkward[source.between(0, 5)];
      return k % 4 == 2 ? awkward[source.one_in(N) == (k % 8 == 2) ? 1 : 0] : source.value<T>();
    };
    for (int i = 0; i < N; ++i) {
      cases[k].a[i] = draw();
      cases[k].b[i] = source.one_in(4) ? cases[k].a[i] : draw();
      cases[k].keep[i] = k % 5 != 0 && source.one_in(k % 5);
    }
  }
  return cases;
}

template <class T, int N>
struct lane_results {
  lf::simd<T, N> values[12];
  lf::mask<N> masks[6];
};

struct operate {
  template <class T, int N>
  LF_HOST_DEVICE lane_results<T, N> operator()(const operands<T, N>& given) const {
    const auto& [a, b, keep] = given;
    lane_results<T, N> out{{a + b, a - b, a * b, -a, a / select(b > 0, b, 1), select(keep, a, b)},
                           {a == b, a != b, a<b, a <= b, a> b, a >= b}};
    if constexpr (std::is_integral_v<T>) {
      const lf::simd<T, N> bitwise[] = {a & b, a | b, a ^ b, ~a, a << 3, a >> 3};
      for (int k = 0; k < 6; ++k) out.values[6 + k] = bitwise[k];
    }
    return out;
  }
};

template <class T>
std::vector<T> operate_on_scalars(T a, T b, bool keep) {
  using wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  const auto x = static_cast<wrapping>(a);
  const auto y = static_cast<wrapping>(b);
  std::vector<T> all = {T(x + y), T(x - y), T(x * y), T(-x), T(a / (b > 0 ? b : 1)), keep ? a : b};
  if constexpr (std::is_integral_v<T>) {
    all.insert(all.end(), {T(x & y), T(x | y), T(x ^ y), T(~x), T(x << 3), T(a >> 3)});
  }
  return all;
}

template <class T, int N>
void expect_lane_operations() {
  verify_everywhere<operate>(random_operands<T, N>(), [](const auto& given, const auto& out) {
    for (int i = 0; i < N; ++i) {
      const T a = given.a[i];
      const T b = given.b[i];
      const auto* value = out.values;
      for (const T expected : operate_on_scalars(a, b, given.keep[i])) {
        using lf::detail::canonical_nan;
        ASSERT_TRUE(same_bits(canonical_nan((*value)[i]), canonical_nan(expected)))
            << "operation " << value - out.values << ", lane " << i;
        ++value;
      }
      const bool compared[] = {a == b, a != b, a<b, a <= b, a> b, a >= b};
      for (int k = 0; k < 6; ++k) ASSERT_EQ(out.masks[k][i], compared[k]) << "comparison " << k;
    }
    for (const auto mask : out.masks) ASSERT_EQ(mask.bits() & ~low_bits(N), 0U);
  });
}

TEST(simd_lanes, int8) { expect_lane_operations<std::int8_t, 33>(); }
TEST(simd_lanes, uint16) { expect_lane_operations<std::uint16_t, 16>(); }
TEST(simd_lanes, int32) { expect_lane_operations<std::int32_t, 3>(); }
TEST(simd_lanes, uint64) { expect_lane_operations<std::uint64_t, 4>(); }
TEST(simd_lanes, one_int16) { expect_lane_operations<std::int16_t, 1>(); }
TEST(simd_lanes, float32) { expect_lane_operations<float, 11>(); }
TEST(simd_lanes, float64) { expect_lane_operations<double, 2>(); }

TEST(simd_lanes, assign_in_place) {
  lf::simd<int> v = 6;
  EXPECT_GE(v.size(), 4);
  v[1] = 7;
  ((((v += 2) *= 3) -= 4) /= 2) <<= 2;
  (((v >>= 1) |= 1) ^= 8) &= 0x1d;
  EXPECT_EQ(v[0], 0x1d);
  EXPECT_EQ(v[1], 0x1d & (0x17 ^ 8));
}

TEST(simd_mask, is_a_set_of_lanes) {
  using five = lf::mask<5>;
  five m;
  EXPECT_FALSE(m.any());
  m[1] = m[4] = true;
  EXPECT_EQ(m.bits(), 0b10010U);
  EXPECT_EQ(m.count(), 2);
  EXPECT_EQ((!m).bits(), 0b01101U);
  EXPECT_EQ((m && five::first(2)).bits(), 0b00010U);
  EXPECT_EQ((m || five::first(2)).bits(), 0b10011U);
  EXPECT_EQ((m ^ five::first(2)).bits(), 0b10001U);
  EXPECT_TRUE(m.any() && !m.all() && (m | !m).all());
  EXPECT_EQ(lf::mask<64>::first(63).count(), 63);
  EXPECT_EQ(lf::mask<64>::first(INT64_MAX).count(), 64);
  EXPECT_EQ(lf::mask<64>::first(-1).count(), 0);
}

TEST(simd_mask, has_no_lane_past_its_end) {
  lf::mask<4> m;
  for (int lane = -1; lane < 70; ++lane) m[lane] = true;
  EXPECT_EQ(m.count(), 4);
  EXPECT_TRUE(m.all());
  EXPECT_FALSE(m[4] || std::as_const(m)[64]);
}

template <class Op>
struct reduce_both_ways {
  template <class T, int N>
  LF_HOST_DEVICE auto operator()(const operands<T, N>& given) const {
    return lf::tuple<lf::result_t<Op, T>, lf::result_t<Op, T>>{
        lf::reduce(given.a, Op{}), lf::reduce(lf::where(given.keep, given.a), Op{})};
  }
};

template <class T, int N, class Op>
void expect_tree(Op op) {
  verify_everywhere<reduce_both_ways<Op>>(
      random_operands<T, N>(), [op](const auto& given, const auto& out) {
        const auto value = [&](std::int64_t i) { return given.a[static_cast<int>(i)]; };
        const auto keep = [&](std::int64_t i) { return given.keep[static_cast<int>(i)]; };
        EXPECT_TRUE(same_bits(out, {reference(op, N, value), reference(op, N, value, keep)}));
      });
}

TEST(simd_tree, in_vector_registers) {
  constexpr auto op = lf::fuse(lf::sum, lf::prod, lf::minmax);
  expect_tree<float, 3>(op);
  expect_tree<float, 32>(op);
  expect_tree<double, 13>(op);
}

TEST(simd_tree, of_converted_lanes) {
  expect_tree<float, 11>(lf::fuse(lf::sum_as<double>, lf::sum_squares, lf::max_abs, lf::mean));
  expect_tree<std::int16_t, 12>(lf::fuse(lf::sum, lf::sum_as<std::int8_t>, lf::mean, lf::norm2));
}

TEST(simd_tree, of_any_operator) {
  expect_tree<float, 7>(lf::fuse(fingerprint{}, lf::argmax, lf::variance, lf::skip_nan(lf::min)));
  expect_tree<std::int8_t, 16>(lf::fuse(fingerprint{}, lf::argmin, lf::prod, lf::bit_and,
                                        lf::bit_or, lf::bit_xor, lf::all, lf::count_nonzero));
}

TEST(simd_tree, takes_an_init_on_the_left) {
  const auto digits = lf::simd<int, 3>::generate([](int i) { return i + 1; });
  const auto first = lf::fold([](int left, int /*right*/) { return left; });
  EXPECT_EQ(lf::reduce(digits, lf::sum, 100), 106);
  EXPECT_EQ(lf::reduce(digits, first), 1);
  EXPECT_EQ(lf::reduce(digits, first, 9), 9);
  EXPECT_EQ(lf::reduce(lf::where(digits > 3, digits), first, 9), 9);
}

template <class Op>
struct scan_both_ways {
  template <class T, int N>
  LF_HOST_DEVICE auto operator()(const operands<T, N>& given) const {
    using results = decltype(lf::scan(given.a, Op{}));
    return lf::tuple<results, results>{lf::scan(given.a, Op{}),
                                       lf::exclusive_scan(lf::where(given.keep, given.a), Op{})};
  }
};

template <class T, int N, class Op>
void expect_prefixes(Op op) {
  verify_everywhere<scan_both_ways<Op>>(
      random_operands<T, N>(), [op](const auto& given, const auto& out) {
        const auto value = [&](std::int64_t i) { return given.a[static_cast<int>(i)]; };
        const auto keep = [&](std::int64_t i) { return given.keep[static_cast<int>(i)]; };
        for (int i = 0; i < N; ++i) {
          ASSERT_TRUE(same_bits(out._0[i], reference(op, i + 1, value))) << "lane " << i;
          ASSERT_TRUE(same_bits(out._1[i], reference(op, i, value, keep))) << "lane " << i;
        }
      });
}

TEST(simd_scan, in_vector_registers) {
  expect_prefixes<float, 3>(lf::prod);
  expect_prefixes<float, 32>(lf::sum);
  expect_prefixes<double, 13>(lf::max);
  expect_prefixes<std::int16_t, 12>(lf::sum);
  expect_prefixes<std::int8_t, 16>(lf::min);
}

TEST(simd_scan, of_any_operator) { expect_prefixes<float, 7>(lf::fuse(fingerprint{}, lf::argmax)); }

TEST(simd_tree, extends_the_sign_of_narrow_lanes) {
  for (int lane = 0; lane < 16; ++lane) {
    lf::simd<std::int16_t, 16> v = 5;
    v[lane] = -1;
    EXPECT_EQ(lf::reduce(v, lf::min), -1);
  }
}

}  // namespace
}  // namespace test
