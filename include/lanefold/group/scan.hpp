// `scan` and `exclusive_scan` over a wave, a part of one, or a block.
//
// Thread 181 of a block with waves of 32 is lane 21 of wave 5. Its carries are lanes 20, 16 to 19
// and 0 to 15, which come by shuffles; then waves 4 and 0 to 3, which come through shared memory.
#pragma once

#include <lanefold/core/prefixes.hpp>
#include <lanefold/group/reduce.hpp>

namespace lanefold {
namespace detail {

/// Gives each thread's `tile_prefixes` the carries of the threads before it.
template <class R, lanes Group, class Prefixes>
LF_INLINE void pass_carries(const Group& group, const R& reducer, Prefixes& mine,
                            typename Group::_site at) {
  constexpr int width = Group::_known_width;
  const int rank = group.rank();
  for_each_level<typename R::state, (width == 0 ? Group::_port::wave_size : width)>(
      group.count(), [&](int half) {
        const int end_of_left = (rank & -2 * half) + half - 1;
        const auto carry = read_lane(
            group, mine.total(), Group::_known_full ? end_of_left : lesser(end_of_left, rank), at);
        if ((rank & half) != 0) mine.take_carry(reducer, carry);
      });
}

/// The carries within each family of 2^`Bits` subtrees, which have 2^`height` waves each.
///
/// A subtree's last thread leaves its total in its wave's slot. The last subtree of a family is
/// no carry within it, so that wave's slot stays free for a later step.
template <int Bits, class R, class Port, int Size, class Prefixes>
LF_INLINE void pass_carries_of_waves(const block_exchange<typename R::state, Port, Size>& exchange,
                                     int height, const R& reducer, Prefixes& mine) {
  using state = typename R::state;
  using steps = block_exchange<state, Port, Size>;
  const int subtree = exchange.block.wave_index() >> height;
  const int past = exchange.block.rank() + 1, threads = Port::wave_size << height;
  const bool gives = (past & (threads - 1)) == 0 && (past & ((threads << Bits) - 1)) != 0;
  const words_t<state> total = detail::to_words(mine.total());
  // Carry k is 2^k subtrees, whose totals are held from place 2^k - 1 on. Loading one that
  // is not needed is cheaper than asking.
  array<words_t<state>, (1 << Bits) - 1> held{};
  for_each_index<steps::rounds>([&]<int Round>(constant<Round>) {
    if (Round != 0) exchange.block.sync(exchange.at);
    if (gives) exchange.template fill<Round>(exchange.block.wave_index(), total);
    exchange.block.sync(exchange.at);
    for_each_index<Bits>([&]<int K>(constant<K>) {
      LF_DETAIL_UNROLL
      for (int i = 0; i < 1 << K; ++i) {
        const int last_wave = (((subtree & -(2 << K)) + i + 1) << height) - 1;
        exchange.template collect<Round>(held[(1 << K) - 1 + i], last_wave);
      }
    });
  });
  for_each_index<Bits>([&]<int K>(constant<K>) {
    const auto leaf = [&](int i) { return from_words<state>(held[(1 << K) - 1 + i]); };
    if ((subtree >> K & 1) != 0) mine.take_carry(reducer, balanced_tree<1 << K>(reducer, leaf));
  });
}

template <class R, class Port, int Size, class Prefixes>
LF_INLINE void pass_carries(const block_group<Port, Size>& block, const R& reducer, Prefixes& mine,
                            typename Port::site at) {
  if (block.count() % Port::wave_size == 0) {
    pass_carries(block.wave()._as_full(), reducer, mine, at);
  } else {
    pass_carries(block.wave(), reducer, mine, at);
  }
  if (Size != 0 && block.wave_count() == 1) return;
  const block_exchange<typename R::state, Port, Size> exchange{block, at};
  if constexpr (few_waves<typename R::state> > 0) {
    pass_carries_of_waves<3>(exchange, 0, reducer, mine);
    if (block.wave_count() > 8) pass_carries_of_waves<2>(exchange, 3, reducer, mine);
  } else {
    LF_DETAIL_ROLLED
    for (int height = 0; 1 << height < block.wave_count(); ++height) {
      pass_carries_of_waves<1>(exchange, height, reducer, mine);
    }
  }
  block.sync(at);  // The next call may write the slots at once.
}

template <class T>
inline constexpr bool is_own_array = false;
template <class T, int N>
inline constexpr bool is_own_array<array<T, N>> = true;
template <class T, decltype(sizeof(int)) N>
inline constexpr bool is_own_array<T[N]> = true;

template <bool Exclusive, class Group, class Values, class Op, class Init>
LF_INLINE auto group_scan(const Group& group, const Values& values, const Op& op, const Init& init,
                          typename Group::_site at) {
  static_assert(!own_input<Values>, "lanefold: a group scans its threads' values, and no range");
  if constexpr (!own_input<Values>) {
    const auto own = own_values(values);
    constexpr int count = decltype(own)::size();
    static_assert(is_power_of_two(count), "lanefold: a thread gives 1, 2, 4, ... values");
    const auto task = make_task<plain_t<decltype(own[0])>>(op, init);
    require_first_output<Exclusive>(task);
    if constexpr (Group::_port::is_hardware) require_device_reducer(task.reducer);
    tile_prefixes<typename decltype(task)::reducer_type, count, Exclusive> mine(
        scan_tile(task.reducer, own, int64_t{group.rank()} * count));
    pass_carries(group, task.reducer, mine, at);
    if constexpr (is_own_array<Values>) {
      return mine.finish(task);
    } else {
      return mine.finish(task)[0];
    }
  }
}

}  // namespace detail

/// Gives each thread the reduction of the group's values up to its own. All its threads make the
/// call. Each gives a value, or an array of 2^k values and gets an array; bare or through `where`.
template <detail::group Group, class Values, class Op>
LF_INLINE auto scan(const Group& group, const Values& values, const Op& op,
                    typename Group::_site at = {}) {
  return detail::group_scan<false>(group, values, op, detail::no_init{}, at);
}
template <detail::group Group, class Values, class Op, class Init>
LF_INLINE auto scan(const Group& group, const Values& values, const Op& op, const Init& init,
                    typename Group::_site at = {}) {
  return detail::group_scan<false>(group, values, op, init, at);
}

/// The same, of the values before its own. The first result is that of nothing, or the init.
template <detail::group Group, class Values, class Op>
LF_INLINE auto exclusive_scan(const Group& group, const Values& values, const Op& op,
                              typename Group::_site at = {}) {
  return detail::group_scan<true>(group, values, op, detail::no_init{}, at);
}
template <detail::group Group, class Values, class Op, class Init>
LF_INLINE auto exclusive_scan(const Group& group, const Values& values, const Op& op,
                              const Init& init, typename Group::_site at = {}) {
  return detail::group_scan<true>(group, values, op, init, at);
}

}  // namespace lanefold
