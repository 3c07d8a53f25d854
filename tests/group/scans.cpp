// Each result of a group's scan has the bits of its prefix reduced alone; and atomics.
#include "harness.hpp"

namespace test {
namespace {

/// Two scans in a row, with no barrier between them.
template <class Scope, class Give, class Op>
struct scan_both_ways {
  Scope scope;
  Give give;
  Op op;

  template <class Thread>
  LF_HOST_DEVICE auto operator()(Thread t) const {
    const auto given = give(t.block().rank());
    const auto inclusive = lf::scan(scope(t), given, op);
    const auto exclusive = lf::exclusive_scan(scope(t), given, op);
    using result = std::remove_const_t<decltype(inclusive)>;
    return lf::tuple<result, result>{inclusive, exclusive};
  }
};

/// Thread k gives `values[k]`. The first thread of each group has no values before it.
template <class Executor, class Scope, class T, class Op>
void expect_prefixes(const Executor& executor, Scope scope, const std::vector<T>& values,
                     const Op& op, const sizes& threads = awkward_sizes) {
  using both = lf::tuple<lf::result_t<Op, T>, lf::result_t<Op, T>>;
  const int width = scope.width(wave_size(executor));
  std::vector<both> right;
  for (int rank = 0; rank < 1024; ++rank) {
    const auto value = [&](std::int64_t i) { return values[rank - rank % width + i]; };
    right.push_back({reference(op, rank % width + 1, value), reference(op, rank % width, value)});
  }
  const buffer<T> input(values);
  const scan_both_ways<Scope, one_value<T>, Op> body{scope, {input.data()}, op};
  for (const int size : threads) {
    ASSERT_TRUE(same_bits(results_of<both>(executor, {size}, body),
                          std::vector(right.begin(), right.begin() + size)))
        << "groups of " << width << " in a block of " << size;
  }
}

constexpr auto small_state = lf::fuse(fingerprint{}, lf::sum);

TEST(scan, over_a_block_of_any_size) {
  at_each_wave_size([](const auto& executor) {
    sizes threads;
    for (int size = 1; size <= 1024; size += size < 70 ? 1 : 31) threads.push_back(size);
    threads.insert(threads.end(), {256, 257, 288, 512, 513, 993, 1024});
    expect_prefixes(executor, whole_block{}, random_values<float>(1024), small_state, threads);
  });
}

TEST(scan, over_a_block_of_known_size) {
  at_each_wave_size([](const auto& executor) {
    const auto values = random_values<float>(1024);
    expect_prefixes(executor, whole_block<32>{}, values, lf::sum, {32});
    expect_prefixes(executor, whole_block<1024>{}, values, lf::sum, {1024});
  });
}

TEST(scan, over_a_wave_or_a_part_of_one) {
  at_each_wave_size([](const auto& executor) {
    const auto values = random_values<float>(1024);
    expect_prefixes(executor, whole_wave{}, values, small_state);
    for (const int width : {1, 2, 16}) expect_prefixes(executor, part{width}, values, small_state);
  });
}

TEST(scan, with_a_state_that_is_larger_than_a_slot) {
  at_each_wave_size([](const auto& executor) {
    expect_prefixes(executor, whole_block{}, random_values<double>(1024),
                    lf::fuse(fingerprint{}, lf::variance));
  });
}

/// Every third thread's values drop out.
template <class Op>
struct scan_arrays {
  const float* values;

  template <class Thread>
  LF_HOST_DEVICE auto operator()(Thread t) const {
    const int rank = t.block().rank();
    const float* const x = values + 4 * rank;
    const float mine[] = {x[0], x[1], x[2], x[3]};
    const auto inclusive = lf::scan(t.block(), lf::where(rank % 3 != 0, mine), Op{});
    const auto exclusive = lf::exclusive_scan(t.block(), lf::where(rank % 3 != 0, mine), Op{});
    using four = std::remove_const_t<decltype(inclusive)>;
    return lf::tuple<four, four>{inclusive, exclusive};
  }
};

template <class Executor, class Op>
void expect_arrays(const Executor& executor, Op op) {
  using four = lf::array<lf::result_t<Op, float>, 4>;
  constexpr int threads = 300;
  const auto values = random_values<float>(4L * threads);
  const buffer input(values);
  const auto prefix = [&](int count) {
    return reference(
        op, count, [&](std::int64_t i) { return values[i]; },
        [](std::int64_t i) { return i / 4 % 3 != 0; });
  };
  const auto found =
      results_of<lf::tuple<four, four>>(executor, {threads}, scan_arrays<Op>{input.data()});
  for (int i = 0; i < 4 * threads; ++i) {
    ASSERT_TRUE(same_bits(found[i / 4]._0[i % 4], prefix(i + 1))) << i;
    ASSERT_TRUE(same_bits(found[i / 4]._1[i % 4], prefix(i))) << i;
  }
}

TEST(scan, of_masked_arrays) {
  at_each_wave_size([](const auto& executor) {
    expect_arrays(executor, fingerprint{});
    expect_arrays(executor, lf::argmax);
  });
}

struct first_of_two {
  LF_HOST_DEVICE int operator()(int left, int /*right*/) const { return left; }
};

struct scan_from_inits {
  template <class Thread>
  LF_HOST_DEVICE lf::tuple<int, int> operator()(Thread t) const {
    return {lf::scan(t.block(), 1, lf::fold(first_of_two{}), 9),
            lf::exclusive_scan(t.block(), 1, lf::sum_as<int>, 100)};
  }
};

TEST(scan, takes_an_init_once_and_on_the_left) {
  at_each_wave_size([](const auto& executor) {
    const auto found = results_of<lf::tuple<int, int>>(executor, {200}, scan_from_inits{});
    for (int rank = 0; rank < 200; ++rank) ASSERT_TRUE(same_bits(found[rank], {9, 100 + rank}));
  });
}

/// Each block gathers its values in shared memory, and then adds those to `ends`.
template <class T>
struct gather_atomically {
  const T* values;
  T* ends;

  template <class Thread>
  LF_HOST_DEVICE T operator()(Thread t) const {
    auto& own = lf::shared<T[3]>(t);
    const bool leads = t.block().rank() == 0;
    const T x = values[t.index()];
    if (leads) own[0] = 0, own[1] = own[2] = x;
    t.block().sync();
    _update(own, x, x, x);
    t.block().sync();
    if (leads) _update(ends, own[0], own[1], own[2]);
    return lf::atomic_add(ends + 3, 1);
  }
  LF_HOST_DEVICE static void _update(T* to, T term, T least, T greatest) {
    lf::atomic_add(to, term);
    lf::atomic_min(to + 1, least);
    lf::atomic_max(to + 2, greatest);
  }
};

template <class T, class Executor>
void expect_atomics(const Executor& executor) {
  const auto values = random_values<T>(700);
  const buffer input(values);
  const buffer<T> ends{0, values[0], values[0], 0};
  auto turns = results_of<T>(executor, {100}, gather_atomically<T>{input.data(), ends.data()}, 7);
  EXPECT_TRUE(same_bits(ends.read(), {reference(lf::sum_as<T>, values), reference(lf::min, values),
                                      reference(lf::max, values), 700}));
  std::ranges::sort(turns);
  for (int k = 0; k < 700; ++k) ASSERT_EQ(turns[k], static_cast<T>(k));
}

TEST(atomics, work_in_shared_and_global_memory) {
  on_each_kernel_executor([](const auto& executor) {
    expect_atomics<std::int32_t>(executor);
    expect_atomics<std::uint32_t>(executor);
    expect_atomics<std::int64_t>(executor);
    expect_atomics<std::uint64_t>(executor);
  });
}

}  // namespace
}  // namespace test
