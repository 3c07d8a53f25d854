// What one rank tells the others: the forest of its slice, or why it has none. Joining packets in
// rank order is associative, so any reduction tree may do it. None of this needs MPI. Host code
// only.
#pragma once

#include <exception>

#include <lanefold/core/byte_forest.hpp>

namespace lanefold::detail {

/// A header and then states or a message. Bytes after those are ignored, so it may be padded.
using packet = std::vector<std::byte>;

/// No packet of a failure is longer.
inline constexpr std::size_t failure_bytes = 256;

/// No packet is longer, whatever its range.
std::size_t packet_capacity(const state_rules& rules);

/// A slice that is not `placed` is one state that counts from 0, and moves when it is joined.
packet pack(int rank, const byte_forest& slice, bool placed);
packet pack_failure(int rank, const std::exception_ptr& failure);

/// A failure in either, a gap between them or an exception from the operator gives a failure.
packet join_packets(const state_rules& rules, std::span<const std::byte> left,
                    std::span<const std::byte> right);

/// The forest of all the ranks' packets, which starts at 0. Throws their failure, if any: as
/// `std::invalid_argument` if it was one, and else as `lf::error`.
byte_forest unpack(std::span<const std::byte> all);

}  // namespace lanefold::detail
