// The loops in headers: users' operators, staging, masks, and the shapes that need copies.
#include <atomic>
#include <numeric>

#include "cpu/shapes.hpp"
#include "support/operators.hpp"

namespace {

using std::int64_t;

TEST(portable_loops, keep_every_bracket_and_index) {
  test::expect_every_shape<std::uint8_t>(test::fingerprint{});
  test::expect_every_shape<double>(test::fingerprint{});
}

TEST(portable_loops, keep_every_bracket_and_index_of_structs) {
  using triple = lf::array<std::uint32_t, 3>;
  struct of_triples : test::fingerprint {
    std::uint64_t lift(const triple& x, int64_t index) const {
      return fingerprint::lift(x[0] + 3 * x[1] + 5 * x[2], index);
    }
  };
  const auto words = test::random_values<std::uint32_t>(test::most_values);
  std::vector<triple> values(words.size());
  for (std::size_t i = 0; i < words.size(); ++i) values[i] = {words[i], words[i / 2], words[i / 3]};
  test::expect_every_shape<triple>(of_triples{}, values);
}

TEST(portable_loops, fuse_no_multiplication_into_an_addition) {
  const auto rounded_twice = [](float a, float b) { return a * 0.7F + b; };
  test::expect_every_shape<float>(lf::fold(rounded_twice, 0.0F),
                                  test::random_values<float>(test::most_values));
}

// These are shuffled in registers, and a long line is read in parts.
template <class T, class Function>
void expect_folds(const Function& function) {
  const auto op = lf::fold(function, T{});
  const auto values = test::random_values<T>(2 * test::most_values + 77);
  test::expect_every_shape<T>(op, values);
  for (const int64_t count : {63, 64, 512, 4096 + 64, 8192, 8192 + 256, 65536, 2 * 131072 + 77}) {
    const auto expected = test::reference(op, count, [&](int64_t i) { return values[i]; });
    for (const std::string& target : lf::detail::cpu_targets()) {
      const lf::detail::forced_cpu_target forced(target);
      const T actual = lf::reduce(lf::cpu{.threads = 1}, lf::view(values.data(), count), op);
      ASSERT_TRUE(test::same_bits(actual, expected)) << target << ", " << count << " values";
    }
  }
}

TEST(folds_of_numbers, keep_every_bracket) {
  const auto mix = [](auto a, auto b) { return (a ^ a >> 7) * 3 + b * 5 + 1; };
  expect_folds<std::uint32_t>(mix);
  expect_folds<std::uint64_t>(mix);
}

struct hooked : test::fingerprint {
  std::atomic<int>* tiles;

  std::uint64_t tile(const lf::array<int, 4>& x, int64_t first) const {
    ++*tiles;
    return combine(combine(lift(x[0], first), lift(x[1], first + 1)),
                   combine(lift(x[2], first + 2), lift(x[3], first + 3)));
  }
};

TEST(portable_loops, use_an_operators_tile) {
  std::atomic<int> tiles{0};
  const auto values = test::random_values<int>(4003);
  EXPECT_EQ(lf::reduce(lf::cpu{}, values, hooked{{}, &tiles}),
            test::reference(test::fingerprint{}, values));
  EXPECT_EQ(tiles, 1000);
}

TEST(staging, drops_masked_values) {
  const auto op = lf::fuse(lf::sum, lf::argmax, lf::variance, lf::mean, test::fingerprint{});
  for (const int rarity : {1, 2, 40}) {
    test::random source(rarity);
    std::vector<std::uint8_t> mask(test::most_values);
    for (auto& each : mask) each = source.one_in(rarity) ? 3 : 0;
    auto values = test::random_values<float>(test::most_values);
    for (float& x : values) x = rarity == 40 && source.one_in(2) ? -INFINITY : x;
    test::expect_every_shape<float>(
        op, values,
        [&](const auto& view) { return lf::where(view(mask.data()), view(values.data())); },
        [&](int64_t place) { return mask[place] != 0; });
  }
}

// Masked-out values are marked as NaNs.
TEST(staging, counts_a_kept_nan_of_every_bit) {
  std::vector<float> values(1000, 1);
  std::vector<std::uint8_t> mask(values.size(), 1);
  values[500] = std::bit_cast<float>(~0U);
  mask[3] = 0;
  EXPECT_TRUE(std::isnan(lf::reduce(lf::cpu{}, lf::where(mask, values), lf::variance)));
  mask[500] = 0;
  EXPECT_EQ(lf::reduce(lf::cpu{}, lf::where(mask, values), lf::variance), 0);
}

TEST(staging, skips_nans) {
  test::expect_every_shape<double>(lf::skip_nan(lf::fuse(lf::min, lf::argmin, lf::stddev)));
}

TEST(staging, runs_a_function_once_for_all_parts_of_a_fuse) {
  std::atomic<int> calls{0};
  const auto input = lf::generate(10000, [&](int64_t i) { return ++calls, static_cast<int>(i); });
  const auto [low, high, total] = lf::reduce(lf::cpu{}, input, lf::fuse(lf::min, lf::max, lf::sum));
  EXPECT_EQ(calls, 10000);
  EXPECT_EQ(std::tuple(low, high, total), std::tuple(0, 9999, 49995000));
}

/// The place of row-major number `index` over the axes of one kind.
int64_t place_of(int64_t index, const std::vector<int64_t>& shape,
                 const std::vector<int64_t>& strides, unsigned chosen) {
  int64_t place = 0;
  for (auto d = shape.size(); d-- > 0;) {
    if ((chosen >> d & 1) == 0) continue;
    place += index % shape[d] * strides[d];
    index /= shape[d];
  }
  return place;
}

TEST(tiles, cover_any_axes_and_strides) {
  test::random source(9);
  const auto values = test::random_values<std::uint16_t>(1 << 22);
  for (int round = 0; round < 400; ++round) {
    const auto rank = static_cast<std::size_t>(source.between(1, 5));
    std::vector<int64_t> shape(rank), strides(rank), axes, kept;
    int64_t span = 1, start = 0, length = 1, outputs = 1;
    const auto turn = static_cast<std::size_t>(source.one_in(3) ? source.between(0, 4) : 0);
    for (auto k = rank; k-- > 0;) {
      const auto d = (k + turn) % rank;
      const int64_t most = source.one_in(2) ? 4 : (source.one_in(3) ? 6000 : 90);
      shape[d] = source.between(1, std::clamp<int64_t>(200000 / span, 1, most));
      strides[d] = span * (source.one_in(8) ? source.between(-1, 2) : 1);
      if (strides[d] < 0) start -= (shape[d] - 1) * strides[d];
      span = std::max(span, std::abs(strides[d]) * shape[d]) + (source.one_in(4) ? 1 : 0);
    }
    const auto reduced = static_cast<unsigned>(source.bits());
    for (std::size_t d = 0; d < rank; ++d) {
      const bool goes = (reduced >> d & 1) != 0;
      (goes ? length : outputs) *= shape[d];
      if (goes) axes.push_back(static_cast<int64_t>(d));
      kept.push_back(goes ? 1 : shape[d]);
    }
    std::vector<std::uint64_t> expected(outputs), actual(outputs);
    for (int64_t k = 0; k < outputs; ++k) {
      const int64_t origin = start + place_of(k, shape, strides, ~reduced);
      expected[k] = test::reference(test::fingerprint{}, length, [&](int64_t i) {
        return values[origin + place_of(i, shape, strides, reduced)];
      });
    }
    lf::reduce_axes(lf::cpu{.threads = static_cast<int>(source.between(1, 7))},
                    lf::view(values.data() + start, shape, strides), axes, test::fingerprint{},
                    lf::view(actual.data(), kept));
    ASSERT_TRUE(test::same_bits(actual, expected))
        << testing::PrintToString(std::tuple(shape, strides, axes));
  }
}

}  // namespace
