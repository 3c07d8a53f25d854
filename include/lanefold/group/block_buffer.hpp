// The one small buffer of shared memory through which a block's states pass.
//
// Calls need no barrier between them: the slots are written before a call's first barrier and read
// before its last, and `root` is written between the two and read after the last.
#pragma once

#include <lanefold/group/block.hpp>
#include <lanefold/group/words.hpp>

namespace lanefold::detail {

/// 1,056 bytes. A state larger than a slot passes through in rounds.
struct block_buffer {
  static constexpr int slot_words = 8;
  static constexpr int words = max_block_size / min_wave_size * slot_words;
  alignas(16) uint32_t slots[words];
  uint32_t root[slot_words];
};

template <int Count>
LF_INLINE void copy_words(uint32_t* to, const uint32_t* from) {
  LF_DETAIL_UNROLL
  for (int i = 0; i < Count; ++i) to[i] = from[i];
}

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
      (&Port::template shared<block_buffer, block_buffer>())[(Port::block_size() - 1U) /
                                                             max_block_size];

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
  template <int Round>
  LF_INLINE void put_root(const words_t<State>& from) const {
    if (block.rank() == 0) copy_words<part<Round>>(buffer.root, from.items + Round * slot);
  }
  template <int Round>
  LF_INLINE void get_root(words_t<State>& into) const {
    block.sync(at);
    copy_words<part<Round>>(into.items + Round * slot, buffer.root);
  }
  /// Thread 0's state, in every thread.
  LF_INLINE State broadcast(const State& s) const {
    words_t<State> held = detail::to_words(s);
    for_each_index<rounds>([&]<int Round>(constant<Round>) {
      if (Round != 0) block.sync(at);
      this->template put_root<Round>(held);
      this->template get_root<Round>(held);
    });
    return from_words<State>(held);
  }
};

}  // namespace lanefold::detail
