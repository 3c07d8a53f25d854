// The collectors of `exact_sum`. Each thread owns bins in shared memory and adds a value to the bin
// of its exponent, so the work does not depend on the data. A thread's bins are `threads` apart,
// which keeps the lanes of a wave in different banks.
#pragma once

#include <lanefold/gpu/collector.hpp>

namespace lanefold::detail {

/// Floats: 16 doubles, one for each 16 binades. A bin's values are multiples of one unit and below
/// 2^39 of them, so 2^14 add up without rounding.
template <class Team, class Tuning, class Path>
  requires Tuning::uses_bins
class collector<exact_leaf<float>, Team, Tuning, Path> {
  using leaf = exact_leaf<float>;
  using state = fixed_point<float>;
  using port = typename Team::_port;
  static constexpr int _bins = 16;

 public:
  LF_INLINE explicit collector(const leaf& /*reducer*/)
      : _mine(port::template shared<double[_bins][Tuning::threads], collector>()[0] +
              port::thread_rank()) {
    LF_DETAIL_UNROLL
    for (int b = 0; b < _bins; ++b) _bin(b) = 0;
  }

  template <bool Whole, int N>
  LF_INLINE void add(const leaf& /*reducer*/, int /*run*/, const array<float, N>& values,
                     int64_t /*first*/, int count) {
    LF_DETAIL_UNROLL
    for (int i = 0; i < N; ++i) {
      const float x = Whole || i < count ? values[i] : 0;
      _bin(static_cast<int>(bit_cast<uint32_t>(x) >> 27 & 15)) += ieee::cast<double>(x);
    }
    _added += N;
  }
  LF_INLINE void end_tile(const Team& /*team*/, const leaf& /*reducer*/, int /*present*/) {
    if (_added > (1 << 14) - max_tile_values) _flush();
  }
  LF_INLINE state take(const Team& team, const leaf& reducer) {
    _flush();
    return full_tree(team, reducer, _total);
  }
  template <class StateAt>
  LF_INLINE static state join(const Team& team, const leaf& reducer, const StateAt& state_at,
                              int count) {
    return join_states<Tuning::join_run>(team, reducer, state_at, count);
  }

 private:
  LF_INLINE double& _bin(int b) const { return _mine[b * Tuning::threads]; }

  LF_INLINE void _flush() {
    LF_DETAIL_UNROLL
    for (int b = 0; b < _bins; ++b) {
      double sum = _bin(b);
      _bin(b) = 0;
      if (b == _bins - 1 && fixed_point<double>::is_special(sum)) {
        _total.special = ieee::add(_total.special, ieee::cast<float>(sum));
        sum = 0;
      }
      // The bin's unit is 2^position least subnormals, and one of those is 2^-149.
      const int position = greater(16 * b - 1, 0);
      const auto per_unit = bit_cast<double>(static_cast<uint64_t>(1023 + 149 - position) << 52);
      _total.add(state::split(static_cast<int64_t>(sum * per_unit), position));
    }
    _total.carry();
    _added = 0;
  }

  double* _mine;
  state _total{};
  int _added = 0;
};

/// Doubles: the bins are the limbs of a fixed-point number, and a value touches two.
template <class Team, class Tuning, class Path>
  requires Tuning::uses_bins
class collector<exact_leaf<double>, Team, Tuning, Path> {
  using leaf = exact_leaf<double>;
  using state = fixed_point<double>;
  using port = typename Team::_port;
  static constexpr int _limbs = state::size;

 public:
  LF_INLINE explicit collector(const leaf& /*reducer*/) : _mine(_bins() + port::thread_rank()) {
    LF_DETAIL_UNROLL
    for (int k = 0; k < _limbs; ++k) _bin(k) = 0;
  }

  template <bool Whole, int N>
  LF_INLINE void add(const leaf& /*reducer*/, int /*run*/, const array<double, N>& values,
                     int64_t /*first*/, int count) {
    LF_DETAIL_UNROLL
    for (int i = 0; i < N; ++i) {
      const double x = Whole || i < count ? values[i] : 0;
      if (state::is_special(x)) _special += x;
      const auto [index, low, high] = state::split(x);
      int64_t* bin = &_bin(index);
      bin[0] += low;
      bin[Tuning::threads] += high;
    }
    _added += N;
  }
  LF_INLINE void end_tile(const Team& /*team*/, const leaf& /*reducer*/, int /*present*/) {
    if (_added <= state::additions_between_carries - max_tile_values) return;
    state::carry([&](int k) -> int64_t& { return _bin(k); });
    _added = 0;
  }

  LF_INLINE state take(const Team& team, const leaf& reducer) {
    if constexpr (is_whole_wave<Team>) {
      team.sync();
      // Each lane starts at its own column, to stay in its own bank.
      const int64_t* first = _mine - team.rank();
      const auto limb_of = [&](int lane, int k) {
        return first[k * Tuning::threads + (lane ^ team.rank())];
      };
      return _sum_by_limb(team, limb_of, team.size(), _special);
    } else {
      state total;
      for (int k = 0; k < _limbs; ++k) total.limbs[k] = _bin(k);
      total.special = _special;
      total.carry();
      return full_tree(team, reducer, total);
    }
  }

  template <class StateAt>
  LF_INLINE static state join(const Team& team, const leaf& reducer, const StateAt& state_at,
                              int count) {
    if constexpr (is_whole_wave<Team>) {
      double special = 0;
      for (int i = team.rank(); i < count; i += team.size()) special += state_at(i).special;
      return _sum_by_limb(team, [&](int i, int k) { return state_at(i).limbs[k]; }, count, special);
    } else {
      return join_states<Tuning::join_run>(team, reducer, state_at, count);
    }
  }

 private:
  LF_INLINE static int64_t* _bins() {
    return port::template shared<int64_t[_limbs * Tuning::threads], collector>();
  }
  LF_INLINE int64_t& _bin(int k) const { return _mine[k * Tuning::threads]; }

  /// The sum of `count` numbers, at most 2^9. Lane k adds up limb k, so no state is shuffled.
  template <class LimbOf>
  LF_INLINE static state _sum_by_limb(const Team& wave, const LimbOf& limb_of, int count,
                                      double special) {
    constexpr int held = divide_up(_limbs, int{port::wave_size});
    const auto limb_at = [&](int j) { return wave.rank() + j * port::wave_size; };
    int64_t low[held] = {};
    int64_t high[held] = {};
    for (int batch = 0; batch < count; batch += 16) {
      LF_DETAIL_UNROLL
      for (int i = 0; i < 16 * held; ++i) {
        const int j = i % held;
        const bool exists = batch + i / held < count && limb_at(j) < _limbs;
        const int64_t limb = exists ? limb_of(batch + i / held, limb_at(j)) : 0;
        low[j] += limb & state::digit_mask;
        high[j] += limb >> state::digit_bits;
      }
    }

    state& total = port::template shared<state[Tuning::threads / port::wave_size],
                                         collector>()[port::thread_rank() / port::wave_size];
    wave.sync();
    LF_DETAIL_UNROLL
    for (int j = 0; j < held; ++j) {
      high[j] += low[j] >> state::digit_bits;
      const int64_t kept = limb_at(j) == _limbs - 1 ? high[j] * (state::digit_mask + 1) : 0;
      if (limb_at(j) < _limbs) total.limbs[limb_at(j)] = (low[j] & state::digit_mask) + kept;
    }
    special = full_tree(wave, sum_leaf<double, double>{}, special);
    if (wave.rank() == 0) total.special = special;
    wave.sync();
    LF_DETAIL_UNROLL
    for (int j = 0; j < held; ++j) {
      if (limb_at(j) + 1 < _limbs) total.limbs[limb_at(j) + 1] += high[j];
    }
    wave.sync();
    return total;
  }

  int64_t* _mine;
  double _special = 0;
  int _added = 0;
};

}  // namespace lanefold::detail
