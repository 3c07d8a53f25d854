#include <algorithm>
#include <cstring>
#include <string_view>

#include <lanefold/core/error.hpp>
#include <lanefold/core/forest.hpp>
#include <lanefold/core/packet.hpp>

namespace lanefold::detail {
namespace {

enum class content : int32_t { placed_slice, loose_slice, bad_argument, other_failure };

struct header {
  int64_t begin;
  int64_t end;
  /// The bytes that follow.
  std::uint64_t size;
  /// The first that has values, or the one that failed.
  int32_t rank;
  content kind;

  bool failed() const { return kind >= content::bad_argument; }
};

/// A longer message is cut.
constexpr std::size_t most_text = failure_bytes - sizeof(header);

packet make_packet(const header& head, const void* body) {
  packet bytes(sizeof(head) + head.size);
  std::memcpy(bytes.data(), &head, sizeof(head));
  std::copy_n(static_cast<const std::byte*>(body), head.size, bytes.data() + sizeof(head));
  return bytes;
}

packet make_failure(int rank, content kind, std::string_view text) {
  if (const std::string ours = message(""); text.starts_with(ours)) text.remove_prefix(ours.size());
  return make_packet({0, 0, std::min(text.size(), most_text), rank, kind}, text.data());
}

struct opened : header {
  const std::byte* body;

  explicit opened(std::span<const std::byte> bytes) : header{}, body(&bytes[0] + sizeof(header)) {
    std::memcpy(static_cast<header*>(this), bytes.data(), sizeof(header));
  }
  packet copy() const { return make_packet(*this, body); }
  byte_forest forest() const { return {begin, end, {body, body + size}}; }
};

/// Neither is empty.
packet join_slices(const state_rules& rules, const opened& left, const opened& right) {
  if (left.kind != right.kind) {
    refuse("offset is given on only one of this rank and rank ", left.rank);
  }
  byte_forest both = left.forest();
  byte_forest next = right.forest();
  for (const byte_forest* each : {&both, &next}) {
    if (each->states.size() != rules.count(each->begin, each->end) * rules.size) {
      refuse("the ranks differ in their operators or element types");
    }
  }
  if (right.kind == content::loose_slice) {
    next.shift_indices(rules, left.end);
    next.end = checked_end(left.end, next.end);
    next.begin = left.end;
  } else if (right.begin != left.end) {
    refuse("offset is ", right.begin, ", and the slice before it ends at ", left.end);
  }
  both.merge(rules, next);
  return pack(left.rank, both, left.kind == content::placed_slice);
}

}  // namespace

std::size_t packet_capacity(const state_rules& rules) {
  return sizeof(header) + std::max(most_text, rules.size * (rules.is_one_state ? 1 : max_subtrees));
}

packet pack(int rank, const byte_forest& slice, bool placed) {
  const content kind = placed ? content::placed_slice : content::loose_slice;
  return make_packet({slice.begin, slice.end, slice.states.size(), rank, kind},
                     slice.states.data());
}

packet pack_failure(int rank, const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::invalid_argument& thrown) {
    return make_failure(rank, content::bad_argument, thrown.what());
  } catch (const std::exception& thrown) {
    return make_failure(rank, content::other_failure, thrown.what());
  } catch (...) {
    return make_failure(rank, content::other_failure, "an exception of an unknown type");
  }
}

packet join_packets(const state_rules& rules, std::span<const std::byte> left,
                    std::span<const std::byte> right) {
  const opened first(left), second(right);
  if (first.failed()) return first.copy();
  if (second.failed() || first.begin == first.end) return second.copy();
  if (second.begin == second.end) return first.copy();
  try {
    return join_slices(rules, first, second);
  } catch (...) {
    return pack_failure(second.rank, std::current_exception());
  }
}

byte_forest unpack(std::span<const std::byte> all) {
  const opened whole(all);
  if (whole.failed()) {
    const std::string_view text(reinterpret_cast<const char*>(whole.body), whole.size);
    if (whole.kind == content::bad_argument) refuse("rank ", whole.rank, ": ", text);
    throw error(message("rank ", whole.rank, ": ", text));
  }
  if (whole.begin == whole.end) return {};
  if (whole.begin != 0) {
    refuse("rank ", whole.rank, ": offset is ", whole.begin, ", and the first slice starts at 0");
  }
  return whole.forest();
}

}  // namespace lanefold::detail
