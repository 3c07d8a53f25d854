// Each output of reduce_segments has the bits of its segment alone, for any mix of lengths.
#include "support/calls.hpp"
#include "support/shapes.hpp"
#include "support/user_types.hpp"

namespace test {
namespace {

template <class T, input Input = input::plain, class Op, class... Effort>
void segments(const Op& op, Effort... depth) {
  check_everywhere<call::segments, T, Input>(op, depth...);
}

TEST(Segments, FloatSum) { segments<float>(lf::sum, effort::thorough); }
TEST(Segments, HalfMax) { segments<lf::float16>(lf::max); }
TEST(Segments, ByteArgmax) { segments<std::int8_t>(lf::argmax); }
TEST(Segments, DoubleStatistics) { segments<double>(fusing(lf::mean, lf::variance)); }
TEST(Segments, ExactSum) { segments<float>(lf::exact_sum); }
TEST(Segments, Dot) { segments<double, input::zipped>(lf::dot); }
TEST(Segments, EveryBracketAndIndex) { segments<std::uint32_t>(fingerprint{}, effort::thorough); }
TEST(Segments, MaskedValuesKeepTheirPlaces) { segments<float, input::masked>(fingerprint{}); }
TEST(Segments, ThreeByteValues) {
  segments<triangle<std::uint8_t>>(triangle_product<std::uint8_t>());
}

template <class Offset, class Executor>
void check_offset_type(const Executor& on) {
  // The last offset has its top bit set where the type is narrow and unsigned.
  const auto end =
      static_cast<Offset>(std::min<std::uint64_t>(std::numeric_limits<Offset>::max(), 70'000));
  const buffer ones(std::vector(end, 1.0F));
  const buffer<Offset> offsets{end, 99, 7, 99, 7, 99, 2};
  const buffer<float> totals(3);
  lf::reduce_segments(on, ones.view(), lf::view(offsets.data() + 6, {4}, {-2}), lf::sum,
                      totals.view());
  EXPECT_BITS(totals.read(), {5, 0, static_cast<float>(end - 7)});
}

TEST(Segments, OffsetsHaveAnyTypeAndStride) {
  on_each_executor([](const auto& on) {
    check_offset_type<std::int8_t>(on);
    check_offset_type<std::uint8_t>(on);
    check_offset_type<std::int16_t>(on);
    check_offset_type<std::uint16_t>(on);
    check_offset_type<std::int32_t>(on);
    check_offset_type<std::uint32_t>(on);
    check_offset_type<std::uint64_t>(on);
  });
}

TEST(Segments, InitCountsOnceASegment) {
  on_each_executor([](const auto& on) {
    const auto values = random_values<affine>(200'000);
    const extents cuts{1, 1, 4, 100, 200'000, 200'000};
    std::vector<affine> right(cuts.size() - 1, {3, 5});
    for (std::size_t k = 0; k < right.size(); ++k) {
      for (std::int64_t i = cuts[k]; i < cuts[k + 1]; ++i)
        right[k] = compose{}(right[k], values[i]);
    }
    const buffer<affine> found(right.size());
    const buffer maps(values);
    const buffer offsets(cuts);
    lf::reduce_segments(on, maps.view(), offsets.view(), lf::fold(compose{}), found.view(),
                        affine{3, 5});
    EXPECT_BITS(found.read(), right);
  });
}

TEST(Segments, PartsAreConvertedAndSpread) {
  on_each_executor([](const auto& on) {
    const buffer<std::int8_t> values{1, 9, 2, 7, 8};
    const buffer<int> offsets{0, 3, 3, 5};
    const buffer<float> tops(3);
    const buffer<int> places{7, 7, 7, 7, 7};
    lf::reduce_segments(on, values.view(), offsets.view(), lf::argmax,
                        lf::outputs(tops.view(), lf::view(places.data(), {3}, {2})));
    EXPECT_BITS(tops.read(), {9, -128, 8});
    EXPECT_BITS(places.read(), {1, 7, -1, 7, 1});
  });
}

struct own_index {
  LF_INLINE std::int64_t operator()(std::int64_t index) const { return index; }
};

/// Calls `body(executor)` with those whose kernels are given bad offsets.
template <class Body>
void on_each_clamping_executor(const Body& body) {
#if defined(LF_HAS_GPU)
  on_each_kernel_executor(body);
#else
  at_each_wave_size([&](const lf::sim& sim) { body(unchecked_sim{sim}); });
#endif
}

// With several zones for each wave that the machine holds, the last zones are cut into parts.
TEST(Segments, EveryValueCountsOnceInALongGrid) {
  on_each_clamping_executor([](const auto& on) {
    constexpr std::int64_t size = 900'000 * machine_scale * machine_scale;
    random source(1);
    for (const std::int64_t longest : {300, 20'000, 900'000}) {
      extents cuts{0};
      std::vector<std::int64_t> right;
      for (std::int64_t begin = 0; begin < size; begin = cuts.back()) {
        const std::int64_t end = begin + source.between(0, source.one_in(2) ? 9 : longest);
        cuts.push_back(std::min(end, size));
        right.push_back((begin + cuts.back() - 1) * (cuts.back() - begin) / 2);
      }
      const buffer<std::int64_t> totals(right.size());
      const auto sum = [&](const extents& at) {
        const buffer offsets(at);
        lf::reduce_segments(on, lf::generate(size, own_index{}), offsets.view(), lf::sum,
                            totals.view());
        return totals.read();
      };
      // Offsets that fall must leave nothing behind for the next call.
      extents falling = cuts;
      for (auto& cut : falling) cut += source.one_in(9) ? source.between(-99'999, 99'999) : 0;
      sum(falling);
      EXPECT_BITS(sum(cuts), right) << longest;
    }
  });
}

TEST(Segments, BadArraysAreRefused) {
  on_each_executor([](const auto& on) {
    const buffer values(counting<float>(6));
    const buffer<int> offsets{0, 2, 6};
    const buffer<float> totals(2);
    const auto sum = [&](lf::view<float, 1> from, const lf::view<int>& cuts,
                         lf::view<float, 1> to) {
      lf::reduce_segments(on, from, cuts, lf::sum, to);
    };
    const auto x = values.view();
    EXPECT_REFUSED("offsets is empty", sum(x, offsets.view(0, 0), totals.view()));
    EXPECT_REFUSED("offsets is a null pointer", sum(x, {nullptr, 3}, totals.view()));
    EXPECT_REFUSED("offsets has shape (3, 1)",
                   sum(x, lf::view(offsets.data(), {3, 1}), totals.view()));
    EXPECT_REFUSED("3 offsets need shape (2)", sum(x, offsets.view(), totals.view(0, 1)));
    EXPECT_REFUSED("output overlaps input", sum(x, offsets.view(), values.view(4, 2)));
    EXPECT_REFUSED("output overlaps offsets",
                   sum(x, offsets.view(), {reinterpret_cast<float*>(offsets.data()), 2}));
    EXPECT_TRUE(is_unwritten(totals));
    sum(x, offsets.view(), totals.view());
    EXPECT_BITS(totals.read(), {3, 18});
  });
}

// The input is ones between NaNs, so a read beyond it shows in a sum.
TEST(Segments, BadOffsetsStayInsideTheArrays) {
  on_each_clamping_executor([](const auto& on) {
    constexpr std::int64_t size = 37'500 * machine_scale;
    constexpr std::int64_t guard = 4096;
    const buffer values(std::vector(size + 2 * guard, not_a_number));
    values.write(std::vector(size, 1.0F), guard);
    const std::int64_t wild[] = {0, size, -1, size + 1, INT64_MIN, INT64_MAX};
    random source(1);
    for (int round = 0; round < 60; ++round) {
      const std::int64_t count = source.between(1, round % 2 == 0 ? 5 : 375 * machine_scale);
      extents cuts(count + 1);
      for (auto& cut : cuts)
        cut = source.one_in(1 + round % 3) ? wild[source.between(0, 5)]
                                           : source.between(-99, size + 99);
      const buffer offsets(cuts);
      const buffer totals(std::vector(count + 2 * guard, -1.0F));
      lf::reduce_segments(on, values.view(guard, size), offsets.view(), lf::sum,
                          totals.view(guard, count));
      const std::vector<float> found = totals.read();
      for (std::int64_t k = -guard; k < count + guard; ++k) {
        const float total = found[guard + k];
        ASSERT_TRUE(k < 0 || k >= count ? total == -1 : !std::isnan(total)) << round << ", " << k;
      }
    }
    const buffer<int> offsets{0, 5, size};
    const buffer<float> totals(2);
    lf::reduce_segments(on, values.view(guard, size), offsets.view(), lf::sum, totals.view());
    EXPECT_BITS(totals.read(), {5, size - 5});
  });
}

#if !defined(LF_HAS_GPU)
TEST(Segments, BadOffsetsAreRefused) {
  on_each_executor([](const auto& on) {
    const auto values = counting<float>(6);
    const buffer<float> totals(3);
    const auto sum = [&](const auto& cuts) {
      lf::reduce_segments(on, values, cuts, lf::sum, totals.view());
    };
    EXPECT_REFUSED("offsets fall: offsets[2] is 1 after 4", sum(std::vector{0, 4, 1, 6}));
    EXPECT_REFUSED("offsets[3] is 7, past the end of the 6 values", sum(std::vector{0, 1, 2, 7}));
    EXPECT_REFUSED("offsets[0] is negative: -1", sum(std::vector{-1, 1, 2, 3}));
    EXPECT_REFUSED("offsets[1] is 18446744073709551615, past the end",
                   sum(std::vector<std::uint64_t>{0, UINT64_MAX, 2, 3}));
    EXPECT_TRUE(is_unwritten(totals));
    sum(std::vector{0, 1, 2, 6});
    EXPECT_BITS(totals.read(), {1, 2, 18});
  });
}
#endif

TEST(HugeSegments, OverTwoToThe31Elements) {
  on_hardware([](const auto& on) {
    constexpr std::int64_t edge = std::int64_t{1} << 31;
    const buffer<std::int8_t> values(edge + 1000);
    fill_bytes(values.data(), 0, values.size());
    values.write({9, 0, 0, 7}, edge + 100);
    const buffer<std::uint32_t> offsets{1, 3, edge + 101, edge + 101, edge + 1000};
    const buffer<lf::indexed<std::int8_t>> found(4);
    lf::reduce_segments(on, values.view(), offsets.view(), lf::argmax, found.view());
    EXPECT_BITS(found.read(), {{0, 0}, {9, edge + 97}, {-128, -1}, {7, 2}});
  });
}

}  // namespace
}  // namespace test
