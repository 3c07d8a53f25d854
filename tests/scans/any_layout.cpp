// Each output of a scan or a window has the bits of its values alone, for any shape and strides.
#include "harness.hpp"

namespace test {
namespace {

using std::uint64_t;

TEST(Scans, EveryBracketAndIndex) {
  check_verb<verb::scan, uint64_t, input::plain, effort::thorough>(fingerprint{});
}
TEST(Scans, ExclusiveBracketsAndIndices) {
  check_verb<verb::exclusive_scan, uint64_t, input::plain, effort::thorough>(fingerprint{});
}
TEST(Scans, FloatSum) { check_verb<verb::scan, float>(lf::sum); }
TEST(Scans, ExclusivePositionsOfMaskedBytes) {
  check_verb<verb::exclusive_scan, std::int8_t, input::masked>(lf::argmax);
}
TEST(Scans, AFuseThatSkipsNans) {
  check_verb<verb::scan, float>(lf::skip_nan(lf::fuse(lf::variance, fingerprint{})));
}
TEST(Scans, ExactSum) { check_verb<verb::scan, double>(lf::exact_sum); }

TEST(Windows, EveryBracketAndIndex) {
  check_verb<verb::windows, std::uint32_t, input::plain, effort::thorough>(fingerprint{});
}
TEST(Windows, MaskedValuesInAFuse) {
  check_verb<verb::windows, double, input::masked>(lf::fuse(lf::stddev(1), lf::argmin));
}
TEST(Windows, ExactSum) { check_verb<verb::windows, double>(lf::exact_sum); }

}  // namespace
}  // namespace test
