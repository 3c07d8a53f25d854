// How the chunks of a scan get their carries.
//
// Block b of a sequence posts one subtree, the largest that ends with it: block 5 posts blocks 4 to
// 5, and block 7 posts 0 to 7. The carries of block 6 are then what blocks 5 and 3 have posted. A
// block posts as soon as it has the carries inside its subtree, so no chain of waits is longer than
// the tree is high. Blocks draw their numbers from a counter, so each waits only for those that
// have started. Each word of a state travels in a 64-bit letter that says it has been written, and
// the last block to leave clears them all.
#pragma once

#include <lanefold/core/forest.hpp>
#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/team.hpp>
#include <lanefold/port/atomic.hpp>

namespace lanefold::detail {

/// The subtrees before a tile, in units of tiles. If the order is free, one state has them all.
template <class R>
class carries {
  using state = typename R::state;

 public:
  /// Adds the next subtree of 2^height tiles.
  LF_INLINE void push(const R& reducer, const state& subtree, int height = 0) {
    _subtrees.push(reducer, subtree, height);
  }
  /// Calls `visit(subtree)` from the smallest to the largest.
  template <class Visit>
  LF_INLINE void for_each(const Visit& visit) const {
    LF_DETAIL_ROLLED
    for (int k = _subtrees.size() - 1; k >= 0; --k) visit(_subtrees[k]);
  }
  LF_INLINE state root(const R& reducer) const { return _subtrees.root(reducer); }

 private:
  forest<state, 40> _subtrees;
};

template <has<order_free> R>
class carries<R> {
  using state = typename R::state;

 public:
  LF_INLINE void push(const R& reducer, const state& subtree, int /*height*/ = 0) {
    if (_has_total) {
      _total = reducer.combine(_total, subtree);
    } else {
      _total = subtree;
    }
    _has_total = true;
  }
  template <class Visit>
  LF_INLINE void for_each(const Visit& visit) const {
    if (_has_total) visit(_total);
  }
  LF_INLINE state root(const R& /*reducer*/) const { return _total; }

 private:
  state _total = blank<state>();
  bool _has_total = false;
};

template <class R, class Port, class Tuning>
class look_back {
  using state = typename R::state;
  using team_type = interleaved_lanes<Port>;
  static constexpr int _waves = Tuning::threads / Port::wave_size;
  static constexpr int _words = word_count<state>;

 public:
  whole_wave<Port> wave;
  /// The wave's sequences, which are one for each team, and its chunk of them.
  int64_t group = 0;
  int64_t chunk = 0;

  /// Every thread of the block makes one.
  LF_INLINE look_back(thread<Port> t, const schedule& work, const meeting_space& space)
      : wave(_block().wave()), _work(work), _tickets(space.tickets) {
    group = wave_in_grid<Tuning::threads>(t).second;
    if (work.chunks.divisor == 1) return;
    const int64_t seat = group % _waves;
    _drawn = t.block_index();
    if (_has_letters()) {
      auto& number = Port::template shared<uint32_t, look_back>();
      if (_block().rank() == 0) number = lanefold::atomic_add(_tickets + _started, 1);
      _block().sync();
      _drawn = read_lane(wave, number, 0);
    }
    const auto [block, among] = work.waves_per_span.divide(_drawn);
    group = among;
    chunk = block * _waves + seat;
  }

  /// Whether the wave has no work, and no other waits for it.
  LF_INLINE bool is_spare() const { return group >= _work.waves_per_span.divisor; }

  /// Gives `before` the carries of a chunk of 2^`height` tiles, whose own state is `total`. If a
  /// sequence has several chunks every thread calls this, even if its chunk has no values.
  LF_INLINE void gather(const team_type& team, const R& reducer, const state& total, int height,
                        bool has_values, carries<R>& before) const {
    constexpr int teams = sizeof(state) <= max_shared_carry_bytes ? Port::wave_size : 1;
    auto& totals = Port::template shared<array<array<state, teams>, _waves>, look_back>();
    const auto seat = static_cast<int>(chunk % _waves);
    const int64_t block = chunk / _waves;
    if (team.rank() == 0) totals[seat][team.column()] = total;
    _block().sync();
    if (!has_values) return;

    const auto of_seat = [&](int k) { return totals[k][team.column()]; };
    if (seat == _waves - 1 && chunk + 1 < _work.filled_chunks) {
      state subtree = balanced_tree<_waves>(reducer, of_seat);
      _fetch<false>(team, block, block & ~(block + 1), [&](const state& left, int /*level*/) {
        subtree = reducer.combine(left, subtree);
      });
      _post(team, subtree);
    }
    _fetch<true>(team, block, block, [&](const state& subtree, int level) {
      before.push(reducer, subtree, height + trailing_zeros(_waves) + level);
    });
    LF_DETAIL_ROLLED
    for (int k = 0; k < seat; ++k) before.push(reducer, of_seat(k), height);
  }

  /// Every thread of a wave that is not spare calls this last.
  LF_INLINE void leave() const {
    if (!_has_letters()) return;
    _block().sync();
    if (_block().rank() >= Port::wave_size) return;
    const auto blocks = static_cast<uint32_t>(_work.waves / _waves);
    if (!read_lane(wave, wave.rank() == 0 && Port::arrive(_tickets + _left, blocks), 0)) return;
    wave.sync();
    if (wave.rank() == 0) _tickets[_started] = 0;
    const int64_t letters = (_work.tickets - _work.first_letter) / 2;
    for (int64_t k = wave.rank(); k < letters; k += Port::wave_size) Port::post(_letters() + k, 0);
  }

 private:
  /// The tickets that count blocks.
  static constexpr int _started = 0, _left = 1;

  LF_INLINE static block_group<Port, Tuning::threads> _block() { return {}; }
  LF_INLINE bool _has_letters() const { return _work.tickets != 0; }
  LF_INLINE uint64_t* _letters() const {
    return reinterpret_cast<uint64_t*>(_tickets + _work.first_letter);
  }
  /// The letter of a word of what the block that drew `number` posts for a team.
  LF_INLINE uint64_t* _letter(const team_type& team, int64_t number, int word) const {
    return _letters() + ((number * _words + word) << _work.column_bits) + team.column();
  }

  LF_INLINE void _post(const team_type& team, const state& subtree) const {
    const words_t<state> words = detail::to_words(subtree);
    if (team.rank() != 0) return;
    LF_DETAIL_UNROLL
    for (int w = 0; w < _words; ++w)
      Port::post(_letter(team, _drawn, w), uint64_t{1} << 32 | words[w]);
  }

  /// For each bit of `levels`, from the highest if `Falling`: calls `visit(subtree, level)` with
  /// the carry of 2^level blocks that `block` has. A team waits for one in each lane at once.
  template <bool Falling, class Visit>
  LF_INLINE void _fetch(const team_type& team, int64_t block, uint64_t levels,
                        const Visit& visit) const {
    const auto take_level = [](uint64_t& bits) {
      const int level = Falling ? 63 - leading_zeros(bits) : trailing_zeros(bits);
      bits ^= uint64_t{1} << level;
      return level;
    };
    LF_DETAIL_ROLLED
    while (levels != 0) {
      const int count = lesser(count_ones(levels), team.size());
      uint64_t rest = levels;
      int level = take_level(rest);
      LF_DETAIL_ROLLED
      for (int k = lesser(team.rank(), count - 1); k > 0; --k) level = take_level(rest);
      const int64_t poster = (block >> level << level) - 1;
      const state mine = _await(team, poster * _work.waves_per_span.divisor + group);
      LF_DETAIL_ROLLED
      for (int k = 0; k < count; ++k) visit(read_lane(team, mine, k), take_level(levels));
    }
  }

  LF_INLINE state _await(const team_type& team, int64_t number) const {
    words_t<state> words{};
    bool missing = false;
    do {
      missing = false;
      words = make_array<_words>([&](int w) {
        const uint64_t letter = Port::peek(_letter(team, number, w));
        missing |= letter == 0;
        return static_cast<uint32_t>(letter);
      });
      Port::require(!missing, "a block waits for one that has not run", {});
    } while (ballot(wave, missing) != 0);
    return from_words<state>(words);
  }

  const schedule& _work;
  uint32_t* _tickets;
  int64_t _drawn = 0;
};

}  // namespace lanefold::detail
