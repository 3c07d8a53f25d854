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

/// Up to this many small states, one thread's loads are quicker than a wave's shuffles.
template <class State>
inline constexpr int few_waves = word_count<State> <= 4 ? 8 : 0;

/// The steps by which states pass through the buffer, `Round` being the part that is on its way.
template <class State, class Port, int Size>
struct block_exchange {
  static constexpr int words = word_count<State>;
  static constexpr int slot = lesser(words, int{block_buffer::slot_words});
  static constexpr int rounds = divide_up(words, slot);
  template <int Round>
  static constexpr int part = lesser(slot, words - Round * slot);

  block_group<Port, Size> block;
  typename Port::site at;
  // The index is 0. If nvcc cannot tell, it keeps the address in a register, and else it may read a
  // slow special register at each use.
  block_buffer& buffer =
      (&Port::template shared<block_buffer, block_buffer>())[(block.count() - 1U) / max_block_size];

  template <int Round>
  LF_INLINE void fill(int wave, const words_t<State>& from) const {
    copy_words<part<Round>>(buffer.slots + wave * slot, from.items + Round * slot);
  }
  /// Each wave's first lane fills the wave's slot.
  template <int Round>
  LF_INLINE void publish(const words_t<State>& mine) const {
    if (Round != 0) block.sync(at);
    if (block.wave().rank() == 0) fill<Round>(block.wave_index(), mine);
    block.sync(at);
  }
  template <int Round>
  LF_INLINE void collect(words_t<State>& into, int wave) const {
    copy_words<part<Round>>(into.items + Round * slot, buffer.slots + wave * slot);
  }
  /// Thread 0's state, in every thread.
  LF_INLINE State broadcast(const State& s) const {
    words_t<State> held = detail::to_words(s);
    for_each_index<rounds>([&]<int Round>(constant<Round>) {
      if (Round != 0) block.sync(at);
      if (block.rank() == 0) copy_words<part<Round>>(buffer.root, held.items + Round * slot);
      block.sync(at);
      copy_words<part<Round>>(held.items + Round * slot, buffer.root);
    });
    return from_words<State>(held);
  }
};

/// `tree_of_waves`, for at most `few_waves` of them.
template <class R, class Port, int Size>
LF_INLINE typename R::state tree_of_few_waves(const block_group<Port, Size>& block,
                                              const R& reducer, typename R::state s, int present,
                                              typename Port::site at) {
  using state = typename R::state;
  const block_exchange<state, Port, Size> exchange{block, at};
  constexpr int few = few_waves<state>;
  // If the size is not a constant, spare lanes pad the slots, since all wait for thread 0's steps.
  constexpr bool padded_slots = has<R, pads> && Size == 0;
  if constexpr (padded_slots) {
    const bool leads = block.wave().rank() == 0;
    const int slot = leads ? block.wave_index() : block.rank();
    const state given = detail::choose(leads, s, reducer.identity());
    if ((leads == (slot < present)) & (slot < few)) {
      exchange.template fill<0>(slot, detail::to_words(given));
    }
    block.sync(at);
  } else {
    exchange.template publish<0>(detail::to_words(s));
  }
  if (block.rank() == 0) {
    const auto states = make_array<few>([&](int wave) {
      words_t<state> words{};
      exchange.template collect<0>(words, wave);
      return from_words<state>(words);
    });
    if constexpr (has<R, pads>) {
      s = balanced_tree<few>(reducer, [&](int i) {
        return detail::choose(padded_slots || i < present, states[i], reducer.identity());
      });
    } else {
      s = partial_tree<few>(reducer, [&](int i) { return states[i]; }, present);
    }
  }
  return exchange.broadcast(s);
}

/// The tree over the states of the first `present` waves (at least 1), in every thread. Every lane
/// of those waves holds its wave's state.
template <class R, class Port, int Size>
LF_INLINE typename R::state tree_of_waves(const block_group<Port, Size>& block, const R& reducer,
                                          typename R::state s, int present,
                                          typename Port::site at = {}) {
  using state = typename R::state;
  if (block.wave_count() == 1) {
    // Once every path ends in a barrier, nvcc need not ask whether a wave's lanes are together.
    if constexpr (Size == 0) block.sync(at);
    return s;
  }
  if constexpr (few_waves<state> > 0) {
    if (present <= few_waves<state>) return tree_of_few_waves(block, reducer, s, present, at);
  }

  const block_exchange<state, Port, Size> exchange{block, at};
  const auto wave = block.wave();
  const bool joins = block.wave_index() == 0;  // With several waves, the first is full.
  const words_t<state> mine = detail::to_words(s);
  words_t<state> gathered{};
  for_each_index<decltype(exchange)::rounds>([&]<int Round>(constant<Round>) {
    exchange.template publish<Round>(mine);
    if (joins && wave.rank() < present) exchange.template collect<Round>(gathered, wave.rank());
  });
  if (joins)
    s = prefix_tree(wave._as_full(), reducer, from_words<state>(gathered), present, present, at);
  return exchange.broadcast(s);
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
    if constexpr (few_waves<typename R::state> > 0) {
      // The usual sizes pass one test, not one at each step.
      constexpr int width = Group::_port::wave_size;
      const int size = group.count();
      if ((size % width == 0) & (size > width) & (size <= few_waves<typename R::state> * width)) {
        const auto of_wave = full_tree(group.wave()._as_full(), reducer, s, at);
        return tree_of_few_waves(group, reducer, of_wave, group.wave_count(), at);
      }
    }
    const auto of_wave = group_tree(group.wave(), reducer, s, at);
    return tree_of_waves(group, reducer, of_wave, group.wave_count(), at);
  }
}

}  // namespace lanefold::detail
