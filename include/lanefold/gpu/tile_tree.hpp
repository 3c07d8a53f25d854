// The tree over a tile, of which each lane of a team holds several subtrees.
#pragma once

#include <lanefold/gpu/team.hpp>

namespace lanefold::detail {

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
