// The tree over the states of a block's waves, through one small buffer of shared memory.
//
// Calls need no barrier between them: the slots are written before a call's first barrier and read
// before its last, and `root` is written between the two and read after the last.
#pragma once

#include <lanefold/group/block.hpp>
#include <lanefold/group/wave_tree.hpp>

namespace lanefold::detail {

/// 1,056 bytes. A state larger than a slot passes through in rounds.
struct block_buffer {
  static constexpr int slot_words = 8;
  alignas(16) uint32_t slots[max_block_size / min_wave_size * slot_words];
  uint32_t root[slot_words];
};

template <int Count>
LF_INLINE void copy_words(uint32_t* to, const uint32_t* from) {
  LF_DETAIL_UNROLL
  for (int i = 0; i < Count; ++i) to[i] = from[i];
}

/// The tree over the states of the first `present` waves (at least 1), in every thread. Every lane
/// of those waves holds its wave's state.
template <class R, class Port, int Size>
LF_INLINE typename R::state tree_of_waves(const block_group<Port, Size>& block, const R& reducer,
                                          const typename R::state& s, int present,
                                          typename Port::site at = {}) {
  using state = typename R::state;
  constexpr int words = word_count<state>;
  constexpr int slot = lesser(words, int{block_buffer::slot_words});
  constexpr int rounds = divide_up(words, slot);
  constexpr int known_waves = divide_up(Size, int{Port::wave_size});
  if (block.wave_count() == 1) return s;

  block_buffer& buffer = Port::template shared<block_buffer, block_buffer>();
  const auto wave = block.wave();
  const auto publish = [&]<int Round>(const words_t<state>& mine, constant<Round>) {
    if (wave.rank() == 0) {
      copy_words<lesser(slot, words - Round * slot)>(buffer.slots + block.wave_index() * slot,
                                                     mine.items + Round * slot);
    }
    block.sync(at);
  };
  words_t<state> held = to_words(s);

  if constexpr (Size != 0 && known_waves * words <= 8) {
    // So few words that every thread joins them itself, and none waits for a broadcast.
    publish(held, constant<0>{});
    const auto read_slot = [&](int i) {
      return from_words<state>(
          make_array<words>([&](int k) { return buffer.slots[i * slot + k]; }));
    };
    const state root =
        partial_tree<floor_power_of_two(2 * known_waves - 1)>(reducer, read_slot, present);
    block.sync(at);
    return root;
  } else {
    const bool joins = block.wave_index() == 0;
    words_t<state> gathered{};
    for_each_index<rounds>([&]<int Round>(constant<Round> round) {
      if (Round != 0) block.sync(at);
      publish(held, round);
      if (joins && wave.rank() < present) {
        copy_words<lesser(slot, words - Round * slot)>(gathered.items + Round * slot,
                                                       buffer.slots + wave.rank() * slot);
      }
    });
    if (joins) {  // With several waves, the first is full.
      held = to_words(
          prefix_tree(wave._as_full(), reducer, from_words<state>(gathered), present, present, at));
    }
    for_each_index<rounds>([&]<int Round>(constant<Round>) {
      constexpr int count = lesser(slot, words - Round * slot);
      if (Round != 0) block.sync(at);
      if (block.rank() == 0) copy_words<count>(buffer.root, held.items + Round * slot);
      block.sync(at);
      copy_words<count>(held.items + Round * slot, buffer.root);
    });
    return from_words<state>(held);
  }
}

/// The tree over every thread's state, in every thread.
template <class R, group Group>
LF_INLINE typename R::state group_tree(const Group& group, const R& reducer,
                                       const typename R::state& s, typename Group::_site at) {
  if constexpr (lanes<Group>) {
    return lane_tree(group, reducer, s, group.count(), at);
  } else {
    const auto of_wave = group_tree(group.wave(), reducer, s, at);
    return tree_of_waves(group, reducer, of_wave, group.wave_count(), at);
  }
}

}  // namespace lanefold::detail
