// How a scan's tile gets its carries from other waves: those of its block through shared memory,
// and those of earlier blocks through letters.
//
// The blocks of a sequence form families of as many as a team has lanes, and at least two, and so
// do those families. A block posts one subtree, the largest family that ends with it: with 32
// lanes, block 70 posts itself, and block 63 posts blocks 32 to 63. Each digit of a block's number
// counts elder siblings, which one wave reads at once and joins to carries. Block 70 reads 31 and
// 63, and 64 to 69. So no chain of waits is longer than a number has digits.
//
// Blocks draw their numbers from a counter, so each waits only for those that have started. Each
// word of a state travels in a 64-bit letter that says it has been written, and the last block to
// leave clears them all.
#pragma once

#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/team.hpp>
#include <lanefold/port/atomic.hpp>

namespace lanefold::detail {

template <class R, class Port, class Tuning>
class look_back {
  using state = typename R::state;
  static constexpr int _waves = Tuning::threads / Port::wave_size;
  static constexpr int _words = word_count<state>;

 public:
  interleaved_lanes<Port> team;
  /// The wave's sequences, which are one for each team, and its chunk of them.
  int64_t group = 0;
  int64_t chunk = 0;
  /// Which tile of each round the wave takes.
  int seat = 0;

  /// Every thread of the block makes one.
  LF_INLINE look_back(thread<Port> t, const schedule& work, const meeting_space& space)
      : team(_wave().rank(), work.column_bits), _work(work), _tickets(space.tickets) {
    group = wave_in_grid<Tuning::threads>(t).second;
    if (!work.interleaved) return;
    seat = static_cast<int>(group) & (_waves - 1);
    int64_t drawn = t.block_index();
    if (_has_letters()) {
      auto& number = Port::template shared<uint32_t, look_back>();
      if (_block().rank() == 0) number = lanefold::atomic_add(_tickets + _started, 1);
      _block().sync();
      drawn = read_lane(_wave(), number, 0);
    }
    const auto [along, among] = work.waves_per_span.divide(drawn);
    group = among;
    chunk = along;
  }

  /// Whether the wave has no work, and no other waits for it.
  LF_INLINE bool is_spare() const { return group >= _work.waves_per_span.divisor; }
  /// The waves that take a round together.
  LF_INLINE int seats() const { return _work.interleaved ? _waves : 1; }

  /// Shows the round's other waves the total of this one's tile. If `is_wanted`, every tile is
  /// full, and it returns the round's total.
  LF_INLINE state share_round(const R& reducer, const state& of_tile, bool is_wanted) {
    if (!_work.interleaved) return of_tile;
    // Rounds use two sets of slots in turn, so one barrier is enough for each.
    _set = 1 - _set;
    if (team.rank() == 0) _shared().totals[_set][seat][team.column()] = of_tile;
    _block().sync();
    if (!is_wanted) return of_tile;
    return balanced_tree<_waves>(reducer, [&](int k) { return _total_of(k); });
  }

  /// Calls `visit(carry)` for those from earlier tiles of the round, from the smallest.
  template <class Visit>
  LF_INLINE void for_each_of_round(const R& reducer, const Visit& visit) const {
    LF_DETAIL_ROLLED
    for (int past = seat; past != 0; past &= past - 1) {
      const int first = past & (past - 1);
      const auto tile = [&](int k) { return _total_of(first + k); };
      visit(partial_tree<greater(_waves / 2, 1)>(reducer, tile, past - first));
    }
  }

  /// Posts the chunk's `total` for later blocks, and waits for the carries of earlier ones. If a
  /// sequence has several chunks, every thread calls it once.
  LF_INLINE void gather(const R& reducer, state total) const {
    const int bits = greater(trailing_zeros(team.size()), 1), last = (1 << bits) - 1;
    const auto digit_at = [&](int shift) { return static_cast<int>(chunk >> shift) & last; };
    if (seat == _waves - 1 && chunk + 1 < _work.chunks.divisor) {
      LF_DETAIL_ROLLED
      for (int shift = 0; digit_at(shift) == last; shift += bits) {
        _join_siblings(reducer, shift, last, [&](const state& carry, int /*level*/) {
          total = reducer.combine(carry, total);
        });
      }
      _post(total);
    }
    LF_DETAIL_ROLLED
    for (int shift = 0, turn = 0; chunk >> shift != 0; shift += bits) {
      if (digit_at(shift) == 0 || (turn++ & (_waves - 1)) != seat) continue;
      _join_siblings(reducer, shift, digit_at(shift), [&](const state& carry, int level) {
        if (team.rank() == 0) _shared().carries[level][team.column()] = carry;
      });
    }
    _block().sync();
  }

  /// Calls `visit(carry)` for those from earlier blocks, from the smallest.
  template <class Visit>
  LF_INLINE void for_each_of_blocks(const Visit& visit) const {
    LF_DETAIL_ROLLED
    for (auto levels = static_cast<uint32_t>(chunk); levels != 0; levels &= levels - 1) {
      visit(state(_shared().carries[trailing_zeros(levels)][team.column()]));
    }
  }

  /// Every thread of a wave that is not spare calls this last. It needs no fence: each letter has
  /// been seen by the next block, before that leaves.
  LF_INLINE void leave() const {
    if (!_has_letters() || seat != 0) return;
    const auto blocks = static_cast<uint32_t>(_work.waves / _waves);
    const int lane = _wave().rank();
    if (!read_lane(_wave(), lane == 0 && Port::arrive_unordered(_tickets + _left, blocks), 0))
      return;
    if (lane == 0) _tickets[_started] = 0;
    const int64_t letters = (_work.tickets - _work.first_letter) / 2;
    for (int64_t k = lane; k < letters; k += Port::wave_size) Port::post(_letters() + k, 0);
  }

 private:
  /// The tickets that count blocks.
  static constexpr int _started = 0, _left = 1;
  static constexpr carry_room _room{sizeof(state), Tuning::threads, Port::wave_size};

  struct shared_states {
    state totals[2][_waves][_room.teams];
    state carries[greater(_room.levels, 1)][_room.teams];
  };
  LF_INLINE static shared_states& _shared() {
    return Port::template shared<shared_states, look_back>();
  }
  LF_INLINE state _total_of(int tile) const { return _shared().totals[_set][tile][team.column()]; }

  LF_INLINE static block_group<Port, Tuning::threads> _block() { return {}; }
  LF_INLINE static whole_wave<Port> _wave() { return _block().wave(); }
  LF_INLINE bool _has_letters() const { return _work.tickets != 0; }
  LF_INLINE uint64_t* _letters() const {
    return reinterpret_cast<uint64_t*>(_tickets + _work.first_letter);
  }
  /// The letter of a word of what the block of a chunk posts for this team.
  LF_INLINE uint64_t* _letter(int64_t of_chunk, int word) const {
    const int64_t poster = group * (_work.chunks.divisor - 1) + of_chunk;
    return _letters() + ((poster * _words + word) << _work.column_bits) + team.column();
  }

  LF_INLINE void _post(const state& subtree) const {
    const words_t<state> words = detail::to_words(subtree);
    if (team.rank() != 0) return;
    LF_DETAIL_UNROLL
    for (int w = 0; w < _words; ++w) Port::post(_letter(chunk, w), uint64_t{1} << 32 | words[w]);
  }

  LF_INLINE state _await(int64_t of_chunk) const {
    words_t<state> words{};
    bool missing = true;
    do {
      // Reading a letter again would only hold up those that others post.
      if (missing) {
        missing = false;
        words = make_array<_words>([&](int w) {
          const uint64_t letter = Port::peek(_letter(of_chunk, w));
          missing |= letter == 0;
          return static_cast<uint32_t>(letter);
        });
      }
      Port::require(!missing, "a block waits for one that has not run", {});
    } while (ballot(_wave(), missing) != 0);
    return from_words<state>(words);
  }

  /// Waits for the `count` elder siblings of 2^`shift` chunks each. Calls `visit(carry, level)`
  /// with each of their largest subtrees, from the smallest. It has 2^level chunks.
  template <class Visit>
  LF_INLINE void _join_siblings(const R& reducer, int shift, int count, const Visit& visit) const {
    const int64_t sibling = (chunk >> shift) - count + lesser(team.rank(), count - 1);
    state s = _await(((sibling + 1) << shift) - 1);
    LF_DETAIL_ROLLED
    for (int size = 1, level = shift;; size *= 2, ++level) {
      if ((count & size) != 0) visit(read_lane(team, s, count & -2 * size), level);
      if (2 * size > count) return;
      const state right = read_lane(team, s, lesser(team.rank() + size, count - 1));
      if (team.rank() + 2 * size <= count) s = reducer.combine(s, right);
    }
  }

  const schedule& _work;
  uint32_t* _tickets;
  int _set = 0;
};

}  // namespace lanefold::detail
