// The sanitizers see into the library, and a report ends the program. Each test is a user's
// mistake.
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

namespace {

#if defined(__SANITIZE_THREAD__)

TEST(SanitizerDeathTest, ReportsARaceInThePool) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  std::int64_t calls = 0;
  const auto counted = lf::generate(1 << 22, [&](std::int64_t /*index*/) { return ++calls; });
  // With more threads than cores, each of them gets some of the work.
  EXPECT_DEATH(lf::reduce(lf::cpu{.threads = 64}, counted, lf::sum), "data race");
}

#else

TEST(SanitizerDeathTest, ReportsAReadPastTheEndInACompiledKernel) {
  const std::vector<float> values(1000);
  EXPECT_DEATH(lf::reduce(lf::cpu{}, lf::view(values.data(), 1024), lf::sum),
               "heap-buffer-overflow");
}

TEST(SanitizerDeathTest, ReportsUndefinedArithmeticInAHeader) {
  const lf::simd<int, 1> one = 1;
  EXPECT_DEATH(static_cast<void>(one / (one - one)), "lanefold/.*runtime error: division by zero");
}

#endif

}  // namespace
