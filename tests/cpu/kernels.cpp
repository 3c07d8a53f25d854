// Every compiled kernel, for every element type.
#include <algorithm>
#include <memory>
#include <numeric>

#include "cpu/shapes.hpp"

namespace {

template <class T>
class integer_kernels : public testing::Test {};
using integers = testing::Types<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                                std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(integer_kernels, integers, );

TYPED_TEST(integer_kernels, give_the_reference) {
  test::expect_every_shape<TypeParam>(lf::fuse(lf::sum, lf::min, lf::max, lf::argmin, lf::argmax,
                                               lf::bit_and, lf::bit_or, lf::bit_xor));
}

template <class T>
class float_kernels : public testing::Test {};
using floats = testing::Types<lf::float16, lf::bfloat16, float, double>;
TYPED_TEST_SUITE(float_kernels, floats, );

TYPED_TEST(float_kernels, give_the_reference) {
  test::expect_every_shape<TypeParam>(
      lf::fuse(lf::sum, lf::prod, lf::min, lf::max, lf::argmin, lf::argmax, lf::logsumexp));
  test::expect_every_shape<TypeParam>(lf::variance);
}

// Alone, each of these takes a tile of segments at once.
TYPED_TEST(float_kernels, give_the_reference_for_segments_in_tiles) {
  test::expect_every_shape<TypeParam>(lf::fuse(lf::min, lf::max, lf::argmin, lf::argmax));
  test::expect_every_shape<TypeParam>(lf::logsumexp);
}

template <class T, class Op>
constexpr bool has_tree_kernel =
    lf::detail::on_cpu::has_tree_kernel<decltype(lf::detail::bind<T>(std::declval<Op>()))>;

TYPED_TEST(float_kernels, give_the_reference_for_norms) {
  static_assert(has_tree_kernel<TypeParam, decltype(lf::norm2)>);
  test::expect_every_shape<TypeParam>(lf::norm2);
}

TEST(norm_kernel, sums_each_class_of_doubles_apart) {
  const auto values = test::random_values<double>(test::most_values);
  for (const int exponent : {-1060, -502, 468, 1000}) {
    auto scaled = values;
    for (double& x : scaled) x = std::ldexp(x, exponent);
    test::expect_every_shape<double>(lf::norm2, scaled);
  }
}

// Among ordinary values: no NaN, a few, and so many that some outputs have no other value.
template <class T, class Op>
void expect_to_skip_nans(const Op& op) {
  static_assert(has_tree_kernel<T, Op>);
  test::expect_every_shape<T>(op);
  auto values = test::random_values<T>(test::most_values);
  test::random source(37);
  for (const int one_in : {5000, 2}) {
    for (T& x : values) x = source.one_in(one_in) ? NAN : x;
    test::expect_every_shape<T>(op, values);
  }
}

TEST(kernels_that_skip_nans, give_the_reference) {
  expect_to_skip_nans<float>(lf::skip_nan(lf::mean));
  expect_to_skip_nans<double>(lf::skip_nan(lf::mean));
  expect_to_skip_nans<float>(lf::skip_nan(lf::variance));
  expect_to_skip_nans<double>(lf::skip_nan(lf::variance));
}

// A variance shares its pass with the first sum, min and max of its fuse, wherever they stand.
TEST(summary_kernel, gives_the_reference) {
  test::expect_every_shape<float>(lf::fuse(lf::min, lf::max, lf::mean, lf::variance));
  test::expect_every_shape<double>(
      lf::fuse(lf::argmax, lf::stddev, lf::fuse(lf::max, lf::sum), lf::mean, lf::min, lf::max));
}

TEST(summary_kernel, keeps_the_sign_of_a_bound_that_is_zero) {
  test::random source(13);
  std::vector<float> values(test::most_values);
  for (const float sign : {1.0F, -1.0F}) {
    for (float& x : values) {
      x = sign * (source.one_in(40) ? -0.0F : static_cast<float>(source.between(0, 2)));
    }
    test::expect_every_shape<float>(lf::fuse(lf::variance, lf::min), values);
    test::expect_every_shape<float>(lf::fuse(lf::max, lf::variance), values);
  }
}

template <class T>
void expect_pairs(const std::vector<T>& x, const std::vector<T>& y) {
  std::vector<lf::pair<T, T>> pairs(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) pairs[i] = {x[i], y[i]};
  test::with_guard_pages<T>(x, [&](const T* firsts) {
    test::with_guard_pages<T>(y, [&](const T* seconds) {
      const auto expect = [&](const auto& op) {
        test::expect_every_shape<lf::pair<T, T>>(
            op, pairs, [&](const auto& view) { return lf::zip(view(firsts), view(seconds)); },
            [](std::int64_t /*place*/) { return true; });
      };
      expect(lf::covariance);
      expect(lf::correlation);
      expect(lf::dot);
      expect(lf::weighted(lf::mean));
    });
  });
}

// Ordinary values; then infinite ones in either array, and finite ones whose products overflow.
template <class T>
void expect_pairs() {
  auto x = test::random_values<T>(test::most_values), y = x;
  std::ranges::reverse(y);
  expect_pairs(x, y);
  test::random source(29);
  const T large = std::sqrt(std::numeric_limits<T>::max()) * 4;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (source.one_in(100)) x[i] = y[i] = large;
    if (source.one_in(100)) (source.one_in(2) ? x : y)[i] = source.one_in(2) ? INFINITY : -INFINITY;
  }
  expect_pairs(x, y);
}

TEST(kernels_of_pairs, give_the_reference_for_floats) { expect_pairs<float>(); }
TEST(kernels_of_pairs, give_the_reference_for_doubles) { expect_pairs<double>(); }

TEST(kernels_of_pairs, take_arrays_whose_lines_lie_differently) {
  const std::int64_t rows = 77, columns = 300;
  const auto values = test::random_values<float>(2 * rows * columns);
  const float* const data = values.data();
  for (const std::int64_t pitch : {std::int64_t{0}, 2 * columns}) {
    for (const int axis : {0, 1}) {
      std::vector<float> expected(axis == 0 ? columns : rows);
      for (std::int64_t k = 0; k < std::ssize(expected); ++k) {
        expected[k] = test::reference(lf::covariance, axis == 0 ? rows : columns, [&](auto i) {
          const std::int64_t row = axis == 0 ? i : k, column = axis == 0 ? k : i;
          return lf::pair<float, float>{data[row * columns + column], data[row * pitch + column]};
        });
      }
      const auto both = lf::zip(lf::view(data, {rows, columns}),
                                lf::view(data, {rows, columns}, {pitch, std::int64_t{1}}));
      decltype(expected) actual(expected.size());
      lf::reduce_axes(lf::cpu{}, both, {axis}, lf::covariance, actual);
      EXPECT_TRUE(test::same_bits(actual, expected)) << "pitch " << pitch << ", axis " << axis;
    }
  }
}

// Each height of subtree has its own number of tiers and of levels above them.
TYPED_TEST(float_kernels, join_subtrees_of_every_height) {
  const auto values = test::random_values<TypeParam>(4 * test::most_values);
  const auto expect_every_height = [&](const auto& op) {
    for (std::int64_t length = 1; length <= std::ssize(values); length *= 2) {
      const auto expected = test::reference(op, length, [&](std::int64_t i) { return values[i]; });
      for (const std::string& target : lf::detail::cpu_targets()) {
        const lf::detail::forced_cpu_target forced(target);
        const auto actual = lf::reduce(lf::cpu{.threads = 1}, lf::view(values.data(), length), op);
        ASSERT_TRUE(test::same_bits(actual, expected)) << target << ", " << length << " values";
      }
    }
  };
  expect_every_height(lf::sum);
  expect_every_height(lf::variance);
}

// Alone, a sum takes short rows as they lie, with a loop for each number of vectors.
TYPED_TEST(float_kernels, sum_short_rows_of_every_length) {
  test::expect_every_shape<TypeParam>(lf::sum);
  for (const auto& values :
       {test::random_values<TypeParam>(test::most_values), test::awkward_values<TypeParam>()}) {
    for (std::int64_t length = 1; length <= 4200; length += length < 260 ? 1 : length / 16) {
      const std::int64_t rows = 9000 / length + length % 9 + 2;
      // It ends with the array, so that a sanitizer sees a read past the end.
      const TypeParam* const data = values.data() + values.size() - rows * length;
      std::vector<lf::result_t<decltype(lf::sum), TypeParam>> expected(rows);
      for (std::int64_t k = 0; k < rows; ++k) {
        expected[k] =
            test::reference(lf::sum, length, [&](std::int64_t i) { return data[k * length + i]; });
      }
      for (const std::string& target : lf::detail::cpu_targets()) {
        const lf::detail::forced_cpu_target forced(target);
        decltype(expected) actual(rows);
        lf::reduce_axes(lf::cpu{}, lf::view(data, {rows, length}), {1}, lf::sum, actual);
        ASSERT_TRUE(test::same_bits(actual, expected)) << target << ", rows of " << length;
      }
    }
  }
}

// Alone, a sum takes a tile of segments at once, in a round for each digit of the longest length.
TYPED_TEST(float_kernels, sum_segments_of_any_mix_of_lengths) {
  const auto values = test::random_values<TypeParam>(test::most_values);
  test::random source(23);
  for (const int longest : {1, 5, 40, 700, 20000}) {
    std::vector<std::int32_t> offsets{3};
    std::vector<lf::result_t<decltype(lf::sum), TypeParam>> expected;
    for (std::int64_t start = 3; start < test::most_values; start = offsets.back()) {
      const bool in_a_gap = expected.size() >= 1000 && expected.size() < 2100;
      const std::int64_t length =
          std::min<std::int64_t>(in_a_gap ? 0 : source.between(0, source.one_in(3) ? longest : 2),
                                 test::most_values - start);
      expected.push_back(
          test::reference(lf::sum, length, [&](std::int64_t i) { return values[start + i]; }));
      offsets.push_back(static_cast<std::int32_t>(start + length));
    }
    for (const std::string& target : lf::detail::cpu_targets()) {
      const lf::detail::forced_cpu_target forced(target);
      decltype(expected) actual(expected.size());
      lf::reduce_segments(lf::cpu{.threads = longest % 3},
                          lf::view(values.data(), test::most_values), offsets, lf::sum, actual);
      ASSERT_TRUE(test::same_bits(actual, expected)) << target << ", lengths up to " << longest;
    }
  }
}

TEST(sum_kernel, reads_nothing_after_a_reversed_or_broadcast_input) {
  test::with_guard_pages<float>(std::vector<float>(test::most_values, 3), [](const float* data) {
    for (const std::int64_t stride : {0, -1, -2}) {
      for (const int length : {1, 2, 100}) {
        const std::vector<int> offsets{0, length, length};
        std::vector<float> sums(2);
        lf::reduce_segments(lf::cpu{}, lf::view(data + test::most_values - 1, {100}, {stride}),
                            offsets, lf::sum, sums);
        EXPECT_EQ(sums, (std::vector<float>{static_cast<float>(3 * length), 0}));
      }
    }
  });
}

template <class T>
void expect_strided_lines() {
  const auto values = test::random_values<T>(test::most_values);
  test::with_guard_pages<T>(values, [&](const T* data) {
    for (const std::int64_t stride : {-1, 2}) {
      for (const std::int64_t length : {63, 64, 1000, 40001}) {
        // The last value is beside a page that cannot be read.
        const T* const first =
            stride < 0 ? data + length - 1 : data + test::most_values - 1 - 2 * (length - 1);
        const auto op = lf::fuse(lf::sum, lf::argmax);
        const auto expected =
            test::reference(op, length, [&](auto i) { return first[i * stride]; });
        EXPECT_TRUE(test::same_bits(lf::reduce(lf::cpu{}, lf::view(first, {length}, {stride}), op),
                                    expected))
            << length << " values, " << stride << " apart";
      }
    }
  });
}

TEST(copies, of_reversed_and_alternate_values_give_the_reference) {
  expect_strided_lines<std::int8_t>();
  expect_strided_lines<lf::bfloat16>();
  expect_strided_lines<float>();
  expect_strided_lines<double>();
}

TEST(sum_kernel, serves_formulas_of_sums_and_counts) {
  test::expect_every_shape<float>(lf::fuse(lf::mean, lf::sum_squares));
}

TEST(segments, are_checked_to_the_last_offset_before_any_is_written) {
  const std::vector<float> values(200000, 1);
  for (const int at : {1, 65535, 65536, 65537, 199999}) {
    std::vector<std::int32_t> offsets(200001);
    std::iota(offsets.begin(), offsets.end(), 0);
    offsets[at + 1] = at - 1;
    std::vector<float> out(200000, -1);
    EXPECT_THROW(lf::reduce_segments(lf::cpu{.threads = 3}, lf::view(values.data(), 200000),
                                     offsets, lf::sum, out),
                 std::invalid_argument);
    EXPECT_EQ(std::ranges::count(out, -1), 200000) << at;
  }
}

// Alone, a min or a max of floats uses the processor's own, which loses both of these.
TYPED_TEST(float_kernels, find_one_nan_or_one_other_zero_anywhere) {
  test::random source(19);
  for (int round = 0; round < 400; ++round) {
    const auto length = source.between(1, round % 50 == 0 ? 20000 : 300);
    const float sign = source.one_in(2) ? 1 : -1;
    std::vector<TypeParam> values(length);
    for (auto& x : values) x = static_cast<TypeParam>(sign * (source.one_in(2) ? 0.0F : 1.0F));
    const float odd_one[] = {-sign * 0.0F, sign * 0.0F, NAN, -NAN};
    values[source.between(0, length - 1)] = static_cast<TypeParam>(odd_one[round % 4]);
    const auto least = test::reference(lf::min, values),
               greatest = test::reference(lf::max, values);
    for (const std::string& target : lf::detail::cpu_targets()) {
      const lf::detail::forced_cpu_target forced(target);
      ASSERT_TRUE(test::same_bits(lf::reduce(lf::cpu{}, values, lf::min), least)) << target;
      ASSERT_TRUE(test::same_bits(lf::reduce(lf::cpu{}, values, lf::max), greatest)) << target;
    }
  }
}

// A long line is read in quarters, so a later tie may be seen first.
template <class T>
void expect_first_of_two_ties(T peak) {
  test::random source(17);
  for (int round = 0; round < 60; ++round) {
    const std::int64_t length =
        source.between(32 << 10, round % 5 == 0 ? 1200 << 10 : 300 << 10) / std::int64_t{sizeof(T)};
    std::vector<T> values(length);
    const std::int64_t later = length - 1 - source.between(0, round % 3 == 0 ? 200 : length - 1);
    const std::int64_t first =
        later - source.between(0, round % 2 == 0 ? std::min<std::int64_t>(later, 50) : later);
    values[first] = values[later] = peak;
    for (const std::string& target : lf::detail::cpu_targets()) {
      const lf::detail::forced_cpu_target forced(target);
      ASSERT_EQ(lf::reduce(lf::cpu{.threads = 1}, values, lf::argmax).index, first)
          << target << ", " << length << " values";
    }
  }
}

TEST(position_kernel, finds_the_first_tie_of_a_long_line) {
  expect_first_of_two_ties<std::int8_t>(1);
  expect_first_of_two_ties<float>(1);
  expect_first_of_two_ties<double>(NAN);
}

// Only some processors' streams are followed, and kernels then read them in another order.
TEST(streams, that_are_followed_give_each_value_once) {
  using namespace lf::detail::on_cpu;
  const auto values = test::random_values<std::int32_t>(test::most_values);
  for (const int length : {8192, 9001, 65536, 100003}) {
    for (const std::string& target : lf::detail::cpu_targets()) {
      const lf::detail::forced_cpu_target forced(target);
      tile line{false, 1, length, 0, {.follows = true}, {}};
      buffer<std::int64_t, 1> sum;
      integer_sum_kernel({element::int32, line, {values.data(), 0}, sum.as_states()});
      EXPECT_EQ(*sum.data(),
                std::accumulate(values.begin(), values.begin() + length, std::int64_t{0}))
          << target << ", " << length << " values";
    }
  }
}

TEST(complex_kernels, give_the_reference) {
  test::expect_every_shape<lf::complex<float>>(lf::fuse(lf::sum, lf::prod));
  test::expect_every_shape<lf::complex<double>>(lf::fuse(lf::sum, lf::prod));
}

TEST(integer_kernels, sum_the_longest_line_of_the_largest_values) {
  const std::vector<std::uint16_t> values(1 << 18, 65535);
  const std::vector<std::uint8_t> bytes(1 << 21, 255);
  for (const std::string& target : lf::detail::cpu_targets()) {
    const lf::detail::forced_cpu_target forced(target);
    EXPECT_EQ(lf::reduce(lf::cpu{.threads = 1}, values, lf::sum), 65535ULL << 18) << target;
    EXPECT_EQ(lf::reduce(lf::cpu{.threads = 1}, bytes, lf::sum), 255ULL << 21) << target;
  }
}

/// Each spread of exponents takes its own number of levels, and the widest none. Values of one sign
/// with full significands bring a running sum nearest to the end of its binade.
template <class T>
void expect_exact_sums() {
  using limits = std::numeric_limits<T>;
  test::random source(11);
  for (const int top :
       {limits::min_exponent + 3, 0, limits::max_exponent - 20, limits::max_exponent}) {
    for (const int spread : {0, 15, 40, 80, 130, 250, 500, 2000}) {
      for (const bool one_sign : {false, true}) {
        std::vector<T> values(source.between(4000, 9000));
        for (T& x : values) {
          const T significand = one_sign ? 1 - limits::epsilon() / 2 : source.value<T>() / 16;
          x = std::ldexp(significand, top - (source.one_in(3) ? source.between(0, spread) : 0));
        }
        // The first part cancels the largest values, so that the low bits show.
        const auto size = std::ssize(values);
        for (int i = 0; i < size; ++i) {
          if (std::abs(values[i]) > std::ldexp(T{1}, top - spread + 8))
            values.push_back(-values[i]);
        }
        const T expected = test::reference(lf::exact_sum, values);
        for (const std::string& target : lf::detail::cpu_targets()) {
          const lf::detail::forced_cpu_target forced(target);
          ASSERT_TRUE(test::same_bits(lf::reduce(lf::cpu{}, values, lf::exact_sum), expected))
              << target << ", 2^" << top << " down by " << spread;
        }
      }
    }
  }
  test::expect_every_shape<T>(lf::exact_sum);
}

/// Short sequences are summed in doubles where their spread allows. These spreads lie on both sides
/// of that limit, with full significands, and the largest values cancel so that the low bits show.
template <class T>
void expect_short_exact_sums() {
  using limits = std::numeric_limits<T>;
  test::random source(43);
  const int limit = sizeof(T) == 4 ? 28 : 50;
  const std::int64_t rows = 300;
  for (const int top : {limits::min_exponent + 9, 0, limits::max_exponent}) {
    for (const std::int64_t length : {3, 8, 40, 300}) {
      std::vector<T> values(rows * length), expected(rows);
      for (std::int64_t k = 0; k < rows; ++k) {
        T* const row = values.data() + k * length;
        const auto spread = static_cast<int>(source.between(limit - 14, limit + 14));
        for (std::int64_t i = 0; i < length; ++i) {
          const T significand =
              1 - limits::epsilon() * static_cast<T>(source.between(1, 1 << 20)) / 2;
          row[i] = std::ldexp(significand, source.one_in(3) ? top - spread : top);
          if (i > length / 2 && k % 2 == 0) row[i] = -row[i - length / 2 - 1];
        }
        expected[k] = test::reference(lf::exact_sum, length, [&](auto i) { return row[i]; });
      }
      for (const std::string& target : lf::detail::cpu_targets()) {
        const lf::detail::forced_cpu_target forced(target);
        std::vector<T> actual(rows);
        lf::reduce_axes(lf::cpu{}, lf::view(values.data(), {rows, length}), {1}, lf::exact_sum,
                        actual);
        ASSERT_TRUE(test::same_bits(actual, expected))
            << target << ", rows of " << length << " under 2^" << top;
      }
    }
  }
}

TEST(exact_kernel, sums_short_rows_of_floats) { expect_short_exact_sums<float>(); }
TEST(exact_kernel, sums_short_rows_of_doubles) { expect_short_exact_sums<double>(); }
TEST(exact_kernel, sums_floats_of_any_spread) { expect_exact_sums<float>(); }
TEST(exact_kernel, sums_doubles_of_any_spread) { expect_exact_sums<double>(); }

TEST(sum_kernel, in_any_order_adds_each_value_once) {
  std::vector<float> values(test::most_values);
  test::random source(5);
  for (float& x : values) x = static_cast<float>(source.between(-50, 50));
  test::expect_every_shape<float>(lf::any_order(lf::sum), values);
}

// Values past the one that decides are in pages that cannot be read.
TEST(early_stop, leaves_later_values_unread) {
  for (const std::int64_t at : {0, 1000, 5000}) {
    for (const bool sought : {true, false}) {
      std::vector<test::stored_t<bool>> values(test::most_values, !sought);
      values[2 * at] = sought;
      test::with_guard_pages<bool>(values, [&](const bool* data) {
        const auto all = lf::view(data, {test::most_values}, {std::int64_t{2}});
        const lf::cpu one{.threads = 1};
        if (sought) {
          EXPECT_TRUE(lf::reduce(one, all, lf::any));
          EXPECT_EQ(lf::reduce(one, all, lf::argmax).index, at);
        } else {
          EXPECT_FALSE(lf::reduce(one, all, lf::all));
          EXPECT_EQ(lf::reduce(one, all, lf::argmin).index, at);
        }
      });
    }
  }
}

TEST(early_stop, finds_the_first_deciding_value_on_any_threads) {
  test::random source(41);
  const std::int64_t length = 3 << 20;
  const auto flags = std::make_unique<bool[]>(length);
  for (int round = 0; round < 30; ++round) {
    const lf::cpu cpu{.threads = 1 + round % 5};
    const auto all = lf::view(flags.get(), length);
    ASSERT_FALSE(lf::reduce(cpu, all, lf::any));
    const std::int64_t first = source.between(0, length - 1),
                       later = source.between(first, length - 1);
    flags[first] = flags[later] = true;
    ASSERT_TRUE(lf::reduce(cpu, all, lf::any));
    ASSERT_EQ(lf::reduce(cpu, all, lf::argmax).index, first);
    flags[first] = flags[later] = false;
  }
}

TEST(targets, refuse_one_that_the_machine_lacks) {
  EXPECT_THROW(lf::detail::forced_cpu_target("abacus"), std::invalid_argument);
}

}  // namespace
