// Each output of reduce_axes has the bits of its row alone, for any shape, strides and axes.
#include "support/calls.hpp"
#include "support/shapes.hpp"
#include "support/user_types.hpp"

namespace test {
namespace {

template <class T, input Input = input::plain, class Op, class... Effort>
void axes(const Op& op, Effort... depth) {
  check_everywhere<call::axes, T, Input>(op, depth...);
}

TEST(Axes, FloatSum) { axes<float>(lf::sum, effort::thorough); }
TEST(Axes, BfloatSum) { axes<lf::bfloat16>(lf::sum); }
TEST(Axes, ByteArgmax) { axes<std::int8_t>(lf::argmax); }
TEST(Axes, FloatMean) { axes<float>(lf::mean); }
TEST(Axes, DoubleVariance) { axes<double>(lf::variance(1)); }
TEST(Axes, VarianceSkippingNans) { axes<float>(skipping(lf::variance)); }
TEST(Axes, ExactSum) { axes<double>(lf::exact_sum); }
TEST(Axes, Dot) { axes<float, input::zipped>(lf::dot); }
TEST(Axes, EveryBracketAndIndex) { axes<std::uint32_t>(fingerprint{}, effort::thorough); }
TEST(Axes, MaskedValuesKeepTheirPlaces) {
  axes<float, input::masked>(fusing(fingerprint{}, lf::argmin));
}
TEST(Axes, TwelveByteValues) { axes<triangle<std::uint32_t>>(triangle_product<std::uint32_t>()); }

TEST(Axes, ATransposeHasTheSameSum) {
  on_each_executor([](const auto& on) {
    const auto values = random_values<float>(77L * 301);
    const buffer x(values);
    EXPECT_BITS(lf::reduce(on, lf::view(x.data(), {301, 77}, {1, 301}), lf::sum),
                reference(lf::sum, values));
  });
}

TEST(Axes, InitCountsOnceAnOutputAndPartsAreConvertedAndSpread) {
  on_each_executor([](const auto& on) {
    for (const std::int64_t length : {0, 3, 100'001}) {
      const buffer ones(std::vector<std::int16_t>(2 * length, 1));
      for (const int axis : {0, 1}) {
        const lf::view x(ones.data(), {axis == 0 ? length : 2, axis == 0 ? 2 : length});
        const buffer<double> totals{-1, -1, -1};
        lf::reduce_axes(on, x, {axis}, lf::sum, lf::view(totals.data(), {2}, {2}), 100);
        const auto total = static_cast<double>(length + 100);
        EXPECT_BITS(totals.read(), {total, -1, total});
      }
    }
    const buffer<std::int8_t> x{1, 9, 2, 7, 3, 8};
    const buffer<float> found(6);
    const auto column = [&](int k) { return lf::view(found.data() + k, {3}, {2}); };
    lf::reduce_axes(on, lf::view(x.data(), {2, 3}), {-2}, lf::argmax,
                    lf::outputs(column(0), column(1)));
    EXPECT_BITS(found.read(), {7, 1, 9, 0, 8, 1});
  });
}

TEST(Axes, AnOutputInEverySecondSlotLeavesTheOthersUntouched) {
  on_each_executor([](const auto& on) {
    const buffer ones(std::vector(12, 1.0F));
    const buffer slots(std::vector(6, -1.0F));
    lf::reduce_axes(on, lf::view(ones.data(), {4, 3}), {0}, lf::sum,
                    lf::view(slots.data(), {3}, {2}));
    EXPECT_BITS(slots.read(), {4, -1, 4, -1, 4, -1});
  });
}

TEST(Axes, AnOutputMayBeASpareColumnOfTheInput) {
  on_each_executor([](const auto& on) {
    const buffer<float> x{1, 2, 0, 3, 4, 0};
    lf::reduce_axes(on, lf::view(x.data(), {2, 2}, {3, 1}), {1}, lf::sum,
                    lf::view(x.data() + 2, {2}, {3}));
    EXPECT_BITS(x.read(), {1, 2, 3, 3, 4, 7});
  });
}

TEST(Axes, BadInputIsRefused) {
  on_each_executor([](const auto& on) {
    const buffer values(counting<float>(6));
    const buffer<float> totals(3);
    const lf::view<float> x = lf::view(values.data(), {2, 3});
    const auto sum = [&](const lf::view<float>& from, const extents& along,
                         const lf::view<float>& to) {
      lf::reduce_axes(on, from, along, lf::sum, to);
    };
    EXPECT_REFUSED("axes has 2, which is out of range", sum(x, {2}, totals.view()));
    EXPECT_REFUSED("axes has -3, which is out of range", sum(x, {-3}, totals.view()));
    EXPECT_REFUSED("axes repeats axis 0", sum(x, {0, -2}, totals.view()));
    EXPECT_REFUSED("axes has more than 32", sum(x, extents(33), totals.view()));
    EXPECT_REFUSED("output has shape (3), and needs (2) or (2, 1)", sum(x, {1}, totals.view()));
    EXPECT_REFUSED("output has shape (3, 1)", sum(x, {0}, lf::view(totals.data(), {3, 1})));
    EXPECT_REFUSED("output overlaps input", sum(x, {0}, values.view(3, 3)));
    EXPECT_REFUSED("output overlaps itself", sum(x, {0}, lf::view(totals.data(), {3}, {0})));
    EXPECT_REFUSED("product overflows",
                   sum(lf::view(values.data(), {1LL << 62, 3}, {0, 1}), {0}, totals.view()));
    EXPECT_TRUE(is_unwritten(totals));
    sum(x, {0}, totals.view());
    EXPECT_BITS(totals.read(), {5, 7, 9});
  });
}

TEST(HugeAxes, TheMeanOfLongColumnsDoesNotStall) {
  on_each_executor([](const auto& on) {
    const buffer ones(std::vector(40'000'000, 1.0F));
    const buffer<float> means(2);
    lf::reduce_axes(on, lf::view(ones.data(), {20'000'000, 2}), {0}, lf::mean, means.view());
    EXPECT_BITS(means.read(), {1, 1});
  });
}

TEST(HugeAxes, OverTwoToThe31Elements) {
  on_hardware([](const auto& on) {
    constexpr std::int64_t few = 1025;
    constexpr std::int64_t many = (1 << 21) + 3;
    const buffer<std::int8_t> values(few * many);
    fill_bytes(values.data(), 0, values.size());
    values.write({9}, values.size() - 2);
    for (const auto& [rows, columns] : {std::pair{few, many}, std::pair{many, few}}) {
      for (const int axis : {0, 1}) {
        std::vector<lf::indexed<std::int8_t>> right(axis == 0 ? columns : rows);
        right[axis == 0 ? columns - 2 : rows - 1] = {9, axis == 0 ? rows - 1 : columns - 2};
        const buffer<lf::indexed<std::int8_t>> found(right.size());
        lf::reduce_axes(on, lf::view(values.data(), {rows, columns}), {axis}, lf::argmax,
                        found.view());
        EXPECT_BITS(found.read(), right) << rows << " rows, axis " << axis;
      }
    }
    const lf::view two_axes(values.data() + 1, {few, many - 1}, {many, 1});
    EXPECT_BITS(lf::reduce(on, two_axes, lf::argmax), {9, two_axes.size() - 2});
  });
}

}  // namespace
}  // namespace test
