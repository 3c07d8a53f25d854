// Scans, in any layout. A team walks its chunk of a sequence a tile at a time, and keeps the
// forest of all that came before: those subtrees are the tile's carries.
//
// Where sequences are many, a chunk is a whole one. Otherwise a block takes a chunk for each of its
// waves, and blocks pass their subtrees on; see look_back.hpp. 20,000 floats in chunks of 1,024
// take five blocks of four waves. The last chunk's carries are chunks 18, 16 to 17, and 0 to 15.
#pragma once

#include <lanefold/gpu/look_back.hpp>
#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/tuning.hpp>
#include <lanefold/group/scan.hpp>

namespace lanefold::detail {

/// Writes `count` of `results`, each `steps` on from the last, from `offsets` on.
template <class Sink, class Result, int N>
LF_INLINE void write_run(const Sink& sink, const int64_t* offsets, const int64_t* steps,
                         const array<Result, N>& results, int count) {
  if constexpr (requires { sink.data; }) {
    using T = plain_t<decltype(*sink.data)>;
    if constexpr (number<T> && N * sizeof(T) % sizeof(granule) == 0) {
      T* const to = sink.data + *offsets;
      if (count >= N && *steps == 1 && reinterpret_cast<uint64_t>(to) % sizeof(granule) == 0) {
        auto stored = blank<array<T, N>>();
        LF_DETAIL_UNROLL
        for (int64_t i = 0; i < N; ++i) Sink{stored.items}.write(&i, results[static_cast<int>(i)]);
        copy_to(reinterpret_cast<array<granule, sizeof(stored) / sizeof(granule)>*>(to), stored);
        return;
      }
    }
  }
  LF_DETAIL_UNROLL
  for (int i = 0; i < N; ++i) {
    const auto at = make_array<greater(Sink::arrays, 1)>(
        [&](int k) { return k < Sink::arrays ? offsets[k] + i * steps[k] : 0; });
    if (i < count) sink.write(at.items, results[i]);
  }
}

template <class Parameter, bool Exclusive>
struct prefixes_kernel {
  using source_type = typename Parameter::source_type;
  using R = typename Parameter::reducer_type;
  using state = typename R::state;
  using tune = prefix_tuning<source_type, R>;
  static constexpr int resident_threads = tune::facts.resident_threads;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = parameter.work;
    const R& reducer = parameter.task.reducer;
    const look_back<R, Port, tune> blocks(t, work, parameter.space);
    if (blocks.is_spare()) return;
    const interleaved_lanes<Port> team(blocks.wave.rank(), work.column_bits);
    // A team with no sequence repeats the last, and writes nothing.
    const int64_t number = (blocks.group << work.column_bits) + team.column();
    const auto offsets = parameter.axes.output_offsets(lesser(number, work.outputs - 1));

    const int64_t begin = blocks.chunk * work.chunk;
    const int64_t end = lesser(begin + work.chunk, work.length);
    const int tile_values = tune::run * tune::runs * team.size();
    const bool is_cut = work.chunks.divisor > 1;
    auto total = blank<state>();
    if (is_cut && work.chunk > tile_values && end < work.length) {
      carries<R> tiles;
      LF_DETAIL_ROLLED
      for (int64_t first = begin; first < end; first += tile_values) {
        tiles.push(reducer, _scan(team, offsets, first, at_most(end - first, tile_values)).total);
      }
      total = tiles.root(reducer);
    }

    carries<R> before;
    int64_t first = begin;
    LF_DETAIL_ROLLED
    do {
      const int count = at_most(end - first, tile_values);
      auto tile = count > 0 ? _scan(team, offsets, first, count) : blank<scanned_tile>();
      if (is_cut && first == begin) {
        blocks.gather(team, reducer, detail::choose(work.chunk > tile_values, total, tile.total),
                      trailing_zeros(work.chunk) - trailing_zeros(tile_values), count > 0, before);
      }
      before.for_each([&](const state& carry) {
        _for_each_run(team, count, [&](int k) { tile.runs[k].take_carry(reducer, carry); });
      });
      if (number < work.outputs) _write(team, offsets, first, count, tile);
      first += tile_values;
      if (first < end) before.push(reducer, tile.total);
    } while (first < end);
    blocks.leave();
  }

 private:
  using offsets_type = typename Parameter::offsets_type;
  using run_prefixes = tile_prefixes<R, tune::run, Exclusive>;
  /// Run k of lane j has the values from (k x lanes + j) x `run` on.
  struct scanned_tile {
    array<run_prefixes, tune::runs> runs;
    /// Only of a full tile.
    state total;
  };

  /// The place along the axis of the sequence's value `i`.
  LF_INLINE int64_t _index(int64_t i) const {
    return parameter.work.reverse ? parameter.work.length - 1 - i : i;
  }
  LF_INLINE int _direction() const { return parameter.work.reverse ? -1 : 1; }

  /// Calls `visit(k)` for each run in which some lane has one of a tile's `count` values.
  template <class Team, class Visit>
  LF_INLINE static void _for_each_run(const Team& team, int count, const Visit& visit) {
    LF_DETAIL_UNROLL
    for (int k = 0; k < tune::runs; ++k) {
      if (k * tune::run * team.size() < count) visit(k);
    }
  }

  /// The prefixes of the `count` values from `first` on, with no carry from before them.
  template <class Team>
  LF_INLINE scanned_tile _scan(const Team& team, const offsets_type& offsets, int64_t first,
                               int count) const {
    constexpr int run = tune::run;
    const R& reducer = parameter.task.reducer;
    const source_type source = parameter.source.moved(offsets.items).from(_index(first));
    const auto start = [&](int k) { return (k * team.size() + team.rank()) * run; };
    // Past the end, the last value repeats.
    const auto place = [&](int k, int i) { return lesser(start(k) + i, count - 1); };
    const bool in_vectors = !parameter.work.reverse && is_aligned<run>(source);
    auto values = blank<array<array<typename R::value, run>, tune::runs>>();
    _for_each_run(team, count, [&](int k) {
      // The output may be the input, so these are plain loads.
      values[k] = in_vectors && start(k) + run <= count
                      ? load_aligned<run, plain_reads>(source, start(k))
                      : make_array<run>([&](int i) { return source[_direction() * place(k, i)]; });
    });

    auto tile = blank<scanned_tile>();
    auto totals = blank<array<state, tune::runs>>();
    _for_each_run(team, count, [&](int k) {
      auto states = make_array<run>(
          [&](int i) { return reducer.lift(values[k][i], _index(first + place(k, i))); });
      scan_neighbours(reducer, states);
      tile.runs[k] = run_prefixes(states);
      pass_carries(team, reducer, tile.runs[k], {});
      totals[k] = read_lane(team, tile.runs[k].total(), team.size() - 1);
    });
    LF_DETAIL_UNROLL
    for (int half = 1; half < tune::runs; half *= 2) {
      _for_each_run(team, count, [&](int k) {
        if ((k & half) == 0) return;
        tile.runs[k].take_carry(reducer, totals[(k & -half) - 1]);
        totals[k] = reducer.combine(totals[(k & -half) - 1], totals[k]);
      });
    }
    tile.total = totals[tune::runs - 1];
    return tile;
  }

  template <class Team>
  LF_INLINE void _write(const Team& team, const offsets_type& offsets, int64_t first, int count,
                        const scanned_tile& tile) const {
    constexpr int inputs = source_type::arrays, outputs = offsets_type::size() - inputs;
    const int64_t* const strides = parameter.axes.innermost().stride + inputs;
    const auto for_outputs = [](const auto& of) {
      return make_array<greater(outputs, 1)>([&](int k) { return k < outputs ? of(k) : 0; });
    };
    const auto steps = for_outputs([&](int k) { return _direction() * strides[k]; });
    _for_each_run(team, count, [&](int k) {
      const int start = (k * team.size() + team.rank()) * tune::run;
      if (start >= count) return;
      const auto at = for_outputs(
          [&](int a) { return offsets[inputs + a] + _index(first + start) * strides[a]; });
      write_run(parameter.sink, at.items, steps.items, tile.runs[k].finish(parameter.task),
                count - start);
    });
  }
};

}  // namespace lanefold::detail
