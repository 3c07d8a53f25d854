// How the chunks of one output meet.
//
// A block's waves meet in shared memory. Blocks, or the waves of kernels that have no use for
// blocks, meet in families of 2^k. Each leaves its state in its slot and draws a ticket; the last
// joins the family and goes on as one node of the next level, in the slot of its first child. No
// wave waits for one that has not drawn its ticket. A family's ticket is that of its second child's
// slot, which no other family has.
#pragma once

#include <lanefold/gpu/exact_collector.hpp>
#include <lanefold/gpu/schedule.hpp>

namespace lanefold::detail {

/// The tree over the states of a block's first `present` waves. Returns whether the caller's wave,
/// the `seat`-th of the block, is the first, whose rank 0 then has it in `s`. A kernel calls it
/// once.
template <class Tuning, class R, class Port>
LF_INLINE bool join_block(const whole_wave<Port>& wave, int seat, const R& reducer,
                          typename R::state& s, int present) {
  using state = typename R::state;
  constexpr int waves = Tuning::threads / Port::wave_size;
  state* slots = Port::template shared<array<state, waves>, Tuning>().items;
  if (wave.rank() == 0) slots[seat] = s;
  block_group<Port, Tuning::threads>{}.sync();
  if (seat != 0) return false;
  const auto slot = [&](int i) -> const state& { return slots[i]; };
  if constexpr (sizeof(state) <= 16) {
    s = partial_tree<waves>(reducer, slot, present);
  } else {
    s = collector<R, whole_wave<Port>, Tuning>::join(wave, reducer, slot, present);
  }
  return true;
}

/// A family of `children` nodes at `height`. The first has slot `eldest`, and the caller's `own`.
struct family {
  int height;
  int children;
  int64_t eldest;
  int64_t own;

  LF_INLINE int64_t slot_of(int child) const { return eldest + (int64_t{child} << height); }
};

/// Slots for states of any size, which the ticket's fences publish.
template <class State>
struct fenced_slots {
  uint32_t* tickets;
  State* slots;
  int stride = 1;

  /// Whether this wave came last. If so, `s` becomes the family's state in each team's rank 0.
  template <class Tuning, class R, class Port, class Team>
  LF_INLINE bool meet(const whole_wave<Port>& wave, const Team& team, const R& reducer, State& s,
                      const family& of) const {
    if (team.rank() == 0) slots[of.own * stride] = s;
    wave.sync();
    const bool last = wave.rank() == 0 && Port::arrive(tickets + of.slot_of(1), of.children);
    if (!read_lane(wave, last, 0)) return false;
    wave.sync();
    const auto child = [&](int i) -> const State& { return slots[of.slot_of(i) * stride]; };
    s = collector<R, Team, Tuning>::join(team, reducer, child, of.children);
    wave.sync();
    return true;
  }
};

/// Slots for small states, which need no fence: one costs a trip to L2, and empties L1. Each word
/// of a state travels in one 64-bit letter with a stamp that names its level, so the last to come
/// can tell whether the others' stores have landed. It leaves the letters 0, as it found them.
template <class State>
struct stamped_slots {
  static constexpr int words = word_count<State>;

  uint32_t* tickets;
  uint64_t* letters;

  template <class Tuning, class R, class Port>
  LF_INLINE bool meet(const whole_wave<Port>& wave, const whole_wave<Port>& /*team*/,
                      const R& reducer, State& s, const family& of) const {
    const uint32_t stamp = of.height + 1;
    bool last = false;
    if (wave.rank() == 0) {
      const auto mine = detail::to_words(s);
      LF_DETAIL_UNROLL
      for (int w = 0; w < words; ++w) {
        Port::post(letters + of.own * words + w, uint64_t{stamp} << 32 | mine[w]);
      }
      last = Port::arrive_unordered(tickets + of.slot_of(1), of.children);
    }
    if (!read_lane(wave, last, 0)) return false;

    constexpr int run = Tuning::join_run;
    const int first = wave.rank() * run;
    // Lanes past the end repeat the last child, so that all the loads start together.
    const auto letter = [&](int k, int w) {
      return letters + of.slot_of(lesser(first + k, of.children - 1)) * words + w;
    };
    array<words_t<State>, run> held;
    uint32_t missing = 0;
    do {
      missing = 0;
      held = make_array<run>([&](int k) {
        return make_array<words>([&](int w) {
          const uint64_t found = Port::peek(letter(k, w));
          missing |= static_cast<uint32_t>(found >> 32) ^ stamp;
          return static_cast<uint32_t>(found);
        });
      });
    } while (ballot(wave, missing != 0) != 0);
    LF_DETAIL_UNROLL
    for (int k = 0; k < run * words; ++k) {
      if (first + k / words < of.children) Port::post(letter(k / words, k % words), 0);
    }
    const auto states = make_array<run>([&](int k) { return from_words<State>(held[k]); });
    s = join_held(wave, reducer, states, of.children);
    return true;
  }
};

/// The slots from `first` on, for a kernel in which a whole wave has one state.
template <class State>
LF_INLINE auto slots_from(int64_t first, const meeting_space& space, const schedule& work) {
  if constexpr (sizeof(State) <= max_stamped_bytes) {
    auto* letters = reinterpret_cast<uint64_t*>(space.tickets + work.first_letter);
    return stamped_slots<State>{space.tickets + first, letters + first * word_count<State>};
  } else {
    return fenced_slots<State>{space.tickets + first, static_cast<State*>(space.slots) + first};
  }
}

/// Takes the state `s` of chunk `index` of `count` up the tree. Returns whether this wave reached
/// the root, which is then in `s`.
template <class Tuning, class R, class Port, class Team, class Slots>
LF_INLINE bool climb(const whole_wave<Port>& wave, const Team& team, const R& reducer,
                     typename R::state& s, int64_t index, int64_t count, const Slots& slots) {
  const int size = team.size() * Tuning::join_run;
  LF_DETAIL_ROLLED
  for (int height = 0; (count - 1) >> height > 0; height += trailing_zeros(size)) {
    const int64_t node = index >> height;
    const int64_t eldest = node & -int64_t{size};
    const int children = at_most(((count - 1) >> height) + 1 - eldest, size);
    if (children == 1) continue;
    const family of{height, children, eldest << height, node << height};
    if (!slots.template meet<Tuning>(wave, team, reducer, s, of)) return false;
  }
  return true;
}

}  // namespace lanefold::detail
