// The calls that reduce all the ranks' values to one result.
#pragma once

#include <memory>

#include <lanefold/core/slice.hpp>
#include <lanefold/mpi/ranks.hpp>

namespace lanefold {
namespace detail {

/// One rank's side of such a call. MPI holds pointers to it, so it must not move.
template <class Task>
class rank_share {
 public:
  const Task task;
  const state_rules rules = rules_of(task.reducer);
  /// This rank's, and after the collective that of all.
  packet message;

  /// A rank that has failed still makes every collective call, or the others would hang.
  template <class Executor, class Input>
  rank_share(const collectives& group, const mpi<Executor>& ranks, const Input& slice,
             const Task& given)
      : task(given) {
    const auto attempt = [&](const auto& step) {
      try {
        if (!_failure) step();
      } catch (...) {
        _failure = std::current_exception();
      }
    };
    int64_t length = 0;
    attempt([&] { length = checked_length(slice); });
    const bool placed = ranks.offset || !rules.is_one_state;
    const int64_t offset =
        placed && !ranks.offset ? group.sum_before(length) : ranks.offset.value_or(0);
    attempt([&] {
      message = pack(
          group.rank,
          reduce_slice<typename Task::state>(ranks.executor, slice, task.reducer, offset), placed);
    });
    if (_failure) message = pack_failure(group.rank, _failure);
    message.resize(packet_capacity(rules));
  }

  /// After the collective.
  auto result() const {
    if (_failure) std::rethrow_exception(_failure);
    return finish_forest(task, unpack(message));
  }

 private:
  std::exception_ptr _failure;
};

}  // namespace detail

/// Reduces the ranks' slices, in rank order. It is collective: every rank gives the same operator,
/// init and type of value, and gets the same bits. What one rank throws, all throw.
template <class Executor, detail::input Input, class Op, class Init = detail::no_init>
auto reduce(const mpi<Executor>& ranks, Input&& slice, const Op& op, const Init& init = {}) {
  const auto from = detail::as_input(slice);
  const auto task = detail::task_for<decltype(from)>(op, init);
  const detail::collectives group(ranks.comm);
  detail::rank_share mine(group, ranks, from, task);
  group.join_all(detail::packet_join(mine.rules), mine.message);
  return mine.result();
}

/// The result of a `reduce_async`, while the ranks' states travel. If they have not arrived when it
/// is destroyed, it waits for them, and needs its communicator for that.
template <class Result>
class pending {
 public:
  template <class Task>
  pending(const detail::collectives& group, MPI_Comm comm,
          std::shared_ptr<detail::rank_share<Task>> mine)
      : _comm(comm),
        _how(std::make_unique<detail::packet_join>(mine->rules)),
        _request(group.start_join(*_how, mine->message)),
        _share(std::move(mine)),
        _result([](const void* share) -> Result {
          return static_cast<const detail::rank_share<Task>*>(share)->result();
        }) {}
  pending(pending&& other) noexcept { _swap(other); }
  pending& operator=(pending&& other) noexcept {
    pending(std::move(other))._swap(*this);
    return *this;
  }
  pending(const pending&) = delete;
  pending& operator=(const pending&) = delete;
  ~pending() {
    try {
      _has_ended(true);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody wants its result.
    }
  }

  /// Whether `get` would return at once. Each call also lets MPI move the states on.
  bool ready() { return _has_ended(false); }
  /// Waits, and gives what `reduce` would have given, or throws what it would have thrown.
  Result get() {
    if (!_share) detail::refuse("this pending result has been moved from");
    _has_ended(true);
    return _result(_share.get());
  }

 private:
  bool _has_ended(bool waits) {
    // MPI's handles go at once, so that this may outlive MPI.
    if (_how && detail::collectives(_comm).has_ended(_request, waits)) _how.reset();
    return !_how;
  }
  void _swap(pending& other) noexcept {
    std::swap(_comm, other._comm);
    std::swap(_how, other._how);
    std::swap(_request, other._request);
    std::swap(_share, other._share);
    std::swap(_result, other._result);
  }

  MPI_Comm _comm = MPI_COMM_NULL;
  std::unique_ptr<detail::packet_join> _how;
  MPI_Request _request = MPI_REQUEST_NULL;
  std::shared_ptr<const void> _share;
  Result (*_result)(const void*) = nullptr;
};

/// Starts a `reduce` over ranks. It returns once this rank's slice has been read, and waits for no
/// other rank if `ranks` has an offset or the operator is an order-free built-in.
template <class Executor, detail::input Input, class Op, class Init = detail::no_init>
auto reduce_async(const mpi<Executor>& ranks, Input&& slice, const Op& op, const Init& init = {}) {
  const auto from = detail::as_input(slice);
  auto task = detail::task_for<decltype(from)>(op, init);
  const detail::collectives group(ranks.comm);
  return pending<typename decltype(task)::result>(
      group, ranks.comm,
      std::make_shared<detail::rank_share<decltype(task)>>(group, ranks, from, task));
}

}  // namespace lanefold
