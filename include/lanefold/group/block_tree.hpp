// The tree over the states of a block's threads, or of its waves.
#pragma once

#include <lanefold/group/block_buffer.hpp>
#include <lanefold/group/wave_tree.hpp>

namespace lanefold::detail {

/// Up to this many small states, one thread's loads are quicker than a wave's shuffles.
template <class State>
inline constexpr int few_waves = word_count<State> <= 4 ? 8 : 0;

/// Once every path ends in a barrier, nvcc need not ask whether a wave's lanes are together.
template <class State, class Port, int Size>
LF_INLINE State tree_of_one_wave(const block_group<Port, Size>& block, const State& s,
                                 typename Port::site at) {
  if constexpr (Size == 0) block.sync(at);
  return s;
}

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

/// `tree_of_waves`, for any number of them.
template <class R, class Port, int Size>
LF_INLINE typename R::state tree_of_any_waves(const block_group<Port, Size>& block,
                                              const R& reducer, typename R::state s, int present,
                                              typename Port::site at) {
  using state = typename R::state;
  const block_exchange<state, Port, Size> exchange{block, at};
  const auto wave = block.wave();
  const bool joins = block.wave_index() == 0;
  const words_t<state> mine = detail::to_words(s);
  words_t<state> gathered{};
  for_each_index<decltype(exchange)::rounds>([&]<int Round>(constant<Round>) {
    exchange.template publish<Round>(mine);
    if (joins && wave.rank() < present) exchange.template collect<Round>(gathered, wave.rank());
  });
  // With one wave there is no level, and with several the first is full.
  if (joins)
    s = prefix_tree(wave._as_full(), reducer, from_words<state>(gathered), present, present, at);
  return exchange.broadcast(s);
}

/// The tree over the states of the first `present` waves (at least 1), in every thread. Every lane
/// of those waves holds its wave's state.
template <class R, class Port, int Size>
LF_INLINE typename R::state tree_of_waves(const block_group<Port, Size>& block, const R& reducer,
                                          typename R::state s, int present,
                                          typename Port::site at = {}) {
  if (block.wave_count() == 1) return tree_of_one_wave(block, s, at);
  if constexpr (few_waves<typename R::state> > 0) {
    if (present <= few_waves<typename R::state>)
      return tree_of_few_waves(block, reducer, s, present, at);
  }
  return tree_of_any_waves(block, reducer, s, present, at);
}

/// The tree over a block of several full waves, for a small state that pads.
///
/// Shuffles and shared memory share one pipe, which five shuffles in every wave would fill. So the
/// threads join only as many neighbours as the buffer needs, and the first wave does the rest. 320
/// floats go in as 80 subtrees of 4, and 10 lanes take 8 of those each.
template <class R, class Port, int Size>
LF_INLINE typename R::state tree_in_first_wave(const block_group<Port, Size>& block,
                                               const R& reducer, typename R::state s,
                                               typename Port::site at) {
  using state = typename R::state;
  constexpr int words = word_count<state>, slot = words == 3 ? 4 : words;
  constexpr int width = Port::wave_size, room = block_buffer::words, each = room / slot / width;
  // A block with more threads than the buffer has words joins so many more levels first.
  constexpr int levels = Size > room && Size <= 2 * room ? 1 : 2;
  const block_exchange<state, Port, Size> exchange{block, at};
  const auto wave = block.wave()._as_full();
  const auto rank = static_cast<unsigned>(block.rank());
  // Every other four lanes swap their two halves, so that wide loads meet in no bank.
  const auto place = [](unsigned word) { return word ^ (word >> 3 & 4); };
  uint32_t* const slots = exchange.buffer.slots;

  const int more = block.count() > room ? levels : 0;
  s = more == 0 ? tree_of_runs<slot>(wave, reducer, s, slot, at)
                : tree_of_runs<(slot << levels)>(wave, reducer, s, slot << levels, at);
  if ((rank & ((slot << more) - 1)) == 0) {
    copy_words<words>(slots + place(rank >> more), detail::to_words(s).items);
  }
  block.sync(at);

  if (rank < width) {
    const unsigned lanes = static_cast<unsigned>(block.count()) / (room / width) >> more;
    // The whole block waits here, so spare lanes repeat the first and need no branch on its size.
    const unsigned first = place((Size != 0 || rank < lanes ? rank : 0) * (room / width));
    s = reducer.identity();
    if (Size == 0 || rank < lanes) {
      s = balanced_tree<each>(reducer, [&](int k) {
        words_t<state> held{};
        copy_words<words>(held.items, slots + (first ^ (k * slot & 4)) + k * slot % 4);
        return from_words<state>(held);
      });
    }
    if constexpr (Size == 0) s = detail::choose(rank < lanes, s, reducer.identity());
    if constexpr (Size != 0 && Size <= room / 2 && !reduces_as_words<R, Port, width>) {
      s = tree_of_runs<width>(wave, reducer, s, static_cast<int>(lanes), at);
    } else {
      s = full_tree(wave, reducer, s, at);
    }
    exchange.template put_root<0>(detail::to_words(s));
  }
  words_t<state> root{};
  exchange.template get_root<0>(root);
  return from_words<state>(root);
}

/// The same for a state that one instruction reduces over a wave, as each wave and then the first
/// do.
template <class R, class Port, int Size>
LF_INLINE typename R::state tree_of_words(const block_group<Port, Size>& block, const R& reducer,
                                          typename R::state s, typename Port::site at) {
  using state = typename R::state;
  const block_exchange<state, Port, Size> exchange{block, at};
  const auto wave = block.wave()._as_full();
  exchange.template publish<0>(detail::to_words(full_tree(wave, reducer, s, at)));
  if (block.rank() < wave.size()) {
    words_t<state> held = detail::to_words(reducer.identity());
    if (block.rank() < block.wave_count()) exchange.template collect<0>(held, block.rank());
    s = full_tree(wave, reducer, from_words<state>(held), at);
  }
  return exchange.broadcast(s);
}

/// The tree over every thread's state, in every thread.
template <class R, lanes Group>
LF_INLINE typename R::state group_tree(const Group& group, const R& reducer,
                                       const typename R::state& s, typename Group::_site at) {
  if constexpr (!large_state<typename R::state>) {
    // The whole block agrees on this test, so the compiler can take it out of a caller's loop.
    using port = typename Group::_port;
    if (Group::_known_full || port::block_size() % port::wave_size == 0) {
      return full_tree(group._as_full(), reducer, s, at);
    }
  }
  return lane_tree(group, reducer, s, group.count(), at);
}

template <class R, class Port, int Size>
LF_INLINE typename R::state group_tree(const block_group<Port, Size>& block, const R& reducer,
                                       const typename R::state& s, typename Port::site at) {
  constexpr int width = Port::wave_size, few = few_waves<typename R::state>;
  const int size = block.count();
  const auto wave = block.wave();
  if constexpr (few > 0 && has<R, pads> && Size % width == 0 && Size != width) {
    if constexpr (Size == 0 && reduces_as_words<R, Port, width> && sizeof(s) == 4) {
      // It has no steps that depend on the size, which cost more than they save in a large block.
      if (size % width == 0) return tree_of_words(block, reducer, s, at);
    }
    if ((size % width == 0) & (size > width)) return tree_in_first_wave(block, reducer, s, at);
    if (size == width)
      return tree_of_one_wave(block, full_tree(wave._as_full(), reducer, s, at), at);
    // The least code, so that it takes no registers from the usual sizes.
    const auto of_wave = prefix_tree(wave, reducer, s, wave.count(), wave.count(), at);
    return tree_of_any_waves(block, reducer, of_wave, block.wave_count(), at);
  } else {
    if constexpr (few > 0) {
      // The usual sizes pass one test, not one at each step.
      if ((size % width == 0) & (size > width) & (size <= few * width)) {
        const auto of_wave = full_tree(wave._as_full(), reducer, s, at);
        return tree_of_few_waves(block, reducer, of_wave, block.wave_count(), at);
      }
    }
    return tree_of_waves(block, reducer, group_tree(wave, reducer, s, at), block.wave_count(), at);
  }
}

}  // namespace lanefold::detail
