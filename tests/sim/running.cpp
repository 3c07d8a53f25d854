// How the simulator runs a kernel: its order, its memory, and the host around it.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include <lanefold/sim.hpp>

namespace lf = lanefold;

namespace {

/// A block reduction, to see that the simulator works.
std::int64_t sum_of_ranks(const lf::sim& sim, int threads) {
  std::int64_t total = 0;
  lf::launch(sim, 2, threads,
             [&](auto t) { total = lf::reduce(t.block(), t.block().rank(), lf::sum); });
  return total;
}

std::vector<std::int64_t> order_of(std::uint64_t seed) {
  std::vector<std::int64_t> order;
  lf::launch(lf::sim{.seed = seed}, 12, 70, [&](auto t) { order.push_back(t.index()); });
  return order;
}

TEST(order, follows_the_seed_and_has_each_thread_once) {
  std::vector<std::int64_t> every(840);
  std::iota(every.begin(), every.end(), 0);
  std::vector<bool> block_led(12);
  std::vector<bool> thread_led(70);
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    auto order = order_of(seed);
    ASSERT_EQ(order, order_of(seed));
    block_led[order[0] / 70] = thread_led[order[0] % 70] = true;
    std::ranges::sort(order);
    ASSERT_EQ(order, every);
  }
  EXPECT_EQ(block_led, std::vector(12, true));
  EXPECT_EQ(thread_led, std::vector(70, true));
}

/// How many of 32 seeds make `kernel(t)` false in some thread.
template <class Kernel>
int failing_seeds(int wave_size, const Kernel& kernel) {
  int count = 0;
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    bool right = true;
    lf::launch(lf::sim{.wave_size = wave_size, .seed = seed}, 1, 128, [&](auto t) {
      if (!kernel(t)) right = false;
    });
    count += right ? 0 : 1;
  }
  return count;
}

TEST(order, exposes_a_missing_barrier) {
  enum barrier { before_read, before_rewrite, in_wave, none };
  for (const int wave_size : {32, 64}) {
    for (const barrier missing : {before_read, before_rewrite, in_wave, none}) {
      const int failures = failing_seeds(wave_size, [missing](auto t) {
        int& cell = lf::shared<int>(t);
        const auto rank = t.index();
        if (rank == 0) cell = 1;
        if (missing != before_read) t.block().sync();
        const bool first = rank != 100 || cell == 1;
        if (missing != before_rewrite) t.block().sync();
        if (rank == 1) cell = 2;
        if (missing != in_wave) t.wave().sync();
        return first && (rank != 2 || cell == 2);
      });
      EXPECT_EQ(failures > 0, missing != none) << "barrier " << missing;
    }
  }
}

TEST(shared_memory, starts_poisoned_in_every_block) {
  struct alignas(128) cells {
    float single;
    double wide;
  };
  int poisoned = 0;
  lf::launch(lf::sim{}, 5, 1, [&](auto t) {
    cells& own = lf::shared<cells>(t);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&own) % 128, 0U);
    poisoned += std::isnan(own.single) && std::isnan(own.wide) ? 1 : 0;
    own = {};
  });
  EXPECT_EQ(poisoned, 5);
}

TEST(exception, reaches_the_caller_and_unwinds_every_thread) {
  const auto token = std::make_shared<int>();
  const auto kernel = [&](auto t) {
    const auto held = std::shared_ptr(token);
    t.block().sync();
    if (t.index() == 250) throw std::out_of_range("the kernel's own");
    t.block().sync();
  };
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    EXPECT_THROW(lf::launch(lf::sim{.seed = seed}, 4, 100, kernel), std::out_of_range);
    EXPECT_EQ(token.use_count(), 1);
    EXPECT_EQ(sum_of_ranks({}, 200), 19900);
  }
}

TEST(exception, of_a_fault_unwinds_too_even_through_a_barrier_in_a_destructor) {
  const auto token = std::make_shared<int>();
  const auto kernel = [&](auto t) {
    if (t.index() == 50) return;
    const auto held = std::shared_ptr(token);
    const std::shared_ptr<void> syncs_on_exit(nullptr, [t](void* /*none*/) { t.block().sync(); });
    t.block().sync();
  };
  EXPECT_THROW(lf::launch(lf::sim{}, 1, 100, kernel), lf::error);
  EXPECT_EQ(token.use_count(), 1);
  EXPECT_EQ(sum_of_ranks({}, 200), 19900);
}

TEST(executor, refuses_what_no_gpu_has) {
  for (const int wave_size : {0, 16, 48, 128}) {
    EXPECT_THROW(sum_of_ranks({.wave_size = wave_size}, 32), std::invalid_argument);
  }
  EXPECT_THROW(sum_of_ranks({.processors = 0}, 32), std::invalid_argument);
  EXPECT_THROW(lf::launch(lf::sim{}, 1, 1, [](auto /*t*/) { sum_of_ranks({}, 32); }), lf::error);
}

TEST(executor, serves_several_host_threads_at_once) {
  std::vector<std::jthread> threads;
  for (int k = 1; k <= 8; ++k) {
    threads.emplace_back([size = 100 * k] {
      for (std::uint64_t seed = 0; seed < 10; ++seed) {
        EXPECT_EQ(sum_of_ranks({.seed = seed}, size), size * (size - 1) / 2);
      }
    });
  }
}

TEST(executor, rounds_to_nearest_and_gives_the_callers_mode_back) {
  std::jthread([] {  // A new host thread has no fibers that an earlier test made.
    const volatile float tiny = 0x1p-30F;
    float total = 0;
    std::fesetround(FE_UPWARD);
    lf::launch(lf::sim{}, 1, 2, [&](auto t) {
      total = lf::reduce(t.wave(), t.index() == 0 ? 1 : float{tiny}, lf::sum);
    });
    EXPECT_EQ(total, 1.0F);
    EXPECT_GT(1 + tiny, 1.0F);
  });
}

}  // namespace
