// The simulator in a file that a GPU compiler builds. It needs no GPU.
#include <gtest/gtest.h>

#include <lanefold/sim.hpp>

#include "support/hipcc.hpp"

namespace lf = lanefold;

namespace {

struct count_threads {
  int leaver;
  std::int64_t* out;

  static constexpr int line = __LINE__ + 4;
  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    if (t.index() == leaver) return;
    *out = lf::reduce(t.block(), 1, lf::sum);
  }
};

TEST(portable_kernel, runs_in_the_simulator_and_names_its_line) {
  std::int64_t count = 0;
  lf::launch(lf::sim{.wave_size = 64}, 1, 200, count_threads{-1, &count});
  EXPECT_EQ(count, 200);
  try {
    lf::launch(lf::sim{}, 1, 200, count_threads{3, &count});
    ADD_FAILURE() << "no fault was reported";
  } catch (const lf::error& error) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring,
                        "gpu_compilers.cpp:" + std::to_string(count_threads::line), error.what());
  }
}

}  // namespace
