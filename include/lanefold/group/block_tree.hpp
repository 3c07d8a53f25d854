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
  if (block.wave_count() == 1) return s;

  block_buffer& buffer = Port::template shared<block_buffer, block_buffer>();
  const auto wave = block.wave();
  words_t<state> held = detail::to_words(s);
  const auto publish = [&]<int Round>(constant<Round>) {
    if (Round != 0) block.sync(at);
    if (wave.rank() == 0) {
      copy_words<lesser(slot, words - Round * slot)>(buffer.slots + block.wave_index() * slot,
                                                     held.items + Round * slot);
    }
    block.sync(at);
  };

  // For a few small states, one thread's loads are quicker than a wave's shuffles.
  constexpr int few = words <= 4 ? 8 : 0;
  if (present <= few) {
    publish(constant<0>{});
    if constexpr (few > 0) {
      if (block.rank() == 0) {
        const auto states = make_array<few>([&](int i) {
          const auto word = [&](int k) { return buffer.slots[i * slot + k]; };
          return from_words<state>(make_array<words>(word));
        });
        const auto state_at = [&](int i) { return states[i]; };
        held = detail::to_words(present == few ? balanced_tree<few>(reducer, state_at)
                                               : partial_tree<few>(reducer, state_at, present));
      }
    }
  } else {
    const bool joins = block.wave_index() == 0;  // With several waves, the first is full.
    words_t<state> gathered{};
    for_each_index<rounds>([&]<int Round>(constant<Round> round) {
      publish(round);
      if (joins && wave.rank() < present) {
        copy_words<lesser(slot, words - Round * slot)>(gathered.items + Round * slot,
                                                       buffer.slots + wave.rank() * slot);
      }
    });
    if (joins) {
      held = detail::to_words(
          prefix_tree(wave._as_full(), reducer, from_words<state>(gathered), present, present, at));
    }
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

/// The tree over every thread's state, in every thread.
template <class R, group Group>
LF_INLINE typename R::state group_tree(const Group& group, const R& reducer,
                                       const typename R::state& s, typename Group::_site at) {
  if constexpr (lanes<Group>) {
    if constexpr (!large_state<typename R::state>) {
      // The whole block agrees on this test, so the compiler can take it out of a caller's loop.
      using port = typename Group::_port;
      if (Group::_known_full || port::block_size() % port::wave_size == 0) {
        return full_tree(group._as_full(), reducer, s, at);
      }
    }
    return lane_tree(group, reducer, s, group.count(), at);
  } else {
    const auto of_wave = group_tree(group.wave(), reducer, s, at);
    return tree_of_waves(group, reducer, of_wave, group.wave_count(), at);
  }
}

}  // namespace lanefold::detail
