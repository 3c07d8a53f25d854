// Running out of memory, and an exception from a user's operator, reach the caller of any kind of
// call. The next call then works.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "allocation.hpp"
#include "support/calls.hpp"

namespace test {
namespace {

using std::int64_t;

/// An addition that can be made to throw.
struct fragile_add {
  const std::function<void()>* trap;

  int64_t operator()(int64_t a, int64_t b) const {
    if (trap != nullptr) (*trap)();
    return a + b;
  }
};

enum class kind { whole, rows, columns, segments };
constexpr kind kinds[] = {kind::whole, kind::rows, kind::columns, kind::segments};

/// Sums of ones, in two long parts. A call allocates only what the library does.
class sums {
 public:
  explicit sums(int64_t half) : _ones(2 * half, 1), _half(half) {}

  template <class Executor>
  bool are_right(const Executor& on, kind call, const std::function<void()>* trap = nullptr) const {
    const auto add = lf::fold(fragile_add{trap}, int64_t{0});
    if (call == kind::whole) return lf::reduce(on, _ones, add) == 2 * _half;
    int64_t totals[2] = {};
    if (call == kind::segments) {
      const int64_t offsets[] = {0, _half, 2 * _half};
      lf::reduce_segments(on, _ones, offsets, add, totals);
    } else {
      const bool rows = call == kind::rows;
      const lf::view matrix(_ones.data(), {rows ? 2 : _half, rows ? _half : 2});
      lf::reduce_axes(on, matrix, {rows ? 1 : 0}, add, totals);
    }
    return totals[0] == _half && totals[1] == _half;
  }

 private:
  std::vector<int64_t> _ones;
  int64_t _half;
};

/// More threads than cores, so that each is sure to get work.
lf::cpu crowded_cpu() {
  return {.threads = static_cast<int>(std::thread::hardware_concurrency()) + 2};
}

enum outcome : int { had_enough = 10, did_without, threw, wrong };

/// Runs `body` in a child, on a new thread, where the library has yet to allocate anything.
int in_a_new_process(const std::function<outcome()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    std::thread([&] { _exit(body()); }).join();
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : wrong;
}

/// Makes a call, ends the shortage with `relieve`, which says whether it was felt, and calls again.
outcome through_a_shortage(const std::function<bool()>& is_right,
                           const std::function<bool()>& relieve) {
  try {
    const bool right = is_right();
    const bool felt = relieve();
    return right && is_right() ? (felt ? did_without : had_enough) : wrong;
  } catch (const std::bad_alloc&) {
    relieve();
    return is_right() ? threw : wrong;
  }
}

template <class Executor>
void fail_each_allocation(const Executor& on, const sums& given) {
  for (const kind call : kinds) {
    const std::function<bool()> is_right = [&] { return given.are_right(on, call); };
    const std::function<bool()> relieve = lift_allocation_limit;
    int exceptions = 0;
    // After the first 64 they repeat, for each thread or block.
    for (int64_t allowed = 0, found = 0; found != had_enough; allowed += 1 + allowed / 64 * 7) {
      found = in_a_new_process([&] {
        limit_allocations(allowed);
        return through_a_shortage(is_right, relieve);
      });
      ASSERT_TRUE(found == had_enough || found == did_without || found == threw)
          << "call " << static_cast<int>(call) << ", after " << allowed << " allocations";
      exceptions += found == threw;
    }
    EXPECT_GT(exceptions, 0) << "call " << static_cast<int>(call);
  }
}

TEST(OutOfMemory, AtEachAllocationOfTheCpu) {
  // A whole array of up to 256 KiB would allocate nothing.
  fail_each_allocation(lf::cpu{.threads = 1}, sums(1 << 16));
  fail_each_allocation(lf::cpu{.threads = 4}, sums(1 << 18));
}

TEST(OutOfMemory, AtEachAllocationOfTheSimulator) {
  fail_each_allocation(lf::sim{.wave_size = 64}, sums(1 << 14));
}

/// The stacks of threads and fibers come from the system, and not from `operator new`.
template <class Executor>
int with_no_address_space(const Executor& on) {
  const sums given(1 << 18);
  return in_a_new_process([&] {
    rlimit usual{};
    getrlimit(RLIMIT_AS, &usual);
    const rlimit none{0, usual.rlim_max};
    setrlimit(RLIMIT_AS, &none);
    return through_a_shortage([&] { return given.are_right(on, kind::columns); },
                              [&] { return setrlimit(RLIMIT_AS, &usual) == 0; });
  });
}

TEST(OutOfMemory, ForStacks) {
#if defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "AddressSanitizer aborts when it cannot map memory of its own";
#endif
  const int on_cpu = with_no_address_space(crowded_cpu());
  EXPECT_TRUE(on_cpu == did_without || on_cpu == threw) << on_cpu;
  EXPECT_EQ(with_no_address_space(lf::sim{}), threw);
}

TEST(AnOperatorsException, ComesFromAPoolThread) {
  const sums given(1 << 20);
  const std::function<void()> elsewhere = [caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != caller) throw std::range_error("from the pool");
  };
  for (const kind call : kinds) {
    EXPECT_TRUE(refuses<std::range_error>(
        "from the pool", [&] { given.are_right(crowded_cpu(), call, &elsewhere); }));
    EXPECT_TRUE(given.are_right(crowded_cpu(), call));
  }
}

TEST(AnOperatorsException, ComesFromAnyStageOfACall) {
  const sums given(1 << 15);
  on_each_executor([&](const auto& on) {
    for (const kind call : kinds) {
      std::atomic<int64_t> left{0};
      const std::function<void()> trap = [&] {
        if (--left == 0) throw std::range_error("sprung");
      };
      ASSERT_TRUE(given.are_right(on, call, &trap));
      const int64_t all = -left;
      for (const int64_t turn : {int64_t{1}, all / 2, all}) {
        left = turn;
        EXPECT_TRUE(refuses<std::range_error>("sprung", [&] { given.are_right(on, call, &trap); }));
        EXPECT_TRUE(given.are_right(on, call));
      }
    }
  });
}

}  // namespace
}  // namespace test
