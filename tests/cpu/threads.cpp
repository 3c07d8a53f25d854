// The pool, and the floating-point mode of the threads that compute.
#include "cpu/pool.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <lanefold/lanefold.hpp>
#include <limits>
#include <mutex>
#include <set>
#include <thread>

#include "support/float_mode.hpp"

namespace lf = lanefold;

namespace {

using std::int64_t;

int more_than_cores() { return lf::detail::on_cpu::usable_cores() + 3; }

/// Enough values to be worth that many threads, and their scratch.
const int64_t large = std::max(more_than_cores() - 90, 8) * (int64_t{1} << 19);

/// The sum of 0, ..., size - 1, with `visit()` called now and then on whichever thread is at work.
template <class Visit>
int64_t visiting_sum(int threads, int64_t size, const Visit& visit) {
  const std::function<void()> erased = visit;
  const auto value = [&erased](int64_t i) {
    if (i % 1024 == 0) erased();
    return i;
  };
  return lf::reduce(lf::cpu{.threads = threads}, lf::generate(size, value), lf::sum);
}

std::size_t threads_used(int threads, int64_t size) {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  const auto note = [&] {
    const std::scoped_lock lock(mutex);
    seen.insert(std::this_thread::get_id());
  };
  EXPECT_EQ(visiting_sum(threads, size, note), size * (size - 1) / 2);
  EXPECT_TRUE(seen.contains(std::this_thread::get_id()) || threads != 1);
  return seen.size();
}

TEST(pool, uses_the_threads_asked_for_beyond_the_cores) {
  EXPECT_EQ(threads_used(more_than_cores(), large), more_than_cores());
  EXPECT_EQ(threads_used(1, large), 1);
}

TEST(pool, runs_each_item_once) {
  for (const int threads : {2, 3, more_than_cores()}) {
    for (int items = 0; items < 40; ++items) {
      std::vector<std::atomic<int>> runs(items);
      for (int round = 0; round < 20; ++round) {
        lf::detail::on_cpu::parallel_for(threads, items, [&](int64_t item) { ++runs[item]; });
      }
      EXPECT_EQ(std::count(runs.begin(), runs.end(), 20), items) << threads << " threads";
    }
  }
}

TEST(pool, is_not_woken_for_a_small_call) { EXPECT_EQ(threads_used(more_than_cores(), 5000), 1); }

TEST(pool, refuses_a_negative_count) { EXPECT_THROW(threads_used(-1, 10), std::invalid_argument); }

TEST(pool, passes_an_exception_to_the_caller_and_goes_on) {
  const auto caller = std::this_thread::get_id();
  const auto fail_elsewhere = [&] {
    if (std::this_thread::get_id() != caller) throw std::range_error("from the pool");
  };
  EXPECT_THROW(visiting_sum(more_than_cores(), large, fail_elsewhere), std::range_error);
  EXPECT_THROW(visiting_sum(2, large, [] { throw 5; }), int);
  EXPECT_EQ(threads_used(more_than_cores(), large), more_than_cores());
}

TEST(pool, runs_a_call_from_an_operator_inline) {
  std::atomic<int> visits{0};
  const auto nested = [&] {
    if (visits++ % 512 == 0) {
      EXPECT_EQ(threads_used(4, 1 << 17), 1);
    }
  };
  EXPECT_EQ(visiting_sum(4, large, nested), large * (large - 1) / 2);
}

TEST(pool, serves_many_callers_at_once) {
  std::vector<std::thread> callers;
  for (int k = 1; k <= 8; ++k) {
    callers.emplace_back([k] {
      const std::vector<int> values(300000, k);
      for (int round = 0; round < 100; ++round) {
        EXPECT_EQ(lf::reduce(lf::cpu{.threads = round % 4}, values, lf::sum), 300000 * k);
      }
    });
  }
  for (auto& caller : callers) caller.join();
}

TEST(pool, works_in_a_forked_child) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer allows no new thread after a fork";
#endif
  const int threads = more_than_cores();
  ASSERT_EQ(threads_used(threads, large), threads);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(std::cmp_equal(threads_used(threads, large), threads) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(threads_used(threads, large), threads);
}

TEST(cores, follow_the_affinity) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(lf::detail::on_cpu::usable_cores(), 1);
    EXPECT_EQ(threads_used(0, large), 1);
  }).join();
}

TEST(cores, follow_the_tightest_quota) {
  const std::filesystem::path root = testing::TempDir() + "groups" + std::to_string(getpid());
  const auto write = [&](const char* name, const char* text) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  const auto quota = [&](const char* membership) {
    write("membership", membership);
    return lf::detail::on_cpu::quota_cores((root / "membership").c_str(), root.c_str());
  };
  write("a/cpu.max", "250000 100000\n");
  write("a/b/cpu.max", "max 100000\n");
  write("cpu/cpu.cfs_quota_us", "50000\n");
  write("cpu/cpu.cfs_period_us", "10000\n");
  EXPECT_EQ(quota("0::/a/b\n"), 3);
  EXPECT_EQ(quota("0::/\n"), 0);
  EXPECT_EQ(quota("5:cpuset:/\n4:cpu,cpuacct:/hidden\n"), 5);
  remove_all(root);
}

TEST(float_mode, is_standard_inside_a_call_and_the_callers_after) {
  const std::vector<float> subnormals(1 << 20, std::numeric_limits<float>::denorm_min());
  const std::vector<double> nearly_one{1, 1e-12};
  const std::vector<int> offsets{0, 2};
  const test::odd_float_mode mode;
  // More threads than any other test has, so that some are made in this mode.
  for (const int threads : {1, more_than_cores() + 2}) {
    const lf::cpu cpu{.threads = threads};
    EXPECT_EQ(std::bit_cast<unsigned>(lf::reduce(cpu, subnormals, lf::sum)), 1U << 20);
    float narrowed[3] = {};
    lf::reduce_into(cpu, nearly_one, lf::sum, &narrowed[0]);
    lf::reduce_axes(cpu, nearly_one, {0}, lf::sum, &narrowed[1]);
    lf::reduce_segments(cpu, nearly_one, offsets, lf::sum, &narrowed[2]);
    for (const float x : narrowed) EXPECT_EQ(x, 1);
    EXPECT_TRUE(test::odd_float_mode::is_on());
  }
  EXPECT_THROW(visiting_sum(1, 10, [] { throw 5; }), int);
  EXPECT_TRUE(test::odd_float_mode::is_on());
}

}  // namespace
