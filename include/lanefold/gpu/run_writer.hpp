// How a team writes results, of which each lane has a run of neighbours.
//
// A lane stores its run whole if that is aligned. If lanes stored theirs a result at a time, each
// sector of memory would be written once for each of its results. So the results first change
// lanes through shared memory, and neighbouring lanes store neighbours. Where all of a wave's
// results fill a range of memory, as short rows do, it *gathers* them there and stores that range.
#pragma once

#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/team.hpp>
#include <lanefold/group/words.hpp>

namespace lanefold::detail {

template <class Sink, class Port, class Tuning>
class run_writer {
  static constexpr int _run = Tuning::run;
  static constexpr bool _may_store_whole = requires(const Sink& sink) {
    requires number<plain_t<decltype(*sink.data)>> &&
                 _run * sizeof(*sink.data) % sizeof(granule) == 0;
  };
  static constexpr int _held = _run * Tuning::runs;
  static constexpr bool _may_gather = requires(const Sink& sink) {
    requires number<plain_t<decltype(*sink.data)>> && _held * sizeof(*sink.data) <= 128 &&
                 Tuning::state_bytes <= max_gathered_state_bytes;
  };
  using offsets = array<int64_t, greater(Sink::arrays, 1)>;

 public:
  /// Each of the first `teams` has `count` results, and the others repeat the last one's arguments.
  /// In array k, result i goes to `start(k) + i * step(k)`.
  template <class Start, class Step>
  LF_INLINE run_writer(const interleaved_lanes<Port>& team, const Sink& sink, const Start& start,
                       const Step& step, int count, int teams)
      : _team(team),
        _sink(sink),
        _starts(_each(start)),
        _steps(_each(step)),
        _count(team.column() < teams ? count : 0) {
    if constexpr (_may_store_whole) {
      const auto address = reinterpret_cast<uint64_t>(_sink.data + _starts[0]);
      const bool is_ragged = count % _run != 0 || _steps[0] != 1 || address % sizeof(granule) != 0;
      _stores_whole = ballot(_wave(), is_ragged) == 0;
    }
    if constexpr (_may_gather) {
      if (_stores_whole) return;
      // No two results share an element, so they fill any range of their number that holds them.
      const int64_t last = _starts[0] + (count - 1) * _steps[0], least = lesser(_starts[0], last);
      _range_start = read_lane(_wave(), least, 0);
      const bool is_outside =
          least < _range_start || greater(_starts[0], last) >= _range_start + count * teams;
      if (ballot(_wave(), is_outside) == 0) _range_size = count * teams;
    }
  }

  /// Writes a run for each lane, from the team's result `first` on. All the wave's lanes call it.
  /// `results()` gives this lane's, and is called only if it `has_run`.
  template <class Results>
  LF_INLINE void write(int first, bool has_run, const Results& results) const {
    using run_type = decltype(results());
    const run_type mine = has_run ? results() : blank<run_type>();
    const int own = first + _team.rank() * _run;
    if constexpr (_may_store_whole) {
      if (_stores_whole) return _write_whole(own, mine);
    }
    if constexpr (_may_gather) {
      if (_range_size != 0) return _gather(own, mine);
    }
    if constexpr (_run > 1 && sizeof(run_type) <= 64) {
      if (_team.size() > 1) return _write_transposed(first, mine);
    }
    _write_each(own, 1, [&](int i) { return mine[i]; });
  }

  /// All the wave's lanes call it, after their last `write`.
  LF_INLINE void flush() const {
    if constexpr (_may_gather) {
      if (_range_size == 0) return;
      _wave().sync();
      const int lane = _wave().rank();
      const auto* const from = _gathered() + _slot(lane);
      auto* const to = _sink.data + _range_start + lane;
      LF_DETAIL_UNROLL
      for (int k = 0; k < Tuning::runs; ++k) {
        if (k * _run * Port::wave_size >= _range_size) break;
        LF_DETAIL_UNROLL
        for (int i = 0, at = k * _run * Port::wave_size; i < _run; ++i, at += Port::wave_size) {
          if (at + lane < _range_size) to[at] = from[_slot(at)];
        }
      }
      _wave().sync();
    }
  }

 private:
  template <class Of>
  LF_INLINE static offsets _each(const Of& of) {
    return make_array<offsets::size()>([&](int k) { return k < Sink::arrays ? of(k) : 0; });
  }
  LF_INLINE static whole_wave<Port> _wave() { return block_group<Port, Tuning::threads>{}.wave(); }

  /// Writes `result_at(i)` as the team's result `first + i * apart`, for each i in a run.
  template <class ResultAt>
  LF_INLINE void _write_each(int first, int apart, const ResultAt& result_at) const {
    offsets at = _each([&](int k) { return _starts[k] + first * _steps[k]; });
    const offsets steps = _each([&](int k) { return apart * _steps[k]; });
    LF_DETAIL_UNROLL
    for (int i = 0; i < _run; ++i) {
      if (first + i * apart < _count) _sink.write(at.items, result_at(i));
      at = _each([&](int k) { return at[k] + steps[k]; });
    }
  }

  template <class Result>
  LF_INLINE void _write_whole(int own, const array<Result, _run>& results) const {
    if (own >= _count) return;
    auto stored = blank<array<plain_t<decltype(*_sink.data)>, _run>>();
    LF_DETAIL_UNROLL
    for (int64_t i = 0; i < _run; ++i) Sink{stored.items}.write(&i, results[static_cast<int>(i)]);
    using granules = array<granule, sizeof(stored) / sizeof(granule)>;
    copy_to(reinterpret_cast<granules*>(_sink.data + _starts[0] + own), stored);
  }

  template <class Result>
  LF_INLINE void _write_transposed(int first, const array<Result, _run>& results) const {
    constexpr int width = Port::wave_size;
    // The spare slots put a lane's neighbouring results in different banks.
    using room = array<array<Result, width + min_wave_size / _run>, _run>;
    room& held = Port::template shared<array<room, Tuning::threads / width>,
                                       run_writer>()[Port::thread_rank() / width];
    LF_DETAIL_UNROLL
    for (int i = 0; i < _run; ++i) held[i][_wave().rank()] = results[i];
    _wave().sync();
    _write_each(first + _team.rank(), _team.size(), [&](int i) {
      const unsigned place = i * _team.size() + _team.rank();
      return held[place % _run][_team._lane_of(place / _run)];
    });
    _wave().sync();
  }

  /// Where the range's element `i` is gathered. The spare slots spread a run over the banks.
  LF_INLINE static constexpr int _slot(int i) {
    constexpr int spare = sizeof(*Sink::data) < 4 ? 4 / sizeof(*Sink::data) : 1;
    return i + (i >> 5) * spare;
  }
  LF_INLINE static auto* _gathered() {
    using room = array<plain_t<decltype(*Sink::data)>, _slot(_held * Port::wave_size)>;
    using rooms = array<room, Tuning::threads / Port::wave_size>;
    return Port::template shared<rooms, run_writer>()[Port::thread_rank() / Port::wave_size].items;
  }
  template <class Result>
  LF_INLINE void _gather(int own, const array<Result, _run>& results) const {
    const Sink room{_gathered()};
    const auto first = static_cast<int>(_starts[0] - _range_start);
    // With one result, the step may be any number.
    const int step = _count > 1 ? static_cast<int>(_steps[0]) : 0;
    LF_DETAIL_UNROLL
    for (int i = 0; i < _run; ++i) {
      const int64_t slot = _slot(first + (own + i) * step);
      if (own + i < _count) room.write(&slot, results[i]);
    }
  }

  const interleaved_lanes<Port>& _team;
  const Sink& _sink;
  offsets _starts;
  offsets _steps;
  int _count;
  /// Whether all the wave's runs are whole and aligned.
  bool _stores_whole = false;
  /// The range that the wave's results fill, if it gathers them.
  int64_t _range_start = 0;
  int _range_size = 0;
};

}  // namespace lanefold::detail
