// Every call that lanefold makes to MPI. They are inline, so the compiled library links none.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include <lanefold/core/error.hpp>
#include <lanefold/core/exchange.hpp>
#include <lanefold/core/packet.hpp>

namespace lanefold::detail {

inline void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(code, text, &length);
  throw error(message(text));
}

/// MPI's type and operation for packets with some rules. Until it is destroyed, `type` and `op` may
/// be in a collective.
class packet_join {
 public:
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;

  /// The rules must outlive it.
  explicit packet_join(const state_rules& rules) : packet_join() {
    // One element of a type of its own, so that MPI cannot split a packet.
    check_mpi(MPI_Type_contiguous(static_cast<int>(packet_capacity(rules)), MPI_BYTE, &type));
    check_mpi(MPI_Type_commit(&type));
    check_mpi(MPI_Op_create(_join, /*commute=*/0, &op));
    const std::scoped_lock hold(_running().lock);
    _running().rules[type] = &rules;
  }
  ~packet_join() {
    if (op != MPI_OP_NULL) MPI_Op_free(&op);
    {
      const std::scoped_lock hold(_running().lock);
      _running().rules.erase(type);
    }
    if (type != MPI_DATATYPE_NULL) MPI_Type_free(&type);
  }
  packet_join(const packet_join&) = delete;
  packet_join& operator=(const packet_join&) = delete;

 private:
  /// The rules of the joins under way, by their packets' type. MPI may run a join on any thread,
  /// and gives it no other context. An attribute of the type would need a key, which ends with a
  /// session.
  struct _registry {
    std::mutex lock;
    std::map<MPI_Datatype, const state_rules*> rules;
  };

  packet_join() = default;

  /// Never destroyed, since the destructor of a static object may reduce.
  static _registry& _running() {
    static _registry& all = *new _registry;
    return all;
  }

  static void _join(void* lower, void* higher, int* count, MPI_Datatype* type) noexcept {
    const state_rules& rules = [&]() -> const state_rules& {
      const std::scoped_lock hold(_running().lock);
      return *_running().rules.find(*type)->second;
    }();
    const std::size_t size = packet_capacity(rules);
    for (int k = 0; k < *count; ++k) {
      const std::byte* const left = static_cast<const std::byte*>(lower) + k * size;
      std::byte* const right = static_cast<std::byte*>(higher) + k * size;
      std::ranges::copy(join_packets(rules, {left, size}, {right, size}), right);
    }
  }
};

/// One call's use of a communicator. While it lives, MPI returns errors there and does not abort.
class collectives final : public transport {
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
    check_mpi(MPI_Comm_rank(comm, &rank));
    check_mpi(MPI_Comm_size(comm, &ranks));
    message_bytes = 256 << 10;
    check_mpi(MPI_Comm_get_errhandler(comm, &_handler));
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  }
  ~collectives() {
    MPI_Comm_set_errhandler(_comm, _handler);
    MPI_Errhandler_free(&_handler);
  }
  collectives(const collectives&) = delete;
  collectives& operator=(const collectives&) = delete;

  /// The sum of the lower ranks' counts. It wraps: a rank before that point refuses its slice.
  std::int64_t sum_before(std::uint64_t count) const {
    std::uint64_t sum = 0;
    check_mpi(MPI_Exscan(&count, &sum, 1, MPI_UINT64_T, MPI_SUM, _comm));
    return rank == 0 ? 0 : static_cast<std::int64_t>(sum);
  }

  /// Replaces each rank's packet, which is padded to its capacity, with the join of all.
  void join_all(const packet_join& how, packet& mine) const {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, mine.data(), 1, how.type, how.op, _comm));
  }
  /// The same, in the background.
  MPI_Request start_join(const packet_join& how, packet& mine) const {
    MPI_Request started = MPI_REQUEST_NULL;
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, mine.data(), 1, how.type, how.op, _comm, &started));
    return started;  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): the caller waits.
  }
  /// Whether a request has ended, and is now null.
  bool has_ended(MPI_Request& started,
                 bool waits) const {  // NOLINT(*-convert-member-functions-to-static)
    int ended = 1;
    check_mpi(waits ? MPI_Wait(&started, MPI_STATUS_IGNORE)
                    : MPI_Test(&started, &ended, MPI_STATUS_IGNORE));
    return ended != 0;
  }

  void all_gather(std::byte* all, std::span<const int> sizes) const override {
    if (_are_even(sizes)) {
      return check_mpi(MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, sizes[0], MPI_BYTE, _comm));
    }
    check_mpi(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, sizes.data(), _starts(sizes).data(),
                             MPI_BYTE, _comm));
  }
  void all_to_all(const std::byte* from, std::span<const int> sent, std::byte* to,
                  std::span<const int> received) const override {
    check_mpi(MPI_Alltoallv(from, sent.data(), _starts(sent).data(), MPI_BYTE, to, received.data(),
                            _starts(received).data(), MPI_BYTE, _comm));
  }

 private:
  static bool _are_even(std::span<const int> sizes) {
    return std::equal(sizes.begin() + 1, sizes.end(), sizes.begin());
  }
  static std::vector<int> _starts(std::span<const int> sizes) {
    std::vector<int> starts(sizes.size());
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    return starts;
  }

  MPI_Comm _comm;
  MPI_Errhandler _handler = MPI_ERRHANDLER_NULL;
};

}  // namespace lanefold::detail
