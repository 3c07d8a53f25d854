// Many outputs over ranks.
#include <numeric>

#include "slices/fields.hpp"
#include "slices/ranks.hpp"

namespace rank_tests {

void check_field(const field& all, test::random& source, bool use_gpu) {
  const auto cuts = random_cuts(source, all.rows(), ranks::size);
  const auto mine = all.slice(use_gpu, cuts[ranks::rank], cuts[ranks::rank + 1]);
  const auto found =
      all.results<ordered_result>(use_gpu, [&](const auto& executor, const auto& output) {
        lf::reduce_axes(lf::mpi{MPI_COMM_WORLD, executor}, mine, all.axes, ordered(), output);
      });
  EXPECT_TRUE(same_bits(found, all.expected(ordered(), all.rows()))) << "rank " << ranks::rank;
}

TEST_F(ranks, many_outputs_on_mixed_executors_have_the_bits_of_one_call) {
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    test::random source(seed * 100 + size);
    check_field(field::any(source), source, (seed + rank) % 3 == 0);
  }
}

TEST_F(ranks, so_do_those_that_are_dealt_out_in_several_rounds) {
  test::random source(size);
  check_field(field({size, 70'001}, {0}, source), source, false);
  check_field(field({5, size, 3'001, 7}, {1}, source), source, false);
  check_field(field({2, 23, 9'001}, {1}, source), source, rank == 1);
}

// The rest does not depend on the kind of GPU.
#if !defined(LF_HAS_GPU)

TEST_F(ranks, strips_take_masks_pairs_and_split_outputs) {
  constexpr int64_t columns = 200'003;
  std::vector<int> mine(columns), least(columns), greatest(columns);
  std::iota(mine.begin(), mine.end(), rank);
  const int two = 2, kept = rank == 0 && size > 1 ? 0 : 1;
  const auto repeated = [&](const int& value) { return lf::view(&value, {1, columns}, {0, 0}); };
  const auto pairs = lf::zip(lf::view(mine.data(), {1, columns}), repeated(two));
  const auto product = [](const auto& both) { return both.first * both.second; };
  lf::reduce_axes(
      lf::mpi{MPI_COMM_WORLD, lf::cpu{}}, lf::where(repeated(kept), lf::row_major(pairs)), {0},
      lf::map(product, lf::minmax), lf::outputs(least, lf::view(greatest.data(), {1, columns})));
  int64_t wrong = 0;
  for (int i = 0; i < columns; ++i) {
    wrong += least[i] != 2 * (i + (size > 1 ? 1 : 0)) || greatest[i] != 2 * (i + size - 1) ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0);
}

TEST_F(ranks, keys_take_an_order_free_operator) {
  const std::vector<float> values{1e30F, 1, -1e30F, static_cast<float>(rank)};
  const int keys[] = {0, 0, 0, rank % 2 == 0 ? 2 : -1};
  std::vector<float> found(3);
  const lf::mpi all{MPI_COMM_WORLD, lf::cpu{}};
  lf::reduce_by_key(all, values, keys, lf::exact_sum, found);
  const int evens = (size + 1) / 2;
  EXPECT_EQ(found, (std::vector<float>{1.0F * size, 0, 1.0F * evens * (evens - 1)}));
  found.resize(rank == size - 1 ? 2 : 3);
  EXPECT_THROW(lf::reduce_by_key(all, values, std::vector{0, 1, 2, 0}, lf::exact_sum, found),
               std::invalid_argument);
}

/// It throws on meeting a zero.
struct add_unless_zero {
  int operator()(int a, int b) const {
    if (a == 0 || b == 0) throw std::domain_error("a zero");
    return a + b;
  }
};

TEST_F(ranks, that_disagree_or_fail_all_throw_and_write_nothing) {
  const std::vector<float> values(12, 1);
  std::vector<float> found(3, -1);
  const lf::mpi all{MPI_COMM_WORLD, lf::cpu{}};
  const auto sum = [&](const lf::view<const float>& slice, int axis, int64_t outputs) {
    lf::reduce_axes(all, slice, {axis}, lf::sum, lf::view<float>(found.data(), outputs));
  };
  const auto expect = [&](const char* cause, const auto& on_last) {
    const std::string text = thrown_by(
        [&] { rank == size - 1 ? on_last() : sum(lf::view(values.data(), {4, 3}), 0, 3); });
    EXPECT_NE(text.find(cause), std::string::npos) << text;
  };
  expect("output has shape (2)", [&] { sum(lf::view(values.data(), {4, 3}), 0, 2); });
  expect("out of range", [&] { sum(lf::view(values.data(), {4, 3}), 2, 3); });
  if (size > 1) {
    expect("in its shape", [&] { sum(lf::view(values.data(), {6, 2}), 0, 2); });
    expect("in its axes", [&] { sum(lf::view(values.data(), {3, 3}), 1, 3); });
    expect("in its operator", [&] {
      const int integers[3] = {};
      lf::reduce_axes(all, lf::view<const int>(integers, {1, 3}), {0}, lf::fold(add_unless_zero{}),
                      lf::view<float>(found.data(), 3));
    });
  }
  // With two rows a rank it comes from the last rank's own slice, and with one from a join.
  for (const int64_t columns : {3, 30'000}) {
    found.assign(columns, -1);
    for (const int rows : {2, 1}) {
      if (rows * size == 1) continue;
      std::vector<int> mine(rows * columns, 1);
      if (rank == size - 1) mine.back() = 0;
      const std::string text = thrown_by<std::exception>([&] {
        lf::reduce_axes(all, lf::view<const int>(mine.data(), {rows, columns}), {0},
                        lf::fold(add_unless_zero{}), lf::view<float>(found.data(), columns));
      });
      EXPECT_TRUE(text.ends_with("a zero")) << text;
    }
    EXPECT_EQ(std::ranges::count(found, -1), columns);
  }
}

// It takes 3 GB on each rank, so it is asked for by name. Keys are not cut into strips.
TEST_F(ranks, DISABLED_states_of_over_two_to_the_31_bytes_travel) {
  constexpr int64_t period = 1021, laps = (int64_t{1} << 28) / period + 1;
  std::vector<int64_t> row(period);
  std::iota(row.begin(), row.end(), rank);
  const lf::view<const int64_t> mine(row.data(), {1, laps, period}, {0, 0, 1});
  const lf::mpi all{MPI_COMM_WORLD, lf::cpu{.threads = 1}};
  std::vector<std::int16_t> found(laps * period);
  const lf::view<std::int16_t> output(found.data(), {1, laps, period});
  lf::reduce_by_key(all, mine, std::vector{0}, lf::max, output);
  int64_t wrong = 0;
  for (const std::int16_t* lap = found.data(); lap != found.data() + found.size(); lap += period) {
    for (int i = 0; i < period; ++i) wrong += lap[i] != i + size - 1 ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0);
}

#endif

}  // namespace rank_tests
