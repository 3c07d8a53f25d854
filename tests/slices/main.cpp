// A GPU build with no GPU exits with 77, which CTest reads as skipped.
#include "support/test.hpp"

int main(int count, char** arguments) {
#if defined(LF_HAS_GPU)
  if (!lf::gpu::available()) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
#endif
  testing::InitGoogleTest(&count, arguments);
  const int status = RUN_ALL_TESTS();
  return testing::UnitTest::GetInstance()->test_to_run_count() == 0 ? 1 : status;
}
