// Every float16 and bfloat16, and every boundary between two of them.
#include <cmath>

#include "support/calls.hpp"
#include "support/problem.hpp"

namespace test {
namespace {

template <class Half>
class Halves : public testing::Test {
 protected:
  static constexpr int fraction_bits = std::is_same_v<Half, lf::float16> ? 10 : 7;
  static constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  static constexpr int infinite = (2 * bias + 1) << fraction_bits;

  /// By the standard's formula. For infinity it gives the next power of two.
  static double magnitude_of(int bits) {
    const int exponent = bits >> fraction_bits;
    const int significand = bits % (1 << fraction_bits) + (exponent == 0 ? 0 : 1 << fraction_bits);
    return std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
  }
  static Half with_bits(int bits) { return std::bit_cast<Half>(static_cast<std::uint16_t>(bits)); }

  template <class Wide>
  static void check_rounding() {
    for (int bits = 0; bits < infinite; ++bits) {
      const auto tie = static_cast<Wide>((magnitude_of(bits) + magnitude_of(bits + 1)) / 2);
      const std::pair<Wide, int> cases[] = {{static_cast<Wide>(magnitude_of(bits)), bits},
                                            {std::nextafter(tie, Wide{0}), bits},
                                            {tie, bits + bits % 2},
                                            {std::nextafter(tie, Wide{infinity}), bits + 1}};
      for (const auto& [x, nearest] : cases) {
        ASSERT_EQ(Half(x).bits, nearest) << x;
        ASSERT_EQ(Half(-x).bits, nearest | 0x8000) << x;
      }
    }
    using limits = std::numeric_limits<Wide>;
    EXPECT_EQ(Half(limits::max()).bits, infinite);
    EXPECT_EQ(Half(limits::infinity()).bits, infinite);
    EXPECT_EQ(Half(limits::denorm_min()).bits, 0);
    EXPECT_EQ(Half(-limits::signaling_NaN()).bits, infinite | 1 << (fraction_bits - 1));
  }
};
using half_types = testing::Types<lf::float16, lf::bfloat16>;
TYPED_TEST_SUITE(Halves, half_types, );

TYPED_TEST(Halves, WidenExactly) {
  std::vector<TypeParam> all;
  std::vector<float> widened;
  for (int bits = 0; bits < 0x10000; ++bits) {
    const int rest = bits & 0x7fff;
    const auto magnitude =
        rest < this->infinite ? static_cast<float>(this->magnitude_of(rest)) : infinity;
    const float x = rest > this->infinite ? not_a_number : (bits == rest ? magnitude : -magnitude);
    all.push_back(this->with_bits(bits));
    widened.push_back(x == 0 ? 0 : x);
    ASSERT_TRUE(std::isnan(x) ? std::isnan(float{all.back()}) : equal_bits<float>(all.back(), x))
        << bits;
  }
  // And in the vector kernels, which convert by their own means: each value, alone among zeros.
  std::vector<TypeParam> rows;
  for (const TypeParam x : all) {
    rows.insert(rows.end(), 256, TypeParam(0));
    rows[rows.size() - 1 - x.bits % 256] = x;
  }
  vary(lf::cpu{}, 0, [&](const lf::cpu& cpu, const std::string& setting) {
    std::vector<float> totals(all.size());
    lf::reduce_axes(cpu, lf::view(rows.data(), {all.size(), 256}), {1}, lf::sum, totals);
    EXPECT_BITS(totals, widened) << setting;
  });
}

TYPED_TEST(Halves, RoundFloatsToNearestEven) { this->template check_rounding<float>(); }
TYPED_TEST(Halves, RoundDoublesOnce) { this->template check_rounding<double>(); }

TEST(Bfloat16Rounding, RoundsLongIntegersOnce) {
  constexpr std::int64_t tie = (1LL << 62) + (1LL << 54);
  EXPECT_EQ(float{lf::bfloat16(tie)}, 0x1p62F);
  EXPECT_EQ(float{lf::bfloat16(tie + 1)}, 0x1.02p62F);
  EXPECT_EQ(float{lf::bfloat16(-tie - 1)}, -0x1.02p62F);
  EXPECT_EQ(float{lf::bfloat16(UINT64_MAX)}, 0x1p64F);
}

}  // namespace
}  // namespace test
