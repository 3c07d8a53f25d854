// Every executor gives the bits of the tree. tests/grid has every type and operator on lf::cpu.
#include "support/shapes.hpp"
#include "support/user_types.hpp"

namespace test {
namespace {

template <class T, input Input = input::plain, class Op, class... Effort>
void whole(const Op& op, Effort... depth) {
  check_everywhere<call::whole, T, Input>(op, depth...);
}

TEST(Tree, FloatSum) { whole<float>(lf::sum, effort::thorough); }
TEST(Tree, DoubleSum) { whole<double>(lf::sum); }
TEST(Tree, BfloatSum) { whole<lf::bfloat16>(lf::sum); }
TEST(Tree, IntegerSum) { whole<std::int32_t>(lf::sum); }
TEST(Tree, FloatMin) { whole<float>(lf::min); }
TEST(Tree, FloatMax) { whole<float>(lf::max); }
TEST(Tree, ShortMin) { whole<std::int16_t>(lf::min); }
TEST(Tree, FloatArgmax) { whole<float>(lf::argmax, effort::thorough); }
TEST(Tree, ByteArgmax) { whole<std::int8_t>(lf::argmax); }
TEST(Tree, FloatMean) { whole<float>(lf::mean); }
TEST(Tree, FloatVariance) { whole<float>(lf::variance(1)); }
TEST(Tree, DoubleNorm) { whole<double>(lf::norm2); }
TEST(Tree, FloatLogsumexp) { whole<float>(lf::logsumexp); }
TEST(Tree, DoubleLogsumexp) { whole<double>(lf::logsumexp); }
TEST(Tree, Dot) { whole<float, input::zipped>(lf::dot); }

TEST(Tree, EveryBracketAndIndex) { whole<std::uint32_t>(fingerprint{}, effort::thorough); }
TEST(Tree, EveryBracketAndIndexOfBytes) { whole<std::uint8_t>(fingerprint{}); }
TEST(Tree, MaskedValuesKeepTheirPlaces) { whole<std::uint32_t, input::masked>(fingerprint{}); }
TEST(Tree, NonCommutativeFold) { whole<affine>(lf::fold(compose{}, affine{1, 0})); }
TEST(Tree, ThreeByteValues) { whole<triangle<std::uint8_t>>(triangle_product<std::uint8_t>()); }
TEST(Tree, TwelveByteValues) { whole<triangle<std::uint32_t>>(triangle_product<std::uint32_t>()); }
TEST(Tree, TwentyFourByteValues) {
  whole<triangle<std::uint64_t>>(triangle_product<std::uint64_t>());
}

TEST(Fused, Bools) {
  whole<bool>(fusing(lf::sum, lf::any, lf::all, lf::bit_xor, lf::argmin, lf::max));
}
TEST(Fused, Bytes) {
  whole<std::uint8_t>(fusing(lf::sum, lf::minmax, lf::argmin, lf::bit_and, lf::count_nonzero));
}
TEST(Fused, LongIntegers) {
  whole<std::int64_t>(fusing(lf::sum, lf::prod, lf::max_abs, lf::argmin, lf::bit_or, lf::mean));
}
TEST(Fused, Halves) { whole<lf::float16>(fusing(lf::sum_squares, lf::minmax, lf::argmin)); }
TEST(Fused, Statistics) { whole<float>(fusing(lf::min, lf::max, lf::mean, lf::variance)); }
TEST(Fused, Doubles) { whole<double>(fusing(lf::prod, lf::minmax, lf::argmax, lf::stddev)); }
TEST(Fused, Complex) { whole<lf::complex<float>>(fusing(lf::sum, lf::prod, lf::variance)); }
TEST(Fused, Masked) {
  whole<float, input::masked>(fusing(lf::sum, lf::min, lf::argmax, lf::mean, lf::variance));
}
TEST(Fused, SkippingNan) {
  whole<float>(fusing(skipping(lf::sum), skipping(lf::min), skipping(lf::argmax), lf::max));
}

}  // namespace
}  // namespace test
