// A team is the lanes of a wave that work on one output: all of them, or every 2^k-th.
#pragma once

#include <lanefold/group/block.hpp>
#include <lanefold/group/wave_tree.hpp>

namespace lanefold::detail {

/// The lanes whose low `bits` bits are the caller's. All the teams of a wave make their calls
/// together.
template <class Port>
class interleaved_lanes {
 public:
  using _port = Port;
  using _site = typename Port::site;
  static constexpr int _known_width = 0;
  static constexpr bool _known_full = true;

  LF_INLINE interleaved_lanes(int lane, int bits) : _lane(lane), _bits(bits) {}

  LF_INLINE int rank() const { return _lane >> _bits; }
  LF_INLINE int size() const { return Port::wave_size >> _bits; }
  LF_INLINE int count() const { return size(); }
  /// Which of the wave's teams this is.
  LF_INLINE int column() const { return _lane & ((1 << _bits) - 1); }

  LF_INLINE int _lane_of(int rank) const { return rank << _bits | column(); }
  LF_INLINE int _lanes_apart(int ranks) const { return ranks << _bits; }
  LF_INLINE uint64_t _members() const { return ~uint64_t{0} >> (64 - Port::wave_size); }
  LF_INLINE interleaved_lanes _as_full() const { return *this; }

 private:
  int _lane;
  int _bits;
};

template <class Port>
inline constexpr bool is_lane_group<interleaved_lanes<Port>> = true;

template <class Team>
concept is_whole_wave = same<Team, whole_wave<typename Team::_port>>;

/// The caller's wave in a block of `Threads`, and its place in the grid.
template <int Threads, class Port>
LF_INLINE pair<whole_wave<Port>, int64_t> wave_in_grid(thread<Port> t) {
  const block_group<Port, Threads> block;
  // After a broadcast the compiler knows that the lanes agree, and so on the branches that follow.
  const int index = read_lane(block.wave(), block.wave_index(), 0);
  return {block.wave(), t.block_index() * block.wave_count() + index};
}

}  // namespace lanefold::detail
