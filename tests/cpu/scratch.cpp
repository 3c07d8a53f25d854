// A call takes at most 1% of its input plus 4 MiB, however many threads it is given.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <lanefold/lanefold.hpp>
#include <new>
#include <thread>

namespace lf = lanefold;

namespace {

using std::int64_t;

/// Scratch is the library's only array from `new`.
std::atomic<int64_t> array_bytes{0};

constexpr int64_t size = 1 << 22;

/// `call(executor, values)` reduces `size` floats. Threads keep their scratch, so it runs on new
/// ones, in a child.
template <class Call>
void expect_little_scratch(const Call& call) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer allows no new thread after a fork";
#endif
  constexpr int64_t limit = size * 4 / 100 + (4 << 20);
  const std::vector<float> values(size, 1);
  for (const int threads : {1, 16, 200}) {
    const pid_t child = fork();
    if (child == 0) {
      array_bytes = 0;
      std::thread([&] { call(lf::cpu{.threads = threads}, values.data()); }).join();
      _exit(static_cast<int>(std::min<int64_t>((100 * array_bytes + limit - 1) / limit, 255)));
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFEXITED(status));
    const int percent_of_limit = WEXITSTATUS(status);
    EXPECT_GT(percent_of_limit, 0) << "no allocation was seen";
    EXPECT_LE(percent_of_limit, 100) << threads << " threads";
  }
}

template <class Op>
void expect_little_scratch_in_every_shape(const Op& op) {
  std::vector<lf::result_t<Op, float>> out(size / 4);
  for (const int64_t width : {4, 2048, 16384, 1 << 20}) {
    for (const int axis : {0, 1}) {
      SCOPED_TRACE(testing::Message() << "rows of " << width << ", axis " << axis);
      expect_little_scratch([&](lf::cpu cpu, const float* values) {
        lf::reduce_axes(cpu, lf::view(values, {size / width, width}), {axis}, op,
                        lf::view(out.data(), axis == 0 ? width : size / width));
      });
    }
  }
  // Runs of 4 are gathered from lists.
  expect_little_scratch([&](lf::cpu cpu, const float* values) {
    lf::reduce_axes(cpu, lf::view(values, {size / 8, 2, 4}), {0, 2}, op, lf::view(out.data(), 2));
  });
  std::vector<int64_t> offsets{0};
  for (int64_t at = size / 2; at <= size; at += 128) offsets.push_back(at);
  expect_little_scratch([&](lf::cpu cpu, const float* values) {
    lf::reduce_segments(cpu, lf::view(values, size), offsets, op,
                        lf::view(out.data(), offsets.size() - 1));
  });
}

TEST(forked_scratch, is_bounded_for_a_small_state) {
  expect_little_scratch_in_every_shape(lf::sum);
}

TEST(forked_scratch, is_bounded_for_a_large_state) {
  expect_little_scratch_in_every_shape(lf::fuse(lf::argmin, lf::argmax, lf::mean, lf::variance));
}

TEST(forked_scratch, is_bounded_for_exact_sums) {
  expect_little_scratch_in_every_shape(lf::map([](float x) -> double { return x; }, lf::exact_sum));
}

}  // namespace

void* operator new[](std::size_t bytes) {
  array_bytes += static_cast<int64_t>(bytes);
  return ::operator new(bytes);
}
void operator delete[](void* memory) noexcept { ::operator delete(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { ::operator delete(memory); }
