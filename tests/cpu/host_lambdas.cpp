// Host-only functions on lf::cpu, in a file that nvcc or hipcc compiles.
#include "support/hipcc.hpp"

#include <gtest/gtest.h>

#include <lanefold/lanefold.hpp>
#include <vector>

namespace lf = lanefold;

namespace {

void expect_host_lambdas_to_run() {
  const std::vector<int> values{1, 2, 3, 4, 5, 6}, offsets{0, 2, 6};
  const std::vector<int> table{0, 10, 20, 30, 40, 50, 60};
  const auto look_up = [&table](auto i) { return table.at(i); };
  const auto add = lf::fold([](int a, int b) { return std::stoi(std::to_string(a)) + b; }, 0);

  EXPECT_EQ(lf::reduce(lf::cpu{}, lf::generate(3, look_up), lf::sum), 30);
  std::vector<int> out(2);
  lf::reduce_axes(lf::cpu{}, lf::view(values.data(), {2, 3}), {1}, lf::map(look_up, lf::max), out);
  EXPECT_EQ(out, (std::vector{30, 60}));
  lf::reduce_segments(lf::cpu{}, lf::where(values, values), offsets, add, out);
  EXPECT_EQ(out, (std::vector{3, 18}));
}

TEST(cpu, takes_host_lambdas_in_a_gpu_file) { expect_host_lambdas_to_run(); }

}  // namespace
