// A whole wave's walk over a long sequence: the tree over one tile, and the forest of earlier
// tiles.
#pragma once

#include <lanefold/group/wave_tree.hpp>

namespace lanefold::detail {

/// The tree over `Runs` states a lane, in every lane. State k of lane j is subtree k x lanes + j.
/// There are at least `Runs` lanes.
///
/// At each level a lane gives away half of its states and gets the siblings of the others, so four
/// states take 2 + 1 + 3 + 2 steps on 32 lanes where four trees would take 20. After that the low
/// bits of the rank say which run a lane holds, and the last levels pair those.
template <int Runs, int Held, class R, lanes Team>
LF_INLINE typename R::state transposed_tree(const Team& team, const R& reducer,
                                            const array<typename R::state, Held>& states,
                                            typename Team::_site at = {}) {
  if constexpr (Held > 1) {
    constexpr int offset = Runs / Held;
    const bool is_right = (team.rank() & offset) != 0;
    const auto halved = make_array<Held / 2>([&](int k) {
      const typename R::state even = states[2 * k];
      const typename R::state odd = states[2 * k + 1];
      const auto sibling = read_partner(team, detail::choose(is_right, even, odd), offset, at);
      return combine_siblings(reducer, detail::choose(is_right, odd, even), sibling, is_right);
    });
    return transposed_tree<Runs>(team, reducer, halved, at);
  } else {
    typename R::state s = states[0];
    const auto level = [&](int offset) {
      s = combine_siblings(reducer, s, read_partner(team, s, offset, at),
                           (team.rank() & offset) != 0);
    };
    if constexpr (Team::_known_width != 0) {
      LF_DETAIL_UNROLL
      for (int span = Runs; span < Runs * Team::_known_width; span *= 2) {
        level(span < Team::_known_width ? span : span / Team::_known_width);
      }
    } else {
      LF_DETAIL_ROLLED
      for (int span = Runs; span < Runs * team.size(); span *= 2) {
        level(span < team.size() ? span : span >> trailing_zeros(team.size()));
      }
    }
    return s;
  }
}

/// The subtrees that wait for their right siblings: one for each set bit of the number of tiles.
/// Lane k keeps the one of 2^k tiles, so the forest takes one state's registers and no memory.
template <class State, class Port>
class wave_forest {
  using site = typename Port::site;

 public:
  /// Adds the subtree `s` of 2^`height` tiles, which every lane holds.
  template <class R>
  LF_INLINE void push(const whole_wave<Port>& wave, const R& reducer, State s, int height = 0,
                      site at = {}) {
    int level = height;
    LF_DETAIL_ROLLED
    for (; (_tiles >> level & 1) != 0; ++level) {
      s = reducer.combine(read_lane(wave, _mine, level, at), s);
    }
    _mine = detail::choose(wave.rank() == level, s, _mine);
    _tiles += 1U << height;
  }

  template <class R>
  LF_INLINE State root(const whole_wave<Port>& wave, const R& reducer, site at = {}) const {
    State s = read_lane(wave, _mine, trailing_zeros(_tiles), at);
    LF_DETAIL_ROLLED
    for (uint32_t rest = _tiles & (_tiles - 1); rest != 0; rest &= rest - 1) {
      s = reducer.combine(read_lane(wave, _mine, trailing_zeros(rest), at), s);
    }
    return s;
  }

 private:
  State _mine = blank<State>();
  uint32_t _tiles = 0;
};

}  // namespace lanefold::detail
