// A team is the lanes of a wave that work on one output: all of them, or every 2^k-th.
#pragma once

#include <lanefold/group/block.hpp>
#include <lanefold/group/wave_tree.hpp>

namespace lanefold::detail {

template <class Port>
using whole_wave = lane_group<Port, Port::wave_size, true>;

/// The lanes whose low `bits` bits are the caller's. All the teams of a wave make their calls
/// together.
template <class Port>
class interleaved_lanes {
 public:
  using _port = Port;
  using _site = typename Port::site;
  static constexpr int _known_width = 0;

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

/// The tree over `Runs` states a lane, in every lane. State k of lane j is subtree k x lanes + j.
///
/// At each level a lane gives away half of its states and gets the siblings of the others, so four
/// states take 2 + 1 + 3 + 2 steps on 32 lanes where four trees would take 20. After that the low
/// bits of the rank say which run a lane holds, and the last levels pair those.
template <int Runs, int Held, class R, class Port>
LF_INLINE typename R::state transposed_tree(const whole_wave<Port>& wave, const R& reducer,
                                            const array<typename R::state, Held>& states) {
  if constexpr (Held > 1) {
    constexpr int offset = Runs / Held;
    const bool is_right = (wave.rank() & offset) != 0;
    const auto halved = make_array<Held / 2>([&](int k) {
      const typename R::state even = states[2 * k];
      const typename R::state odd = states[2 * k + 1];
      const auto sibling = read_partner(wave, detail::choose(is_right, even, odd), offset);
      return combine_siblings(reducer, detail::choose(is_right, odd, even), sibling, is_right);
    });
    return transposed_tree<Runs>(wave, reducer, halved);
  } else {
    typename R::state s = states[0];
    LF_DETAIL_UNROLL
    for (int span = Runs; span < Runs * Port::wave_size; span *= 2) {
      const int offset = span < Port::wave_size ? span : span / Port::wave_size;
      s = combine_siblings(reducer, s, read_partner(wave, s, offset), (wave.rank() & offset) != 0);
    }
    return s;
  }
}

/// The same for any team, where only the first `present` subtrees (at least 1) exist. If the
/// reducer pads, the others hold its identity.
template <class R, class Team, int Runs>
LF_INLINE typename R::state tile_tree(const Team& team, const R& reducer,
                                      array<typename R::state, Runs> states, int present) {
  if (has<R, pads> || present == Runs * team.size()) {
    if constexpr (is_whole_wave<Team>) {
      return transposed_tree<Runs>(team, reducer, states);
    } else {
      LF_DETAIL_ROLLED
      for (int offset = 1; offset < team.size(); offset *= 2) {
        states = make_array<Runs>([&](int k) {
          return combine_siblings(reducer, states[k], read_partner(team, states[k], offset),
                                  (team.rank() & offset) != 0);
        });
      }
      return balanced_tree<Runs>(reducer, [&](int k) { return states[k]; });
    }
  }
  const auto run = [&](int k) {
    return prefix_tree(team, reducer, states[k], present - k * team.size(), team.size());
  };
  return partial_tree<Runs>(reducer, run, divide_up(present, team.size()));
}

}  // namespace lanefold::detail
