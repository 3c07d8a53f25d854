// Counts, indices and addresses that do not fit in 32 bits.
#include "support/calls.hpp"

namespace test {
namespace {

using std::int32_t, std::int64_t;

struct one {
  LF_INLINE int32_t operator()(int64_t /*index*/) const { return 1; }
};
struct rising {
  LF_INLINE std::uint32_t operator()(int64_t index) const {
    return static_cast<std::uint32_t>(index);
  }
};

TEST(HugeHardCases, CountsAreNotCutTo32Bits) {
  on_hardware([](const auto& on) {
    EXPECT_EQ(lf::reduce(on, lf::generate(10'000'000'000, one{}), lf::sum), 10'000'000'000);
  });
}

TEST(HugeHardCases, IndicesDoNotOverflowAtTheEdge) {
  on_hardware([](const auto& on) {
    EXPECT_EQ(lf::reduce(on, lf::generate(0x7fffffff, one{}), lf::argmax).index, 0);
    EXPECT_EQ(lf::reduce(on, lf::generate(1LL << 32, rising{}), lf::argmax).index, 0xffffffff);
  });
}

TEST(HugeHardCases, ArraysOfOverTwoGibibytes) {
  on_hardware([](const auto& on) {
    constexpr int64_t size = (int64_t{1} << 31) + 4100;
    const buffer<std::int8_t> values(size);
    fill_bytes(values.data(), 0, size);
    values.write({9}, size - 3);
    EXPECT_BITS(lf::reduce(on, values.view(), lf::argmax), {9, size - 3});
    const lf::view words(reinterpret_cast<const int32_t*>(values.data()), size / 4);
    EXPECT_EQ(lf::reduce(on, words, lf::sum), 9 << 8);
  });
}

TEST(HugeScansAndWindows, OverTwoToThe31Values) {
  on_hardware([](const auto& on) {
    constexpr std::int64_t size = (std::int64_t{1} << 31) + 5;
    const buffer<std::int8_t> values(size), found(size);
    fill_bytes(values.data(), 0, size);
    values.write({9}, size - 3);
    const auto end_of = [&](const std::vector<std::int64_t>& shape, const auto& call) {
      fill_bytes(found.data() + size - 4, 1, 4);
      call(lf::view<const std::int8_t>(values.data(), shape),
           lf::view<std::int8_t>(found.data(), shape));
      std::vector<std::int8_t> last(4);
      copy_bytes(last.data(), found.data() + size - 4, 4);
      return last;
    };
    const auto scan = [&](const auto& x, const auto& to) { lf::scan(on, x, lf::max, to); };
    EXPECT_BITS(end_of({size}, scan), {0, 9, 9, 9});
    EXPECT_BITS(end_of({size, 1}, scan), {0, 9, 0, 0});
    EXPECT_BITS(end_of({size},
                       [&](const auto& x, const auto& to) {
                         lf::reduce_windows(on, x, {.size = 2}, lf::max, to);
                       }),
                {0, 9, 9, 0});
  });
}

TEST(HugeKeys, OverTwoToThe31Values) {
  on_hardware([](const auto& on) {
    constexpr int64_t size = (int64_t{1} << 31) + 5;
    // Each value is its own key.
    const buffer<std::int8_t> values(size);
    fill_bytes(values.data(), 1, size);
    values.write({2, -1, 3}, size - 3);
    const buffer<int64_t> sums(4);
    lf::reduce_by_key(on, values.view(), values.view(), lf::sum, sums.view());
    EXPECT_BITS(sums.read(), {0, size - 3, 2, 3});
#if defined(LF_HAS_GPU)
    // The places take 16 GiB.
    const lf::key_index index(on, values.view(), 4);
    lf::reduce_by_key(on, values.view(), index, lf::argmax, lf::outputs(lf::discard, sums.view()));
    EXPECT_BITS(sums.read(), {-1, 0, size - 3, size - 1});
#endif
  });
}

}  // namespace
}  // namespace test
