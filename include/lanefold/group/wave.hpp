// A wave, or an aligned part of one.
#pragma once

#include <lanefold/core/traits.hpp>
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

template <class Port>
using whole_wave = lane_group<Port, Port::wave_size, true>;

template <class T>
inline constexpr bool is_lane_group = false;
template <class Port, int Width, bool Full>
inline constexpr bool is_lane_group<lane_group<Port, Width, Full>> = true;
template <class T>
concept lanes = is_lane_group<T>;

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

}  // namespace lanefold
