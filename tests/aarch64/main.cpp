// aarch64_test NEON|SVE BITS [GoogleTest's options]
//
// Runs the tests on that target alone, and fails unless the processor has it, with vectors of that
// length. So a run cannot pass by falling back to another target.
#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sys/prctl.h>

#include <string>
#include <vector>

#include <lanefold/cpu/targets.hpp>

namespace {

std::string target;
int vector_bits = 0;

TEST(processor, is_the_one_asked_for) {
  EXPECT_EQ(lanefold::detail::cpu_targets(), std::vector{target});
  const int sve = prctl(PR_SVE_GET_VL);
  EXPECT_EQ(sve < 0 ? 128 : 8 * (sve & PR_SVE_VL_LEN_MASK), vector_bits);
}

}  // namespace

int main(int count, char** arguments) {
  testing::InitGoogleTest(&count, arguments);
  if (count != 3) return 2;
  target = arguments[1];
  vector_bits = std::stoi(arguments[2]);
  hwy::DisableTargets(~(target == "SVE" ? HWY_SVE : HWY_NEON));
  return RUN_ALL_TESTS();
}
