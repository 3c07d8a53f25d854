// Every call that lanefold makes to MPI. They are inline, so the compiled library links none.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <map>
#include <mutex>

#include <lanefold/core/error.hpp>
#include <lanefold/core/packet.hpp>

namespace lanefold::detail {

inline void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(code, text, &length);
  throw error(message(text));
}

/// The rules of the joins under way, by their packets' type. MPI may run a join on any thread, and
/// gives it no other context. An attribute of the type would need a key, which ends with a session.
class running_joins {
 public:
  void add(MPI_Datatype type, const state_rules& rules) {
    const std::scoped_lock hold(_lock);
    _rules[type] = &rules;
  }
  void remove(MPI_Datatype type) {
    const std::scoped_lock hold(_lock);
    _rules.erase(type);
  }
  const state_rules& find(MPI_Datatype type) {
    const std::scoped_lock hold(_lock);
    return *_rules.at(type);
  }

 private:
  std::mutex _lock;
  std::map<MPI_Datatype, const state_rules*> _rules;
};

/// One call's use of a communicator. While it lives, MPI returns errors there and does not abort.
class collectives {
 public:
  explicit collectives(MPI_Comm comm) : _comm(comm) {
    int started = 0, ended = 0, is_inter = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    // Without MPI_Init, any other communicator is a session's.
    if (started == 0 && (comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF)) {
      throw error(message("MPI is not initialised; call MPI_Init first"));
    }
    if (ended != 0) throw error(message("MPI has been finalised"));
    if (comm == MPI_COMM_NULL) refuse("comm is MPI_COMM_NULL");
    check_mpi(MPI_Comm_test_inter(comm, &is_inter));
    if (is_inter != 0) refuse("comm is an intercommunicator, whose ranks have no one order");
    check_mpi(MPI_Comm_rank(comm, &_rank));
    check_mpi(MPI_Comm_get_errhandler(comm, &_handler));
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  }
  ~collectives() {
    MPI_Comm_set_errhandler(_comm, _handler);
    MPI_Errhandler_free(&_handler);
  }
  collectives(const collectives&) = delete;
  collectives& operator=(const collectives&) = delete;

  int rank() const { return _rank; }

  /// The sum of the lower ranks' counts. It wraps: a rank before that point refuses its slice.
  std::int64_t sum_before(std::uint64_t count) const {
    std::uint64_t sum = 0;
    check_mpi(MPI_Exscan(&count, &sum, 1, MPI_UINT64_T, MPI_SUM, _comm));
    return _rank == 0 ? 0 : static_cast<std::int64_t>(sum);
  }

  /// Replaces each rank's packet with the join of all.
  void join_all(const state_rules& rules, packet& mine) const {
    mine.resize(packet_capacity(rules));
    // One element of a type of its own, so that MPI cannot split a packet.
    _handles made;
    check_mpi(MPI_Type_contiguous(static_cast<int>(mine.size()), MPI_BYTE, &made.type));
    check_mpi(MPI_Type_commit(&made.type));
    _joins().add(made.type, rules);
    check_mpi(MPI_Op_create(_join, /*commute=*/0, &made.op));
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, mine.data(), 1, made.type, made.op, _comm));
  }

 private:
  struct _handles {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Op op = MPI_OP_NULL;

    ~_handles() {
      if (op != MPI_OP_NULL) MPI_Op_free(&op);
      _joins().remove(type);
      if (type != MPI_DATATYPE_NULL) MPI_Type_free(&type);
    }
  };

  /// Never destroyed, since the destructor of a static object may reduce.
  static running_joins& _joins() {
    static running_joins& all = *new running_joins;
    return all;
  }

  static void _join(void* lower, void* higher, int* count, MPI_Datatype* type) noexcept {
    const state_rules& rules = _joins().find(*type);
    const std::size_t size = packet_capacity(rules);
    for (int k = 0; k < *count; ++k) {
      const std::byte* const left = static_cast<const std::byte*>(lower) + k * size;
      std::byte* const right = static_cast<std::byte*>(higher) + k * size;
      std::ranges::copy(join_packets(rules, {left, size}, {right, size}), right);
    }
  }

  MPI_Comm _comm;
  int _rank = 0;
  MPI_Errhandler _handler = MPI_ERRHANDLER_NULL;
};

}  // namespace lanefold::detail
