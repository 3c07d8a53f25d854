#include <malloc.h>

#include "slices/fields.hpp"

namespace axes_stream_tests {

using namespace test;
using std::int64_t;

template <class Op>
using floats = lf::axes_accumulator<float, Op>;
using ordered_floats = floats<decltype(ordered())>;

void add(ordered_floats& total, const field& all, bool use_gpu, int64_t begin, int64_t end) {
  on_executor(use_gpu,
              [&](const auto& executor) { total.add(executor, all.slice(use_gpu, begin, end)); });
}

testing::AssertionResult has_results(const ordered_floats& total, const field& all, bool use_gpu) {
  const auto found = all.results<ordered_result>(
      use_gpu, [&](const auto& executor, const auto& output) { total.result(executor, output); });
  return same_bits(found, all.expected(ordered(), total.size()));
}

TEST(axes_stream, chunks_on_mixed_executors_give_the_bits_of_one_call) {
  for (int seed = 0; seed < 60; ++seed) {
    test::random source(seed);
    const field all = field::any(source);
    const auto cuts = random_cuts(source, all.rows(), 5);
    ordered_floats total{ordered(), all.axes};
    for (int k = 0; k < 5; ++k) {
      add(total, all, source.one_in(2), cuts[k], cuts[k + 1]);
      if (k % 2 != 0) continue;
      ASSERT_TRUE(has_results(total, all, source.one_in(2))) << "seed " << seed << ", chunk " << k;
    }
  }
}

TEST(axes_stream, neighbours_merge_in_any_order_and_copies_are_apart) {
  for (int seed = 100; seed < 130; ++seed) {
    test::random source(seed);
    const field all = field::any(source);
    const auto cuts = random_cuts(source, all.rows(), 5);
    std::vector<ordered_floats> parts;
    for (int k = 0; k < 5; ++k) {
      parts.push_back(ordered_floats{ordered(), all.axes, {.offset = cuts[k]}});
      add(parts.back(), all, source.one_in(2), cuts[k], cuts[k + 1]);
    }
    ordered_floats first = parts[0];
    while (parts.size() > 1) {
      const int64_t left = source.between(0, std::ssize(parts) - 2), side = source.between(0, 1);
      parts[left + side].merge(parts[left + 1 - side]);
      parts.erase(parts.begin() + left + 1 - side);
    }
    const ordered_floats before = first;
    for (int k = 1; k < 5; ++k) add(first, all, seed % 2 == 0, cuts[k], cuts[k + 1]);
    ASSERT_TRUE(has_results(first, all, false)) << "seed " << seed;
    ASSERT_TRUE(has_results(before, all, false)) << "seed " << seed;
    ASSERT_EQ(parts[0].size(), all.rows());
    ASSERT_TRUE(has_results(parts[0], all, source.one_in(2))) << "seed " << seed;
  }
}

TEST(axes_stream, keys_give_the_places_of_one_call) {
  test::random source(1);
  const field all({700, 5}, {0}, source);
  constexpr int64_t count = 9;
  std::vector<int> keys(all.rows());
  for (int& key : keys) key = static_cast<int>(source.between(-1, count - 2));
  const buffer<int> on_device(keys);
  floats<decltype(lf::argmax)> total{lf::argmax, {0}};
  const int64_t cuts[] = {0, 3, 3, 300, 700};
  for (int k = 0; k < 4; ++k) {
    const bool use_gpu = k % 3 == 0;
    on_executor(use_gpu, [&](const auto& executor) {
      const lf::view mine((use_gpu ? on_device.data() : keys.data()) + cuts[k],
                          cuts[k + 1] - cuts[k]);
      total.add(executor, all.slice(use_gpu, cuts[k], cuts[k + 1]), mine, count);
    });
  }
  std::vector<lf::indexed<float>> found(count * 5), expected;
  total.result(lf::cpu{}, lf::view<lf::indexed<float>>(found.data(), {count, 5}));
  for (int64_t i = 0; i < count * 5; ++i) {
    expected.push_back(reference(
        lf::argmax, all.rows(),
        [&](int64_t row) { return all.values.host[row * all.strides[0] + i % 5 * all.strides[1]]; },
        [&](int64_t row) { return keys[row] == i / 5; }));
  }
  EXPECT_TRUE(same_bits(found, expected));
}

#if defined(LF_HAS_GPU)

TEST(axes_stream, chunks_may_come_on_other_streams_and_none_on_a_captured_one) {
  test::random source(2);
  const field all({3000, 300}, {0}, source);
  lf::gpu::stream_type streams[2];
  for (auto& each : streams)
    check(GPU_API(StreamCreateWithFlags)(&each, GPU_API(StreamNonBlocking)));
  ordered_floats unfinished{ordered(), {0}};
  {
    const lf::gpu executors[] = {lf::gpu(streams[0]), lf::gpu(streams[1])};
    ordered_floats total{ordered(), {0}};
    for (int64_t k = 0; k < 30; ++k)
      total.add(executors[k / 3 % 2], all.slice(true, 100 * k, 100 * k + 100));
    EXPECT_TRUE(has_results(total, all, true));

    check(GPU_API(StreamBeginCapture)(streams[0], GPU_API(StreamCaptureModeGlobal)));
    EXPECT_THROW(total.add(executors[0], all.slice(true, 0, 1)), std::invalid_argument);
    GPU_API(Graph_t) graph = nullptr;
    check(GPU_API(StreamEndCapture)(streams[0], &graph));
    check(GPU_API(GraphDestroy)(graph));

    unfinished.add(executors[1], all.slice(true, 0, 3000));
  }
  for (auto& each : streams) check(GPU_API(StreamDestroy)(each));
  EXPECT_TRUE(has_results(unfinished, all, false));
}

#else  // The rest does not depend on the kind of GPU.

using sums = floats<decltype(lf::sum)>;

TEST(axes_stream, masks_inits_and_split_outputs) {
  const std::uint8_t plain[] = {1, 9, 7, 3}, hidden[] = {200, 5, 8, 250};
  const bool keep[] = {false, true, true, false};
  lf::axes_accumulator<std::uint8_t, decltype(lf::max)> total{lf::max, {0}};
  total.add(lf::cpu{}, lf::view(plain, {2, 2}));
  total.add(lf::cpu{}, lf::where(lf::view(keep, {2, 2}), lf::view(hidden, {2, 2})));
  double spaced[3] = {};
  total.result(lf::cpu{}, lf::view(spaced, {2}, {2}));
  EXPECT_EQ(std::vector(spaced, spaced + 3), (std::vector{8.0, 0.0, 9.0}));
  total.result(lf::cpu{}, lf::view(spaced, {2}, {2}), 10);
  EXPECT_EQ(std::vector(spaced, spaced + 3), (std::vector{10.0, 0.0, 10.0}));
}

TEST(axes_stream, an_order_free_operator_with_no_index_needs_no_offsets) {
  const int values[] = {1, 2, 3, 4, 5, 6};
  lf::axes_accumulator<int, decltype(lf::sum)> total{lf::sum, {0}}, other = total;
  total.add(lf::cpu{}, lf::view(values, {3, 2}));
  other.add(lf::cpu{}, lf::view(values, {1, 2}));
  total.merge(other);
  total.merge(total);
  std::vector<int64_t> found(2);
  total.result(lf::cpu{}, found);
  EXPECT_EQ(found, (std::vector<int64_t>{20, 28}));
  EXPECT_EQ(total.size(), 8);

  lf::accumulator<int, decltype(lf::sum)> one;
  one.add(lf::cpu{}, values);
  one.merge(one);
  EXPECT_EQ(one.result(), 42);
  EXPECT_EQ(one.size(), 12);
}

TEST(axes_stream, bad_calls_are_refused_and_change_nothing) {
  const float values[] = {1, 2, 3, 4, 5, 6};
  std::vector<float> found(3);
  sums total{lf::sum, {0}}, later{lf::sum, {0}, {.offset = 3}}, across{lf::sum, {1}, {.offset = 2}};
  EXPECT_EQ(thrown_by([&] { total.result(lf::cpu{}, found); }),
            "lanefold: no chunk has been added, so the result has no shape");
  for (sums* each : {&total, &later, &across}) each->add(lf::cpu{}, lf::view(values, {2, 3}));
  EXPECT_EQ(thrown_by([&] { total.add(lf::cpu{}, lf::view(values, {3, 2})); }),
            "lanefold: the chunk has shape (3, 2), and the values so far (2, 3); only the first "
            "reduced axis may differ");
  EXPECT_THROW(total.add(lf::cpu{}, lf::view(values, {1, 3, 1})), std::invalid_argument);
  EXPECT_THROW(total.add(lf::cpu{.threads = -1}, lf::view(values, {2, 3})), std::invalid_argument);
  EXPECT_EQ(thrown_by([&] { total.merge(later); }),
            "lanefold: other has rows [3, 5), which are not neighbours of [0, 2)");
  EXPECT_EQ(thrown_by([&] { total.merge(across); }), "lanefold: other reduces other axes");
  EXPECT_EQ(thrown_by([&] { later.result(lf::cpu{}, found); }),
            "lanefold: offset is 3, and a result needs the rows from 0: merge those first");
  EXPECT_THROW(total.result(lf::cpu{}, lf::view(found.data(), 2)), std::invalid_argument);
  EXPECT_THROW((sums{lf::sum, std::vector<int>{}}), std::invalid_argument);
  EXPECT_THROW((sums{lf::sum, {2}}.add(lf::cpu{}, lf::view(values, {2, 3}))),
               std::invalid_argument);
  EXPECT_THROW(
      (sums{lf::sum, {0}, {.offset = INT64_MAX - 1}}.add(lf::cpu{}, lf::view(values, {2, 3}))),
      std::invalid_argument);
  total.result(lf::cpu{}, found);
  EXPECT_EQ(found, (std::vector<float>{5, 7, 9}));
  EXPECT_EQ(total.size(), 2);
}

#if !defined(__SANITIZE_ADDRESS__)
TEST(axes_stream, ten_times_the_chunks_add_only_their_logarithm_to_memory) {
  constexpr int64_t columns = 10'000, array_bytes = columns * sizeof(float);
  const std::vector<float> values(3 * columns, 1);
  const auto in_use = [] {
    return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  };
  sums total{lf::sum, {0}};
  const auto add_until = [&](int64_t chunks) {
    while (total.size() < 3 * chunks)
      total.add(lf::cpu{.threads = 1}, lf::view(values.data(), {3, columns}));
    return in_use();
  };
  const int64_t before = add_until(100), grown = add_until(1000) - before;
  EXPECT_GT(grown, array_bytes);
  EXPECT_LT(grown, 5 * array_bytes);
}
#endif

#endif

}  // namespace axes_stream_tests
