// Every call that lanefold makes to MPI. They are inline, so the compiled library links none.
#pragma once

#include <mpi.h>

#include <algorithm>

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

/// One call's use of a communicator. While it lives, MPI returns errors there and does not abort.
class collectives {
 public:
  explicit collectives(MPI_Comm comm) : _comm(comm) {
    int started = 0, ended = 0, is_inter = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started == 0) throw error(message("MPI is not initialised; call MPI_Init first"));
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
    // One element of a type of its own, so that MPI cannot cut a packet in pieces.
    _handles made;
    check_mpi(MPI_Type_contiguous(static_cast<int>(mine.size()), MPI_BYTE, &made.type));
    check_mpi(MPI_Type_commit(&made.type));
    check_mpi(MPI_Type_set_attr(made.type, _rules_key(), const_cast<state_rules*>(&rules)));
    check_mpi(MPI_Op_create(_join, /*commute=*/0, &made.op));
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, mine.data(), 1, made.type, made.op, _comm));
  }

 private:
  struct _handles {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Op op = MPI_OP_NULL;

    ~_handles() {
      if (op != MPI_OP_NULL) MPI_Op_free(&op);
      if (type != MPI_DATATYPE_NULL) MPI_Type_free(&type);
    }
  };

  /// MPI may run `_join` on any thread, and gives it no context but the type.
  static int _rules_key() {
    static const int key = [] {
      int made = MPI_KEYVAL_INVALID;
      check_mpi(
          MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &made, nullptr));
      return made;
    }();
    return key;
  }

  static void _join(void* lower, void* higher, int* count, MPI_Datatype* type) noexcept {
    const state_rules* rules = nullptr;
    int found = 0;
    MPI_Type_get_attr(*type, _rules_key(), static_cast<void*>(&rules), &found);
    const std::size_t size = packet_capacity(*rules);
    for (int k = 0; k < *count; ++k) {
      const std::byte* const left = static_cast<const std::byte*>(lower) + k * size;
      std::byte* const right = static_cast<std::byte*>(higher) + k * size;
      std::ranges::copy(join_packets(*rules, {left, size}, {right, size}), right);
    }
  }

  MPI_Comm _comm;
  int _rank = 0;
  MPI_Errhandler _handler = MPI_ERRHANDLER_NULL;
};

}  // namespace lanefold::detail
