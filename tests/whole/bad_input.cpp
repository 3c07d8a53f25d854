// Bad input is refused by its cause, nothing is written, and the executor goes on working.
#include "support/calls.hpp"

namespace test {
namespace {

TEST(BadInput, UnsoundArrays) {
  on_each_executor([](const auto& on) {
    const buffer<float> values{1, 2, 3};
    const buffer<float> total(1);
    float* const null = nullptr;
    const auto sum = [&](lf::view<float, 1> from, lf::view<float, 1> to) {
      lf::reduce_into(on, from, lf::sum, to);
    };
    EXPECT_REFUSED("input is a null pointer", sum({null, 3}, total.view()));
    EXPECT_REFUSED("input is a null pointer", lf::reduce(on, lf::view(null, 3), lf::sum));
    EXPECT_REFUSED("input has a negative size", sum({values.data(), -1}, total.view()));
    EXPECT_REFUSED("bytes overflows", sum({values.data(), 1LL << 62}, total.view()));
    EXPECT_REFUSED("output is a null pointer", sum(values.view(), {null, 1}));
    EXPECT_REFUSED("needs exactly one element", sum(values.view(), total.view(0, 0)));
    EXPECT_REFUSED("output overlaps input", sum(values.view(), values.view(2, 1)));
    auto* const odd = reinterpret_cast<float*>(reinterpret_cast<char*>(values.data()) + 1);
    EXPECT_REFUSED("input is misaligned", sum({odd, 2}, total.view()));
    EXPECT_TRUE(is_unwritten(total));
    EXPECT_BITS(values.read(), {1, 2, 3});
    EXPECT_EQ(lf::reduce(on, lf::view(null, 0), lf::sum), 0);
    EXPECT_EQ(lf::reduce(on, values.view(), lf::sum), 6);
  });
}

TEST(BadInput, UnlikeLengthsAreBothGiven) {
  on_each_executor([](const auto& on) {
    const buffer<float> values{1, 2, 3};
    const buffer<bool> mask{1, 0};
    const buffer<std::uint32_t> words{1, 2, 3};
    EXPECT_REFUSED("input has shape (3) and input has shape (2)",
                   lf::reduce(on, lf::zip(values.view(), values.view(0, 2)), lf::dot));
    EXPECT_REFUSED("mask has shape (2) and input has shape (3)",
                   lf::reduce(on, lf::where(mask.view(), words.view()), fingerprint{}));
    EXPECT_EQ(lf::reduce(on, lf::zip(values.view(), values.view()), lf::dot), 14);
  });
}

#if !defined(LF_HAS_GPU)
TEST(BadInput, UnsoundExecutors) {
  const std::vector<float> values{1, 2, 3};
  const buffer<float> total(1);
  EXPECT_REFUSED("threads is -1",
                 lf::reduce_into(lf::cpu{.threads = -1}, values, lf::sum, total.data()));
  EXPECT_REFUSED("wave_size is 48",
                 lf::reduce_into(lf::sim{.wave_size = 48}, values, lf::sum, total.data()));
  EXPECT_TRUE(is_unwritten(total));
}
#endif

}  // namespace
}  // namespace test
