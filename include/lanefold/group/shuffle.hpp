// The ways to move values between the lanes of a wave.
#pragma once

#include <lanefold/group/wave.hpp>
#include <lanefold/group/words.hpp>

namespace lanefold {
namespace detail {

/// Whether the group's port moves all the words of a value in one call.
template <class Group>
concept shuffles_whole = requires { &Group::_port::shuffle_words; };

/// The value of the lane of rank `from`, which exists.
template <lanes Group, class T>
LF_INLINE T read_lane(const Group& group, const T& value, int from, typename Group::_site at = {}) {
  const words_t<T> mine = detail::to_words(value);
  if constexpr (shuffles_whole<Group>) {
    words_t<T> theirs{};
    Group::_port::shuffle_words(group._members(), mine.items, theirs.items, word_count<T>,
                                group._lane_of(from), at);
    return from_words<T>(theirs);
  } else {
    return from_words<T>(make_array<word_count<T>>([&](int i) {
      return Group::_port::shuffle(group._members(), mine[i], group._lane_of(from), at);
    }));
  }
}

/// The value of the lane of rank `rank() ^ flip`, which exists.
template <lanes Group, class T>
LF_INLINE T read_partner(const Group& group, const T& value, int flip,
                         typename Group::_site at = {}) {
  if constexpr (shuffles_whole<Group>) {
    return read_lane(group, value, group.rank() ^ flip, at);
  } else {
    const words_t<T> mine = detail::to_words(value);
    return from_words<T>(make_array<word_count<T>>([&](int i) {
      return Group::_port::shuffle_xor(group._members(), mine[i], group._lanes_apart(flip), at);
    }));
  }
}

template <lanes Group, class T>
LF_INLINE T read_lane_or_own(const Group& group, const T& value, int64_t from,
                             typename Group::_site at) {
  const bool exists = from >= 0 && from < group.count();
  return read_lane(group, value, exists ? static_cast<int>(from) : group.rank(), at);
}

}  // namespace detail

// Every lane of the group makes these calls. A lane that would read past the group's edge, or from
// a lane that does not exist, gets its own value.

/// The value of lane `index`, which wraps at the group's nominal width.
template <detail::lanes Group, class T>
LF_INLINE T shuffle(const Group& group, const T& value, int index, typename Group::_site at = {}) {
  return detail::read_lane_or_own(group, value, index & (group.size() - 1), at);
}
/// The value of the lane `delta` below.
template <detail::lanes Group, class T>
LF_INLINE T shuffle_up(const Group& group, const T& value, int delta,
                       typename Group::_site at = {}) {
  return detail::read_lane_or_own(group, value, detail::int64_t{group.rank()} - delta, at);
}
/// The value of the lane `delta` above.
template <detail::lanes Group, class T>
LF_INLINE T shuffle_down(const Group& group, const T& value, int delta,
                         typename Group::_site at = {}) {
  return detail::read_lane_or_own(group, value, detail::int64_t{group.rank()} + delta, at);
}
/// The value of lane `rank() ^ flip`.
template <detail::lanes Group, class T>
LF_INLINE T shuffle_xor(const Group& group, const T& value, int flip,
                        typename Group::_site at = {}) {
  return detail::read_lane_or_own(group, value, group.rank() ^ flip, at);
}

/// Bit k is the vote of the group's lane k.
template <detail::lanes Group>
LF_INLINE detail::uint64_t ballot(const Group& group, bool vote, typename Group::_site at = {}) {
  return Group::_port::ballot(group._members(), vote, at) >> group._first();
}

}  // namespace lanefold
