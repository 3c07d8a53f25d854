// The tree over a tile, of which each lane of a team holds several subtrees.
#pragma once

#include <lanefold/gpu/team.hpp>
#include <lanefold/group/wave_forest.hpp>

namespace lanefold::detail {

/// As `transposed_tree`, for any team, and where only the first `present` subtrees (at least 1)
/// exist. If the reducer pads, the others hold its identity.
template <class R, class Team, int Runs>
LF_INLINE typename R::state tile_tree(const Team& team, const R& reducer,
                                      array<typename R::state, Runs> states, int present) {
  if (has<R, pads> || present == Runs * team.size()) {
    if constexpr (is_whole_wave<Team>) {
      return transposed_tree<Runs>(team, reducer, states);
    } else {
      if (team.size() >= Runs) return transposed_tree<Runs>(team, reducer, states);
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
