// Moving windows that fit in a block's registers, by doubling; see core/windows.hpp.
//
// A block takes a tile of each of 2^k sequences, and a thread holds every so-many-th place of one.
// For each it keeps the tree of the run that starts there, and the tail of the output with that
// number. At each size the runs go to shared memory, where threads read each other's. For sums of
// 365 floats of one sequence, 256 threads hold 4,096 values and give 3,712 outputs, in nine steps.
// The leaves of a fuse take turns.
#pragma once

#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/tuning.hpp>
#include <lanefold/group/block.hpp>
#include <lanefold/group/words.hpp>

namespace lanefold::detail {

/// One thread's share of a tile.
template <class Port, class Tuning>
class window_tile {
  static constexpr int _held = Tuning::held;

 public:
  /// It is one of 2^`lane_bits` threads of its sequence, which lie 2^`apart_bits` apart.
  LF_INLINE window_tile(const window_chunk<int>& part, int lane_bits, int apart_bits)
      : _part(part),
        _lane_bits(lane_bits),
        _apart_bits(apart_bits),
        _lane(_block().rank() >> apart_bits & ((1 << lane_bits) - 1)),
        _outputs(_places_below(part.outputs)),
        _uncut(_outputs & _places_below(part.uncut_at_end()) &
               ~_places_below(part.cut_at_start())) {}

  /// The thread's k-th place, which is that of a value and of an output.
  LF_INLINE int place(int k) const { return _lane + (k << _lane_bits); }
  LF_INLINE bool has_output(int k) const { return _has(_outputs, k); }
  /// How many of its places have values.
  LF_INLINE int value_count() const { return _count_below(_part.values); }

  /// The state of each of the thread's windows, from its values. The whole block calls it.
  template <class R>
  LF_INLINE array<typename R::state, _held> windows_of(
      const R& reducer, const array<typename R::value, _held>& values) const {
    if constexpr (is_finished<R>) {
      return windows_of(reducer.inner, values);
    } else if constexpr (is_mapped<R>) {
      return windows_of(reducer.inner, reducer.apply(values, value_count()));
    } else if constexpr (is_fused<R>) {
      const auto parts = make_tuple<R::count>(
          [&]<int I>(constant<I>) { return windows_of(get<I>(reducer.parts), values); });
      return make_array<_held>([&](int k) {
        return make_tuple<R::count>([&]<int I>(constant<I>) { return get<I>(parts)[k]; });
      });
    } else if constexpr (only_counts<R>) {
      return make_array<_held>(
          [&](int k) { return reducer.of_count(_part.window(place(k)).count); });
    } else {
      return _double(reducer, make_array<_held>([&](int k) {
                       return k < value_count()
                                  ? reducer.lift(values[k], _part.first_value + place(k))
                                  : blank<typename R::state>();
                     }));
    }
  }

 private:
  LF_INLINE static block_group<Port, Tuning::threads> _block() { return {}; }
  LF_INLINE static bool _has(unsigned places, int k) { return (places >> k & 1) != 0; }
  LF_INLINE int _count_below(int end) const {
    return lesser(greater(((end - _lane - 1) >> _lane_bits) + 1, 0), +_held);
  }
  /// Bit k says whether `place(k)` is below `end`.
  LF_INLINE unsigned _places_below(int end) const { return (1U << _count_below(end)) - 1; }

  /// The slot of a place of this sequence. Those of a thread's places are `threads` apart.
  LF_INLINE int _slot(int of_place) const {
    const int lane = of_place & ((1 << _lane_bits) - 1);
    return (of_place >> _lane_bits) * Tuning::threads + _block().rank() +
           (lane - _lane) * (1 << _apart_bits);
  }

  /// A state's words lie far apart, so that neighbouring threads use different banks.
  using room = uint32_t[Tuning::slot_bytes / 4][_held * Tuning::threads];
  LF_INLINE static room& _room() { return Port::template shared<room, Tuning>(); }
  template <class State>
  LF_INLINE static void _store(int slot, const State& s) {
    const words_t<State> words = detail::to_words(s);
    LF_DETAIL_UNROLL
    for (int w = 0; w < word_count<State>; ++w) _room()[w][slot] = words[w];
  }
  template <class State>
  LF_INLINE static State _load(int slot) {
    return from_words<State>(
        make_array<word_count<State>>([&](int w) { return _room()[w][slot]; }));
  }

  /// For each k among `places`, calls `visit(k, state)` with the run `distance` after `place(k)`.
  template <class State, class Visit>
  LF_INLINE void _for_each_run(unsigned places, int distance, const Visit& visit) const {
    const int first = _slot(_lane + distance);
    LF_DETAIL_UNROLL
    for (int k = 0; k < _held; ++k) {
      if (_has(places, k)) visit(k, _load<State>(first + k * Tuning::threads));
    }
  }

  template <class R, class State = typename R::state>
  LF_INLINE array<State, _held> _double(const R& reducer, array<State, _held> runs) const {
    auto tails = blank<array<State, _held>>();
    const auto start_tail = [&](int k, const State& run) { tails[k] = run; };
    const auto grow_tail = [&](int k, const State& run) {
      tails[k] = reducer.combine(run, tails[k]);
    };
    const int longest = _part.longest;
    // nvcc would work these out again at each size, and keep what only cut windows need.
    const unsigned uncut = Port::opaque(_uncut), cut = Port::opaque(_outputs & ~_uncut);
    LF_DETAIL_ROLLED
    for (int size = 1; size <= longest; size *= 2) {
      LF_DETAIL_UNROLL
      for (int k = 0; k < _held; ++k) _store(k * Tuning::threads + _block().rank(), runs[k]);
      _block().sync();

      // The windows that no end of the sequence cuts off are alike.
      const int distance = (longest & -2 * size) - _part.cut_at_start();
      if ((longest & (2 * size - 1)) == size) {
        _for_each_run<State>(uncut, distance, start_tail);
      } else if ((longest & size) != 0) {
        _for_each_run<State>(uncut, distance, grow_tail);
      }
      if (cut != 0) {
        const auto lane = static_cast<int>(Port::opaque(_lane));
        LF_DETAIL_UNROLL
        for (int k = 0; k < _held; ++k) {
          if (!_has(cut, k)) continue;
          const auto [start, count] = _part.window(lane + (k << _lane_bits));
          if ((count & size) == 0) continue;
          const auto run = _load<State>(_slot(start + (count & -2 * size)));
          (count & (size - 1)) == 0 ? start_tail(k, run) : grow_tail(k, run);
        }
      }
      if (2 * size <= longest) {
        _for_each_run<State>(
            _places_below(_part.values + 1 - 2 * size), size,
            [&](int k, const State& next) { runs[k] = reducer.combine(runs[k], next); });
      }
      _block().sync();
    }
    return tails;
  }

  const window_chunk<int>& _part;
  int _lane_bits;
  int _apart_bits;
  int _lane;
  /// The places that have outputs, and those whose windows are whole.
  unsigned _outputs;
  unsigned _uncut;
};

template <class Parameter>
struct windows_kernel {
  using source_type = typename Parameter::source_type;
  using tune = window_tuning<source_type, typename Parameter::reducer_type>;
  static constexpr int resident_threads = tune::resident_threads;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    constexpr int arrays = Parameter::offsets_type::size();
    const schedule& work = parameter.work;
    const int lane_bits = trailing_zeros(tune::threads) - work.column_bits;
    const int rank = block_group<Port, tune::threads>{}.rank();
    const int column = work.across ? rank & ((1 << work.column_bits) - 1) : rank >> lane_bits;
    const auto [chunk, group] = work.waves_per_span.divide(t.block_index());
    // A thread with no sequence repeats the last, and writes nothing.
    const int64_t number = (group << work.column_bits) + column;
    const auto offsets = parameter.axes.output_offsets(lesser(number, work.outputs - 1));

    const int64_t begin = chunk * work.chunk;
    const window_chunk<int> part(work.reach, work.length, begin,
                                 lesser(begin + work.chunk, work.length));
    const window_tile<Port, tune> tile(part, lane_bits, work.across ? work.column_bits : 0);
    const int64_t* const strides = parameter.axes.innermost().stride;
    const auto steps = make_array<arrays>([&](int a) { return strides[a] * (1 << lane_bits); });
    const source_type source = parameter.source.moved(offsets.items)
                                   .from(part.first_value + lesser(tile.place(0), part.values - 1));
    const auto values = load_each<tune::held>(source.along(steps.items), 0, tile.value_count());
    const auto states = tile.windows_of(parameter.task.reducer, values);
    if (number >= work.outputs) return;

    auto at = make_array<arrays>(
        [&](int a) { return offsets[a] + (begin + tile.place(0)) * strides[a]; });
    LF_DETAIL_UNROLL
    for (int k = 0; k < tune::held; ++k) {
      if (tile.has_output(k)) parameter.write(at, parameter.task.finish(states[k]));
      at = make_array<arrays>([&](int a) { return at[a] + steps[a]; });
    }
  }
};

}  // namespace lanefold::detail
