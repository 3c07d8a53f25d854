#include <malloc.h>

#include <bit>
#include <limits>

#include "slices/slices.hpp"
#include "support/float_mode.hpp"

namespace stream_tests {

using namespace test;
using std::int64_t;

template <class Op>
using floats = lf::accumulator<float, Op>;
using ordered_floats = floats<decltype(ordered())>;

template <class Total>
void add(Total& total, const mirrored& values, bool use_gpu, int64_t begin, int64_t end) {
  values.on(use_gpu, begin, end,
            [&](const auto& executor, const auto& chunk) { total.add(executor, chunk); });
}

/// Cuts seeded arrays into chunks, and asks for the result along the way.
template <class Op>
void check_chunks(const Op& op) {
  for (int seed = 0; seed < 40; ++seed) {
    test::random source(seed);
    const mirrored values{random_sequence(source)};
    const auto cuts = random_cuts(source, std::ssize(values.host), 6);
    floats<Op> total{op};
    for (int k = 0; k < 6; ++k) {
      add(total, values, source.one_in(2), cuts[k], cuts[k + 1]);
      const auto expected = reference(op, cuts[k + 1], [&](int64_t i) { return values.host[i]; });
      ASSERT_TRUE(same_bits(total.result(), expected)) << "seed " << seed << ", chunk " << k;
    }
    ASSERT_TRUE(same_bits(total.result(), lf::reduce(lf::cpu{}, values.host, op)));
  }
}

TEST(stream, chunks_on_mixed_executors_give_the_bits_of_one_call) { check_chunks(ordered()); }
TEST(stream, so_do_those_of_an_order_free_operator) { check_chunks(order_free()); }

TEST(stream, neighbours_merge_in_any_order) {
  for (int seed = 100; seed < 130; ++seed) {
    test::random source(seed);
    const mirrored values{random_sequence(source)};
    const auto cuts = random_cuts(source, std::ssize(values.host), 7);
    std::vector<ordered_floats> parts;
    for (int k = 0; k < 7; ++k) {
      parts.push_back(ordered_floats{ordered(), {.offset = cuts[k]}});
      add(parts.back(), values, source.one_in(2), cuts[k], cuts[k + 1]);
    }
    while (parts.size() > 1) {
      const int64_t left = source.between(0, std::ssize(parts) - 2), side = source.between(0, 1);
      parts[left + side].merge(parts[left + 1 - side]);
      parts.erase(parts.begin() + left + 1 - side);
    }
    ASSERT_TRUE(same_bits(parts[0].result(), reference(ordered(), values.host))) << "seed " << seed;
  }
}

TEST(stream, a_large_chunk_at_an_awkward_offset) {
  const mirrored values{random_values<float>((1 << 20) + 12345)};
  const auto expected = reference(ordered(), values.host);
  for (const bool use_gpu : {false, true}) {
    ordered_floats total;
    add(total, values, use_gpu, 0, 4001);
    add(total, values, use_gpu, 4001, std::ssize(values.host));
    EXPECT_TRUE(same_bits(total.result(), expected));
  }
}

TEST(stream, views_of_any_layout_go_in_row_major_order) {
  const mirrored values{random_values<float>(50'000)};
  for (const bool use_gpu : {false, true}) {
    ordered_floats total;
    std::vector<float> sequence;
    // Transposed, reversed, with short rows, and broadcast.
    for (const auto& shape :
         {std::array{301, 150, 1, 301, 0}, std::array{7, 3001, -3500, -2, 49'000},
          std::array{9001, 3, 5, 1, 2}, std::array{11, 700, 0, 1, 5}}) {
      const int rows = shape[0], columns = shape[1], down = shape[2], across = shape[3];
      values.on(use_gpu, shape[4], shape[4], [&](const auto& executor, const auto& start) {
        total.add(executor, lf::view<const float>(start.data(), {rows, columns}, {down, across}));
      });
      for (int i = 0; i < rows * columns; ++i) {
        sequence.push_back(values.host[shape[4] + i / columns * down + i % columns * across]);
      }
    }
    EXPECT_TRUE(same_bits(total.result(), reference(ordered(), sequence)));
  }
}

struct every_third {
  LF_INLINE bool operator()(int64_t i) const { return i % 3 == 0; }
};

TEST(stream, masked_and_generated_chunks_mix_with_plain_ones) {
  const mirrored values{random_values<float>(30'000)};
  ordered_floats total;
  const auto add_masked = [&](bool use_gpu, int64_t begin, int64_t end) {
    values.on(use_gpu, begin, end, [&](const auto& executor, const auto& chunk) {
      total.add(executor, lf::where(lf::generate(end - begin, every_third{}),
                                    lf::view(chunk.data(), end - begin)));
    });
  };
  add_masked(true, 0, 9003);
  add(total, values, true, 9003, 15'003);
  add_masked(false, 15'003, 21'000);
  add_masked(true, 21'000, 30'000);
  const auto kept = [](int64_t i) { return i % 3 == 0 || (i >= 9003 && i < 15'003); };
  EXPECT_TRUE(
      same_bits(total.result(),
                reference(ordered(), 30'000, [&](int64_t i) { return values.host[i]; }, kept)));
}

// The rest does not depend on the kind of GPU.
#if !defined(LF_HAS_GPU)

TEST(stream, a_transposed_sum_goes_in_row_major_order_too) {
  const auto values = random_values<float>(6000);
  floats<decltype(lf::sum)> total{lf::sum};
  total.add(lf::cpu{}, lf::view(values.data(), {60, 100}, {1, 60}));
  const auto at = [&](int64_t i) { return values[i / 100 + i % 100 * 60]; };
  EXPECT_TRUE(same_bits(total.result(), reference(lf::sum, 6000, at)));
}

TEST(stream, the_other_built_ins) {
  const auto op = lf::fuse(lf::fuse(lf::prod, lf::minmax, lf::max_abs, lf::all, lf::count_nonzero),
                           lf::mean, lf::variance(1), lf::norm2, lf::skip_nan(lf::argmax));
  const auto values = random_values<float>(5000);
  floats<decltype(op)> total{op};
  for (int begin = 0; begin < 5000; begin += 625)
    total.add(lf::cpu{}, lf::view(&values[begin], 625));
  EXPECT_TRUE(same_bits(total.result(), reference(op, values)));
}

TEST(stream, zipped_chunks) {
  const auto x = random_values<float>(5000, 1), y = random_values<float>(5000, 2);
  lf::accumulator<lf::pair<float, float>, decltype(lf::dot)> product;
  for (int begin = 0; begin < 5000; begin += 625) {
    product.add(lf::cpu{}, lf::zip(lf::view(&x[begin], 625), lf::view(&y[begin], 625)));
  }
  EXPECT_TRUE(same_bits(product.result(), lf::reduce(lf::cpu{}, lf::zip(x, y), lf::dot)));
}

TEST(stream, an_init_counts_once_on_the_left) {
  const auto maps = random_values<affine>(1000);
  const auto op = lf::fold(compose{});
  const affine init{3, 7};
  lf::accumulator<affine, decltype(op)> total{op};
  EXPECT_EQ(thrown_by([&] { total.result(); }),
            "lanefold: input is empty, and the operator has neither an identity nor an init");
  EXPECT_TRUE(same_bits(total.result(init), init));
  for (int begin = 0; begin < 1000; begin += 125) total.add(lf::cpu{}, lf::view(&maps[begin], 125));
  EXPECT_TRUE(same_bits(total.result(), reference(op, maps)));
  EXPECT_TRUE(same_bits(total.result(init), compose{}(init, reference(op, maps))));
}

TEST(stream, subnormals_count_whatever_the_threads_mode) {
  const float least[] = {std::numeric_limits<float>::denorm_min()};
  floats<decltype(lf::sum)> total;
  float result = 0;
  {
    const odd_float_mode mode;
    for (int k = 0; k < 3; ++k) total.add(lf::cpu{}, least);
    result = total.result();
  }
  EXPECT_EQ(std::bit_cast<std::uint32_t>(result), 3U);
}

TEST(stream, bad_calls_are_refused_and_change_nothing) {
  const float values[] = {1, 2, 3};
  using sums = floats<decltype(lf::sum)>;
  sums total, later{lf::sum, {.offset = 4}};
  sums last{lf::sum, {.offset = std::numeric_limits<int64_t>::max() - 2}};
  total.add(lf::cpu{}, values);
  later.add(lf::cpu{}, values);
  EXPECT_EQ(thrown_by([&] { total.merge(later); }),
            "lanefold: other has values [4, 7), which are not neighbours of [0, 3)");
  EXPECT_THROW(total.merge(total), std::invalid_argument);
  EXPECT_EQ(thrown_by([&] { later.result(); }),
            "lanefold: offset is 4, and a result needs the values from 0: merge those first");
  EXPECT_THROW((sums{lf::sum, {.offset = -1}}), std::invalid_argument);
  EXPECT_THROW(last.add(lf::cpu{}, values), std::invalid_argument);
  EXPECT_THROW(total.add(lf::cpu{.threads = -1}, values), std::invalid_argument);
  EXPECT_THROW(total.add(lf::cpu{}, lf::view(values, -1)), std::invalid_argument);
  EXPECT_EQ(total.size(), 3);
  EXPECT_EQ(total.result(), 6);
}

TEST(stream, forests_far_into_a_sequence_do_not_depend_on_the_executor) {
  using namespace lf::detail;
  const mirrored values{random_values<float>(20'000)};
  EXPECT_EQ(subtree_count(1, std::numeric_limits<int64_t>::max()), max_subtrees);
  for (const int64_t offset : {(int64_t{1} << 32) - 7777, (int64_t{1} << 62) - 1,
                               std::numeric_limits<int64_t>::max() - 20'000}) {
    for (const bool use_gpu : {false, true}) {
      const byte_forest found = values.on(use_gpu, 0, 20'000, [&](auto executor, auto slice) {
        const auto reducer = lf::detail::bind<float>(ordered());
        return reduce_slice<decltype(reducer)::state>(executor, slice, reducer, offset);
      });
      const auto at = [&](int64_t i) { return values.host[i - offset]; };
      const std::byte* next = found.states.data();
      for (int64_t begin = offset, size = 0; begin < found.end; begin += size) {
        size = int64_t{1} << subtree_height(begin, found.end);
        const auto expected = subtree(ordered(), at, [](int64_t) { return true; }, begin, size);
        using state = decltype(expected->_contents);
        EXPECT_TRUE(same_bits(load_state<state>(next), expected->_contents)) << begin;
        next += sizeof(state);
      }
      EXPECT_EQ(next, found.states.data() + found.states.size());
    }
  }
}

TEST(stream, ten_gibibytes_take_constant_memory) {
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  // Chunks of an odd size come from a sequence that repeats, so that its tree is short to write.
  constexpr int64_t period = 1 << 18, chunk = period - 1, size = (int64_t{10} << 30) / 4;
  auto values = random_values<float>(2 * period);
  std::copy_n(values.begin(), period, values.begin() + period);
  const float one_period = lf::reduce(lf::cpu{}, lf::view(values.data(), period), lf::sum);
  const std::size_t before = allocated();
  if (before < 2 * period * sizeof(float)) GTEST_SKIP() << "this allocator keeps no count";
  std::size_t peak = before;
  floats<decltype(lf::sum)> total;
  while (total.size() < size) {
    total.add(lf::cpu{.threads = 1},
              lf::view(&values[total.size() % period], std::min(chunk, size - total.size())));
    if (total.size() / chunk % 64 == 0) peak = std::max(peak, allocated());
  }
  EXPECT_LT(peak - before, 64U << 10);
  EXPECT_TRUE(same_bits(total.result(),
                        reference(lf::sum, size / period, [&](int64_t) { return one_period; })));
}

#endif

}  // namespace stream_tests
