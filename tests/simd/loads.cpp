// Every kind of load, then masked min, max and sum, for each type and width.
#include <sys/mman.h>
#include <unistd.h>

#include <limits>

#include "everywhere.hpp"

namespace test {
namespace {

enum class loading { aligned, unaligned, masked, partial, generated };

template <class T>
struct load_case {
  alignas(64) T values[65];
  int width;
  loading kind;
  std::uint64_t keep;
  int count;
};

template <class T>
struct load_outcome {
  T lanes[64];
  lf::tuple<T, T, lf::result_t<decltype(lf::sum), T>> reduced;
};

template <class T, int... Widths>
struct load_and_reduce {
  LF_HOST_DEVICE load_outcome<T> operator()(const load_case<T>& given) const {
    load_outcome<T> out{};
    ((given.width == Widths ? at_width<Widths>(given, out) : void()), ...);
    return out;
  }

  template <int N>
  LF_HOST_DEVICE static void at_width(const load_case<T>& given, load_outcome<T>& out) {
    using lanes = lf::simd<T, N>;
    const T* const from = given.values + 1;
    const auto keep = lf::mask<N>::from_bits(given.keep);
    lanes v;
    if (given.kind == loading::aligned) v = lanes::load_aligned(given.values);
    if (given.kind == loading::unaligned) v = lanes::load(from);
    if (given.kind == loading::masked) v = lanes::load_masked(from, keep);
    if (given.kind == loading::partial) v = lanes::load_partial(from, given.count);
    if (given.kind == loading::generated) v = lanes::generate([from](int i) { return from[i]; });
    v.store(out.lanes);
    out.reduced = lf::reduce(lf::where(keep, v), lf::fuse(lf::min, lf::max, lf::sum));
  }
};

template <class T>
std::vector<load_case<T>> load_cases(std::initializer_list<int> widths) {
  random source(5);
  std::vector<load_case<T>> cases;
  const auto add = [&](int width, loading kind, std::uint64_t keep, int count) {
    cases.push_back({{}, width, kind, keep, count});
    for (T& value : cases.back().values) {
      // Floating-point values are integers, so that a serial sum is exact.
      value = std::is_integral_v<T> ? source.value<T>() : static_cast<T>(source.between(-999, 999));
    }
  };
  for (const int width : widths) {
    for (const loading kind :
         {loading::aligned, loading::unaligned, loading::masked, loading::generated}) {
      for (const std::uint64_t keep : {low_bits(0), low_bits(64), low_bits(width / 2),
                                       ~low_bits(width - 1), source.bits(), source.bits()}) {
        add(width, kind, keep, 0);
      }
    }
    for (int count = -1; count <= width + 1; ++count) {
      add(width, loading::partial, low_bits(count), count);
    }
  }
  return cases;
}

template <class T>
void verify_load(const load_case<T>& given, const load_outcome<T>& out) {
  using limits = std::numeric_limits<T>;
  using total = lf::result_t<decltype(lf::sum), T>;
  T least = limits::has_infinity ? limits::infinity() : limits::max();
  T greatest = limits::has_infinity ? -limits::infinity() : limits::min();
  std::conditional_t<std::is_integral_v<T>, std::uint64_t, T> sum = 0;
  std::vector<T> lanes(64);
  for (int i = 0; i < given.width; ++i) {
    const T value = given.values[given.kind == loading::aligned ? i : i + 1];
    const bool kept = (given.keep >> i & 1) != 0;
    if (kept || (given.kind != loading::masked && given.kind != loading::partial)) lanes[i] = value;
    if (!kept) continue;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    sum += value;
  }
  SCOPED_TRACE(testing::Message() << given.width << " lanes, load "
                                  << static_cast<int>(given.kind));
  EXPECT_TRUE(same_bits(std::vector(out.lanes, out.lanes + 64), lanes));
  EXPECT_TRUE(same_bits(out.reduced, {least, greatest, static_cast<total>(sum)}));
}

/// Every power of two, and `Odd`.
template <class T, int Odd>
void expect_loads() {
  verify_everywhere<load_and_reduce<T, 1, 2, 4, 8, 16, 32, 64, Odd>>(
      load_cases<T>({1, 2, 4, 8, 16, 32, 64, Odd}), verify_load<T>);
}

TEST(simd_loads, int8) { expect_loads<std::int8_t, 35>(); }
TEST(simd_loads, uint8) { expect_loads<std::uint8_t, 3>(); }
TEST(simd_loads, int16) { expect_loads<std::int16_t, 17>(); }
TEST(simd_loads, uint16) { expect_loads<std::uint16_t, 7>(); }
TEST(simd_loads, int32) { expect_loads<std::int32_t, 9>(); }
TEST(simd_loads, uint32) { expect_loads<std::uint32_t, 6>(); }
TEST(simd_loads, int64) { expect_loads<std::int64_t, 3>(); }
TEST(simd_loads, uint64) { expect_loads<std::uint64_t, 12>(); }
TEST(simd_loads, float32) { expect_loads<float, 63>(); }
TEST(simd_loads, float64) { expect_loads<double, 5>(); }

/// Adds 1 to the `count` values before `end` through partial loads and stores, and 1 more through a
/// masked load. Gives their sum.
template <class T, int N>
LF_HOST_DEVICE int raise_tail(T* end, int count) {
  using lanes = lf::simd<T, N>;
  T* const from = end - count;
  (lanes::load_partial(from, count) + 1).store_partial(from, count);
  const auto tail = lf::mask<N>::first(count);
  return static_cast<int>(lf::reduce(lf::where(tail, lanes::load_masked(from, tail) + 1), lf::sum));
}

template <class T, int N>
void expect_no_fault(char* end) {
  for (int count = 0; count <= N; ++count) {
    std::fill_n(reinterpret_cast<T*>(end) - count, count, T{1});
    EXPECT_EQ((raise_tail<T, N>(reinterpret_cast<T*>(end), count)), 3 * count);
  }
}

TEST(simd_loads, stop_before_an_unmapped_page) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* const pages = mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  ASSERT_EQ(mprotect(pages, page, PROT_READ | PROT_WRITE), 0);
  char* const end = static_cast<char*>(pages) + page;
  expect_no_fault<std::int8_t, 64>(end);
  expect_no_fault<std::int16_t, 5>(end);
  expect_no_fault<float, 16>(end);
  expect_no_fault<double, 3>(end);
  munmap(pages, 2 * page);
}

struct raise_tail_once {
  float* end;
  int* out;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread /*t*/) const {
    *out = raise_tail<float, 16>(end, 5);
  }
};

TEST(simd_loads, stop_at_the_end_of_an_allocation) {
  on_each_kernel_executor([](const auto& executor) {
    const buffer input(std::vector(1 << 19, 1.0F));  // A whole page of a GPU's.
    const buffer<int> out(1);
    lf::launch(executor, 1, 1, raise_tail_once{input.data() + input.size(), out.data()});
    EXPECT_EQ(out.read(0), 15);
  });
}

}  // namespace
}  // namespace test
