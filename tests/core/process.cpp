// The state of the calling thread and process neither changes a result nor is changed by a call.
#include <unistd.h>

#include "support/calls.hpp"
#include "support/float_mode.hpp"

namespace test {
namespace {

TEST(Process, TheFloatModeDoesNotCountAndIsKept) {
  const auto values = random_values<float>(1'000'003);
  const float total = reference(lf::sum, values);
  const std::vector tiny(values.size(), 0x1p-149F);
  on_each_executor([&](const auto& on) {
    const odd_float_mode mode;
    ASSERT_TRUE(odd_float_mode::is_on());
    EXPECT_BITS(lf::reduce(on, lf::view(tiny.data(), 2), lf::sum), 0x1p-148F);
    EXPECT_BITS(lf::reduce(on, tiny, lf::sum), std::bit_cast<float>(1'000'003));
    EXPECT_BITS(lf::reduce(on, values, lf::sum), total);
    EXPECT_BITS(lf::reduce(on, lf::view(tiny.data(), 0), lf::sum, 0x1.00000001p0), 1.0F);
    std::vector<float> pairs(2);
    lf::reduce_segments(on, tiny, std::vector{0, 2, 4}, lf::sum, pairs);
    EXPECT_BITS(pairs, {0x1p-148F, 0x1p-148F});
    EXPECT_REFUSED("offsets fall",
                   lf::reduce_segments(on, tiny, std::vector{0, 2, 1}, lf::sum, pairs));
    EXPECT_TRUE(odd_float_mode::is_on());
  });
}

TEST(ProcessDeathTest, AForkedChildFinishes) {
  const auto values = counting<int>(4'000'000);
  const auto is_right = [&] {
    return lf::reduce(lf::cpu{.threads = 4}, values, lf::sum) == 8'000'002'000'000;
  };
  ASSERT_TRUE(is_right());
  const auto child = [&] {
    alarm(60);
    _exit(is_right() ? 0 : 1);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace test
