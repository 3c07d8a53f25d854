// One output over ranks.
#include "slices/ranks.hpp"

#include <numeric>

namespace rank_tests {

struct traffic {
  int collectives = 0;
  int bytes = 0;
  /// Makes MPI itself refuse the next all-reduce.
  bool spoil = false;
} sent;

}  // namespace rank_tests

// MPI's profiling interface: these take the place of its own.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  using rank_tests::sent;
  ++sent.collectives;
  MPI_Type_size(type, &sent.bytes);
  return PMPI_Allreduce(from, to, std::exchange(sent.spoil, false) ? -1 : count, type, op, comm);
}
int MPI_Exscan(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  ++rank_tests::sent.collectives;
  return PMPI_Exscan(from, to, count, type, op, comm);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace rank_tests {

using maybe_offset = std::optional<int64_t>;

/// Cuts seeded arrays into slices. Neighbouring ranks differ in their kind of executor.
template <class Op>
void check_slices(MPI_Comm comm, const Op& op, int collectives_without_offset) {
  int rank = 0, size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  for (int seed = 0; seed < 16; ++seed) {
    test::random source(seed * 100 + size);
    const mirrored values{random_sequence(source)};
    const auto cuts = random_cuts(source, std::ssize(values.host), size);
    const auto expected = lf::reduce(lf::cpu{}, values.host, op);
    for (const maybe_offset offset : {maybe_offset{}, maybe_offset{cuts[rank]}}) {
      sent = {};
      const auto result = values.on((seed + rank) % 2 == 0, cuts[rank], cuts[rank + 1],
                                    [&](const auto& executor, const auto& slice) {
                                      return lf::reduce(lf::mpi{comm, executor, offset}, slice, op);
                                    });
      EXPECT_TRUE(same_bits(result, expected)) << "seed " << seed << ", rank " << rank;
      EXPECT_EQ(sent.collectives, offset ? 1 : collectives_without_offset);
    }
  }
}

TEST_F(ranks, slices_on_mixed_executors_give_the_bits_of_one_call) {
  check_slices(MPI_COMM_WORLD, ordered(), 2);
}

TEST_F(ranks, an_order_free_operator_takes_one_collective) {
  check_slices(MPI_COMM_WORLD, order_free(), 1);
}

TEST_F(ranks, the_order_is_the_communicators) {
  MPI_Comm reversed_half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &reversed_half);
  check_slices(reversed_half, ordered(), 2);
  MPI_Comm_free(&reversed_half);
}

// The rest does not depend on the kind of GPU.
#if !defined(LF_HAS_GPU)

const lf::mpi world{MPI_COMM_WORLD, lf::cpu{}};

using matrix = lf::array<std::uint32_t, 4>;
/// It throws on meeting a matrix that starts with 0.
struct multiply {
  matrix operator()(const matrix& a, const matrix& b) const {
    if (a[0] == 0 || b[0] == 0) throw std::domain_error("a zero");
    return {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3], a[2] * b[0] + a[3] * b[2],
            a[2] * b[1] + a[3] * b[3]};
  }
};

TEST_F(ranks, matrices_multiply_in_rank_order_and_an_empty_rank_is_absent) {
  // Odd corners and an even top right keep the first entry of any product odd.
  const auto at = [](std::uint32_t i) { return matrix{2 * i + 1, 2 * i + 4, i + 7, 1}; };
  const matrix init = at(99);
  matrix expected = init;
  std::vector<matrix> mine;
  for (int i = 0; i < 3 * size; ++i) {
    if (i / 3 % 3 == 1) continue;
    expected = multiply{}(expected, at(i));
    if (i / 3 == rank) mine.push_back(at(i));
  }
  EXPECT_TRUE(same_bits(lf::reduce(world, mine, lf::fold(multiply{}), init), expected));
}

TEST_F(ranks, all_may_be_empty) {
  const std::vector<float> none;
  EXPECT_TRUE(same_bits(lf::reduce(world, none, lf::sum), 0.0F));
  EXPECT_EQ(lf::get<0>(lf::reduce(world, none, order_free())).index, -1);
  EXPECT_THROW(lf::reduce(world, std::vector<matrix>{}, lf::fold(multiply{})),
               std::invalid_argument);
}

struct sum_of_indices {
  static constexpr bool order_free = true;
  int64_t lift(float /*value*/, int64_t index) const { return index; }
  int64_t combine(int64_t a, int64_t b) const { return a + b; }
  int64_t finish(int64_t s) const { return s; }
};

TEST_F(ranks, indices_are_global_for_ties_and_for_a_users_order_free_operator) {
  const std::vector<float> equal(5, rank == 0 && size > 1 ? 0 : 1);
  EXPECT_EQ(lf::get<0>(lf::reduce(world, equal, order_free())).index, size > 1 ? 5 : 0);
  EXPECT_EQ(lf::reduce(world, equal, sum_of_indices{}), 5 * size * (5 * size - 1) / 2);
}

TEST_F(ranks, several_may_be_under_way_and_end_in_any_order) {
  const auto values = random_values<float>(1001 * size);
  std::vector<float> mine(values.begin() + 1001 * rank, values.begin() + 1001 * (rank + 1));
  auto first = lf::reduce_async(world, mine, ordered());
  auto second = lf::reduce_async(lf::mpi{MPI_COMM_WORLD, lf::cpu{}, 1001 * rank}, mine, lf::sum, 7);
  lf::reduce_async(world, mine, order_free());
  auto spoilt = lf::reduce_async(lf::mpi{MPI_COMM_WORLD, lf::cpu{.threads = rank == 0 ? -1 : 1}},
                                 mine, lf::sum);
  std::ranges::fill(mine, 0);
  EXPECT_THROW(spoilt.get(), std::invalid_argument);
  while (!second.ready()) {
  }
  EXPECT_TRUE(same_bits(second.get(), 7 + reference(lf::sum, values)));
  auto moved = std::move(first);
  EXPECT_TRUE(same_bits(moved.get(), reference(ordered(), values)));
  EXPECT_TRUE(moved.ready());
}

TEST_F(ranks, with_an_offset_a_start_waits_for_no_other_rank) {
  // Each rank starts only once the one before it has.
  const float one[] = {1};
  int token = 0;
  if (rank > 0) MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  auto pending = lf::reduce_async(lf::mpi{MPI_COMM_WORLD, lf::cpu{}, rank}, one, lf::sum);
  if (rank + 1 < size) {
    EXPECT_FALSE(pending.ready());
    MPI_Send(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
  }
  EXPECT_EQ(pending.get(), size);
}

TEST_F(ranks, messages_have_the_documented_sizes) {
  const std::vector<float> values(1000, 1);
  EXPECT_EQ(lf::reduce(world, values, lf::sum, 7), 1000 * size + 7);
  EXPECT_EQ(sent.bytes, 528);
  lf::reduce(world, values, order_free());
  EXPECT_EQ(sent.bytes, 256);
}

TEST_F(ranks, a_bad_argument_on_one_is_thrown_on_all) {
  const float values[] = {1, 2, 3};
  const std::string cause = "threads is -1, and cannot be negative";
  for (int bad = 0; bad < size; ++bad) {
    const std::string expected =
        "lanefold: " + (rank == bad ? "" : "rank " + std::to_string(bad) + ": ") + cause;
    for (const maybe_offset offset : {maybe_offset{}, maybe_offset{3 * rank}}) {
      const lf::mpi spoilt{MPI_COMM_WORLD, lf::cpu{.threads = rank == bad ? -1 : 1}, offset};
      EXPECT_EQ(thrown_by([&] { lf::reduce(spoilt, values, lf::sum); }), expected);
      EXPECT_EQ(thrown_by([&] { lf::reduce(spoilt, values, order_free()); }), expected);
    }
  }
  EXPECT_EQ(lf::reduce(world, values, lf::sum), 6 * size);
}

TEST_F(ranks, offsets_that_do_not_join_are_thrown_on_all) {
  const float values[] = {1, 2, 3};
  const auto message = [&](const auto& op, maybe_offset offset) {
    return thrown_by([&] { lf::reduce(lf::mpi{MPI_COMM_WORLD, lf::cpu{}, offset}, values, op); });
  };
  for (int bad = 0; bad < size; ++bad) {
    for (const int64_t slip : {int64_t{1}, int64_t{-1}, INT64_MAX - 3 * bad}) {
      const int64_t offset = 3 * rank + (rank == bad ? slip : 0);
      EXPECT_NE(message(lf::sum, offset).find("offset"), std::string::npos);
      EXPECT_NE(message(order_free(), offset).find("offset"), std::string::npos);
    }
  }
  EXPECT_EQ(message(lf::sum, 3 * rank + 5),
            "lanefold: rank 0: offset is 5, and the first slice starts at 0");
  if (size == 1) return;
  EXPECT_EQ(message(lf::sum, 3 * rank + (rank > 0 ? 1 : 0)),
            "lanefold: rank 1: offset is 4, and the slice before it ends at 3");
  EXPECT_EQ(message(order_free(), rank == 0 ? maybe_offset{} : 3 * rank),
            "lanefold: rank 1: offset is given on only one of this rank and rank 0");
}

TEST_F(ranks, an_exception_from_an_operator_is_thrown_on_all) {
  // With two values a rank it comes from the last rank's own slice, and with one from inside MPI.
  for (const int each : {2, 1}) {
    if (each * size == 1) continue;
    const std::vector<matrix> mine(each, matrix{rank == size - 1 ? 0U : 1U, 0, 0, 1});
    const std::string text =
        thrown_by<std::exception>([&] { lf::reduce(world, mine, lf::fold(multiply{})); });
    EXPECT_TRUE(text.ends_with("a zero")) << text;
  }
}

TEST_F(ranks, a_failure_of_mpi_is_thrown_and_the_handler_is_put_back) {
  sent.spoil = true;
  EXPECT_NE(sum_fails_in_mpi().find("count"), std::string::npos);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
}

TEST_F(ranks, communicators_with_no_order_are_refused) {
  const float one[] = {1};
  const auto message = [&](MPI_Comm comm) {
    return thrown_by([&] { lf::reduce(lf::mpi{comm, lf::cpu{}}, one, lf::sum); });
  };
  EXPECT_EQ(message(MPI_COMM_NULL), "lanefold: comm is MPI_COMM_NULL");
  if (size == 1) return;
  MPI_Comm half = MPI_COMM_NULL, between = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
  EXPECT_NE(message(between).find("intercommunicator"), std::string::npos);
  MPI_Comm_free(&between);
  MPI_Comm_free(&half);
}

#endif

}  // namespace rank_tests
