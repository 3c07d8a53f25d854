// A wave, or an aligned part of one, and the ways to move values between its lanes.
#pragma once

#include <lanefold/core/aggregates.hpp>
#include <lanefold/port/port.hpp>

namespace lanefold {
namespace detail {

template <int Width>
struct nominal_width {
  LF_INLINE explicit nominal_width(int /*width*/) {}
  /// The nominal number of lanes.
  LF_INLINE static constexpr int size() { return Width; }
};
template <>
struct nominal_width<0> {
  LF_INLINE explicit nominal_width(int width) : _width(width) {}
  LF_INLINE int size() const { return _width; }

 private:
  int _width;
};

/// `Width` neighbouring lanes of a wave; 0 means a width known at run time. `Full` says that all of
/// them are known to exist.
template <class Port, int Width, bool Full>
class lane_group : public nominal_width<Width> {
 public:
  using _port = Port;
  using _site = typename Port::site;
  static constexpr int _known_width = Width;
  static constexpr bool _known_full = Full;
  using nominal_width<Width>::size;

  /// The group of lane `lane`, in a wave whose first `lanes` lanes exist.
  LF_INLINE lane_group(int lane, int lanes, int width = Width)
      : nominal_width<Width>(width), _lane(lane), _lanes(lanes) {}

  /// This lane's place in the group.
  LF_INLINE int rank() const { return Width == Port::wave_size ? _lane : _lane & (size() - 1); }
  /// The lanes that exist: fewer than `size()` at the end of a block.
  LF_INLINE int count() const { return Full ? size() : lesser(size(), _lanes - _first()); }
  /// Waits for the group's lanes, and orders their accesses to memory.
  LF_INLINE void sync(_site at = {}) const { Port::wave_sync(_members(), at); }

  LF_INLINE int _first() const { return _lane - rank(); }
  /// The lane of the wave that has this rank, and the distance in lanes between ranks so far apart.
  LF_INLINE int _lane_of(int rank) const { return _first() + rank; }
  LF_INLINE static int _lanes_apart(int ranks) { return ranks; }
  LF_INLINE uint64_t _members() const { return ~uint64_t{0} >> (64 - count()) << _first(); }
  template <int Part, bool Known = Full>
  LF_INLINE lane_group<Port, Part, Known> _split(int width) const {
    return {_lane, _lanes, width};
  }
  /// The same group, once the caller has seen that `count() == size()`.
  LF_INLINE lane_group<Port, Width, true> _as_full() const { return _split<Width, true>(size()); }

 private:
  int _lane;
  int _lanes;
};

template <class T>
inline constexpr bool is_lane_group = false;
template <class Port, int Width, bool Full>
inline constexpr bool is_lane_group<lane_group<Port, Width, Full>> = true;
template <class T>
concept lanes = is_lane_group<T>;

template <class T>
inline constexpr int word_count = (sizeof(T) + 3) / 4;
template <class T>
using words_t = array<uint32_t, word_count<T>>;

/// `T` filled out to whole words.
template <class T, int Spare = 4 * word_count<T> - sizeof(T)>
struct word_sized {
  T value;
  unsigned char spare[Spare] = {};
};
template <class T>
struct word_sized<T, 0> {
  T value;
};

template <class T>
LF_INLINE words_t<T> to_words(const T& value) {
  static_assert(trivially_copyable<T>,
                "lanefold: only trivially copyable types move between lanes");
  return detail::bit_cast<words_t<T>>(word_sized<T>{value});
}
template <class T>
LF_INLINE T from_words(const words_t<T>& words) {
  return detail::bit_cast<word_sized<T>>(words).value;
}

/// `first ? a : b`. On a struct that would choose between addresses, and force both into memory.
template <class T>
LF_INLINE T choose(bool first, const T& a, const T& b) {
  const words_t<T> of_a = detail::to_words(a);
  const words_t<T> of_b = detail::to_words(b);
  return from_words<T>(
      make_array<word_count<T>>([&](int i) { return first ? +of_a[i] : +of_b[i]; }));
}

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

/// The caller's group of `Width` neighbouring lanes.
template <int Width, class Port, int Outer, bool Full>
LF_INLINE auto split(const detail::lane_group<Port, Outer, Full>& group,
                     typename Port::site at = {}) {
  static_assert(detail::is_power_of_two(Width), "lanefold: a width is a power of two");
  static_assert(Width <= (Outer == 0 ? Port::wave_size : Outer),
                "lanefold: a width may not exceed that of the group it splits");
  Port::require(Width <= group.size(), "split: the width exceeds that of the group", at);
  return group.template _split<Width>(Width);
}

/// The same for a width known at run time, which is a power of two up to the group's.
template <detail::lanes Group>
LF_INLINE auto split(const Group& group, int width, typename Group::_site at = {}) {
  using port = typename Group::_port;
  port::require(detail::is_power_of_two(width), "split: the width is not a power of two", at);
  port::require(width <= group.size(), "split: the width exceeds that of the group", at);
  return group.template _split<0>(width);
}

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
