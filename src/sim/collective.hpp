// What a collective does once its threads have met, and the words for one that goes wrong.
#pragma once

#include <bit>
#include <string>

#include <lanefold/port/sim.hpp>

namespace lanefold::detail::simulator {

/// Calls `function(k)` for each set bit k of `mask`, from the lowest.
template <class F>
void for_each_bit(uint64_t mask, const F& function) {
  for (; mask != 0; mask &= mask - 1) function(std::countr_zero(mask));
}

/// Whether two threads make the same call, from the same line.
bool same_call(const meeting& a, const meeting& b);

/// Writes the `out` of each of `members`. `lanes[k]` is lane k's part.
void exchange(const meeting* const* lanes, uint64_t members);

/// "kernel.cpp:12"
std::string describe(site at);
/// "a ballot at kernel.cpp:12"
std::string describe(const meeting& call);

}  // namespace lanefold::detail::simulator
