// `lf::mpi`: one sequence over the ranks of a communicator. Link MPI as well as lanefold.
#pragma once

#include <optional>

#include <lanefold/lanefold.hpp>
#include <lanefold/mpi/collectives.hpp>

namespace lanefold {

/// Each rank reduces its slice with its own executor, and only states travel, from host memory.
template <detail::executor Executor>
struct mpi {
  MPI_Comm comm;
  Executor executor;
  /// The index of this rank's first value, which saves a collective. Give it on all ranks or none.
  std::optional<std::int64_t> offset = std::nullopt;
};

template <class Executor>
mpi(MPI_Comm, Executor) -> mpi<Executor>;
template <class Executor, class Offset>
mpi(MPI_Comm, Executor, Offset) -> mpi<Executor>;

/// Reduces the ranks' slices, in rank order. It is collective: every rank gives the same operator,
/// init and type of value, and gets the same bits. What one rank throws, all throw.
template <class Executor, detail::input Input, class Op, class Init = detail::no_init>
auto reduce(const mpi<Executor>& ranks, Input&& slice, const Op& op, const Init& init = {}) {
  using namespace detail;
  const auto from = as_input(slice);
  const auto task = task_for<decltype(from)>(op, init);
  const state_rules rules = rules_of(task.reducer);
  const collectives group(ranks.comm);

  // A rank that has failed still makes every collective call, or the others would hang.
  std::exception_ptr failure;
  const auto attempt = [&](const auto& step) {
    try {
      if (!failure) step();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  int64_t length = 0;
  attempt([&] { length = checked_length(from); });
  const bool placed = ranks.offset || !rules.is_one_state;
  const int64_t offset =
      placed && !ranks.offset ? group.sum_before(length) : ranks.offset.value_or(0);
  packet message;
  attempt([&] {
    message = pack(group.rank(), reduce_slice(ranks.executor, from, task.reducer, offset), placed);
  });
  if (failure) message = pack_failure(group.rank(), failure);
  group.join_all(rules, message);
  if (failure) std::rethrow_exception(failure);
  return finish_forest(task, unpack(message));
}

}  // namespace lanefold
