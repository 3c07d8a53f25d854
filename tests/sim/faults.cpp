// The simulator's reports of kernels that would hang or give garbage on hardware.
#include <gtest/gtest.h>

#include <regex>
#include <vector>

#include <lanefold/sim.hpp>

namespace lf = lanefold;

namespace {

/// The line that a report must name.
int marked_line = 0;
#define MARKED(call) (marked_line = __LINE__, static_cast<void>(call))

template <class Thread>
using port_of = typename decltype(std::declval<Thread>().block())::_port;

/// Expects a report that matches `pattern` and names the marked line, for any width and seed.
template <class Kernel>
void expect_fault(const std::string& pattern, const Kernel& kernel) {
  const std::regex wanted(pattern);
  for (const int wave_size : {32, 64}) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      std::string report = "nothing";
      try {
        lf::launch(lf::sim{.wave_size = wave_size, .seed = seed}, 3, 100, kernel);
      } catch (const lf::error& error) {
        report = error.what();
      }
      ASSERT_TRUE(std::regex_search(report, wanted)) << report;
      ASSERT_NE(report.find(__FILE__ ":" + std::to_string(marked_line)), std::string::npos)
          << report << " should name line " << marked_line;
    }
  }
}

TEST(fault, a_thread_leaves_before_a_barrier) {
  expect_fault("block 2, thread 70: left the kernel.* block barrier", [](auto t) {
    if (t.index() == 270) return;
    MARKED(t.block().sync());
  });
}

TEST(fault, a_whole_wave_skips_a_block_reduction) {
  expect_fault("block ., thread 64: left the kernel.* block barrier", [](auto t) {
    if (t.block().rank() < 64) MARKED(lf::reduce(t.block(), 1.0F, lf::sum));
  });
}

TEST(fault, a_thread_skips_a_collective_of_its_wave) {
  const std::string report = "block 1, thread 5: left the kernel";
  expect_fault(report, [](auto t) {
    if (t.index() != 105) MARKED(lf::reduce(t.wave(), 1, lf::max));
  });
  expect_fault(report, [](auto t) {
    if (t.index() != 105) MARKED(lf::shuffle_down(t.wave(), 1, 1));
  });
  expect_fault(report, [](auto t) {
    if (t.index() != 105) MARKED(lf::ballot(lf::split<4>(t.wave()), true));
  });
  expect_fault(report, [](auto t) {
    if (t.index() != 105) MARKED(t.wave().sync());
  });
}

TEST(fault, a_thread_skips_a_collective_and_waits_at_the_next_barrier) {
  expect_fault("block 0, thread 9: waits at a block barrier.* at a ballot", [](auto t) {
    if (t.index() != 9) MARKED(lf::ballot(t.wave(), true));
    t.block().sync();
  });
}

TEST(fault, threads_meet_at_different_collectives) {
  expect_fault("block 1, thread \\d+: .*different collective", [](auto t) {
    if (t.index() == 133) {
      MARKED(lf::ballot(t.wave(), true));
    } else {
      lf::shuffle(t.wave(), 1, 0);
    }
  });
}

TEST(fault, threads_meet_at_different_barriers) {
  expect_fault("block 1, thread \\d+: .*different collective", [](auto t) {
    if (t.index() == 133) {
      MARKED(t.block().sync());
      return;
    }
    t.block().sync();
  });
}

TEST(fault, threads_shuffle_values_of_different_sizes) {
  expect_fault("different collective", [](auto t) {
    MARKED(t.index() == 3 ? lf::shuffle(t.wave(), 1.0, 0) : lf::shuffle(t.wave(), 1, 0));
  });
}

TEST(fault, threads_disagree_on_the_width) {
  expect_fault("block 0, thread \\d+: (waits|left)",
               [](auto t) { MARKED(lf::split(t.wave(), t.index() == 3 ? 8 : 4).sync()); });
}

TEST(fault, a_port_shuffle_reads_a_lane_that_takes_no_part) {
  expect_fault("block 1, thread 2: .*reads lane 9, which takes no part", [](auto t) {
    const int from = t.index() == 102 ? 9 : 0;
    if (t.block().rank() < 8) MARKED(port_of<decltype(t)>::shuffle(0xff, 1, from, {}));
  });
}

TEST(fault, a_port_mask_is_wrong) {
  expect_fault("thread 99: .*which does not exist", [](auto t) {
    if (t.block().rank() == 99) MARKED(port_of<decltype(t)>::wave_sync(~std::uint64_t{0}, {}));
  });
  expect_fault("thread 1: .*leaves out the calling lane", [](auto t) {
    if (t.block().rank() == 1) MARKED(port_of<decltype(t)>::wave_sync(1, {}));
  });
}

TEST(fault, a_width_is_wrong) {
  for (const int width : {0, -4, 12, 128}) {
    expect_fault(width == 128 ? "width exceeds" : "width is not a power of two",
                 [width](auto t) { MARKED(lf::split(t.wave(), width)); });
  }
}

TEST(fault, a_block_is_not_of_the_size_given) {
  expect_fault("does not have the size", [](auto t) { MARKED(t.template block<128>()); });
}

TEST(fault, a_range_is_wrong) {
  const std::vector<float> memory(4);
  const float* const values = memory.data();
  expect_fault("differ in length", [=](auto t) {
    MARKED(lf::reduce(t.wave(), lf::zip(lf::view(values, 4), lf::view(values, 3)), lf::dot));
  });
  expect_fault("range is empty", [=](auto t) {
    MARKED(lf::reduce(t.wave(), lf::view(values, 0), lf::fold(std::plus{})));
  });
}

TEST(fault, threads_give_different_ranges) {
  const std::vector<float> memory(1000);
  const float* const values = memory.data();
  expect_fault("gives a different range", [=](auto t) {
    MARKED(lf::reduce(t.wave(), lf::view(values + (t.index() == 103 ? 1 : 0), 9), lf::sum));
  });
  expect_fault("gives a different range", [=](auto t) {
    MARKED(lf::reduce(t.block(), lf::view(values, t.block().rank() < 64 ? 998 : 999), lf::sum));
  });
}

TEST(fault, a_kernel_has_more_than_hardware_allows) {
  const auto two_objects = [](auto t) {
    if (t.block_index() == 0) lf::shared<char[30 << 10]>(t)[0] = 1;
    if (t.block_index() == 1) lf::shared<char[20 << 10]>(t)[0] = 1;
  };
  EXPECT_THROW(lf::launch(lf::sim{}, 2, 1, two_objects), lf::error);
  EXPECT_NO_THROW(lf::launch(lf::sim{}, 1, 1, two_objects));
  EXPECT_NO_THROW(lf::launch(lf::sim{.wave_size = 64}, 2, 1, two_objects));
  const auto huge = [](auto t) { lf::shared<char[256 << 10]>(t)[0] = 1; };
  EXPECT_THROW(lf::launch(lf::sim{.wave_size = 64}, 1, 1, huge), lf::error);
  EXPECT_NO_THROW(lf::launch(lf::sim{.shared_bytes = 256 << 10}, 1, 1, huge));
  const auto wide = [table = lf::array<char, 40'000>{}](auto /*t*/) { return table[0]; };
  EXPECT_THROW(lf::launch(lf::sim{}, 1, 1, wide), lf::error);
}

TEST(fault, passes_a_handler_or_noexcept_in_the_kernel) {
  expect_fault("left the kernel", [](auto t) {
    try {
      if (t.index() != 7) MARKED(t.block().sync());
    } catch (...) {
      return;
    }
  });
  expect_fault("left the kernel", [](auto t) noexcept {
    if (t.index() != 7) MARKED(t.block().sync());
  });
}

}  // namespace
