// Each key or segment has the bits of its values alone, for any shape, strides and skew.
#include "harness.hpp"

namespace test {
namespace {

TEST(Keys, EveryBracketAndPlace) {
  check_buckets<buckets::keys, std::uint32_t, input::plain, effort::thorough>(fingerprint{});
}
TEST(Keys, FloatSum) {
  check_buckets<buckets::keys, float, input::plain, effort::thorough>(lf::sum);
}
TEST(Keys, MaskedVariance) { check_buckets<buckets::keys, double, input::masked>(lf::variance); }
TEST(Keys, PositionsInAFuse) {
  check_buckets<buckets::keys, std::int8_t, input::masked>(lf::fuse(lf::sum, lf::argmax));
}
TEST(Keys, ExactSum) { check_buckets<buckets::keys, float>(lf::exact_sum); }

TEST(SegmentsAlongAnAxis, EveryBracketAndIndex) {
  check_buckets<buckets::segments, std::uint32_t>(fingerprint{});
}
TEST(SegmentsAlongAnAxis, FloatSum) { check_buckets<buckets::segments, float>(lf::sum); }

}  // namespace
}  // namespace test
