// The simulator, and host-only functions on the CPU, in a file that a GPU compiler builds.
#include <gtest/gtest.h>

#include <vector>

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
                        "host_code.cpp:" + std::to_string(count_threads::line), error.what());
  }
}

TEST(host_lambdas, run_on_the_cpu_and_in_a_simd) {
  const std::vector<int> values{1, 2, 3, 4, 5, 6}, offsets{0, 2, 6};
  const std::vector<int> table{0, 10, 20, 30, 40, 50, 60};
  const auto look_up = [&table](auto i) { return table.at(i); };
  const auto add = lf::fold([](int a, int b) { return std::stoi(std::to_string(a)) + b; }, 0);

  EXPECT_EQ(lf::reduce(lf::cpu{}, lf::generate(3, look_up), lf::sum), 30);
  std::vector<int> out(2);
  lf::reduce_axes(lf::cpu{}, lf::view(values.data(), {2, 3}), {1}, lf::map(look_up, lf::max), out);
  EXPECT_EQ(out, (std::vector{30, 60}));
  lf::reduce_segments(lf::cpu{}, lf::where(values, std::vector(values)), offsets, add, out);
  EXPECT_EQ(out, (std::vector{3, 18}));
  EXPECT_EQ(lf::reduce(lf::simd<int, 4>::load(values.data()), add), 10);
}

}  // namespace
