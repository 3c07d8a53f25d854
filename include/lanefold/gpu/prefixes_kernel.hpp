// Scans, in any layout. A team walks its chunk of a sequence a tile at a time, and keeps the
// subtrees of all that came before: those are the tile's carries.
//
// Where sequences are many, each wave takes whole ones. Otherwise a block's waves take a *round* of
// neighbouring tiles together; and where they are few, blocks take chunks and pass their subtrees
// on (look_back.hpp). 20,000 floats in tiles of 1,024 take five blocks of four waves. The last
// tile's carries are tiles 18 and 16 to 17, from its own block, and then 0 to 15.
#pragma once

#include <lanefold/gpu/look_back.hpp>
#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/run_writer.hpp>
#include <lanefold/gpu/tile_stack.hpp>
#include <lanefold/gpu/tuning.hpp>
#include <lanefold/group/scan.hpp>

namespace lanefold::detail {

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
    look_back<R, Port, tune> others(t, work, parameter.space);
    if (others.is_spare()) return;
    const interleaved_lanes<Port>& team = others.team;
    // A team with no sequence repeats the last, and writes nothing.
    const int64_t first_number = others.group << work.column_bits;
    const auto offsets =
        parameter.axes.output_offsets(lesser(first_number + team.column(), work.outputs - 1));

    const int64_t begin = others.chunk * work.chunk;
    const int64_t end = lesser(begin + work.chunk, work.length);
    const int tile_values = tune::run * tune::runs * team.size();
    const int round_values = tile_values * others.seats();
    // Later blocks wait for the chunk's total. If it has several rounds, a first walk finds that.
    bool seeks_total = work.chunk > round_values && end < work.length;
    bool has_carries = work.chunks.divisor == 1;
    tile_stack<R, 40> earlier;
    uint64_t rounds = 0;
    LF_DETAIL_ROLLED
    for (int64_t start = begin; start < end;) {
      const int64_t first = start + others.seat * tile_values;
      const int count = at_most(end - first, tile_values);
      if (work.ahead > 0) _prefetch(team, offsets, first + work.ahead);
      auto total = blank<state>();
      auto tile = count > 0 ? _scan(team, offsets, first, count, total) : blank<scanned_tile>();
      start += round_values;
      // The sequence's last round may be partial, and no tile takes its total.
      total = others.share_round(reducer, total, start < work.length);
      if (!has_carries && (!seeks_total || start == end)) {
        others.gather(reducer, earlier.root_with(reducer, rounds, total));
        has_carries = true;
      }

      if (!seeks_total && count > 0) {
        const auto take = [&](const state& carry) {
          tile.for_each_run([&](int k) { tile.runs[k].take_carry(reducer, carry); });
        };
        others.for_each_of_round(reducer, take);
        earlier.for_each(rounds, take);
        others.for_each_of_blocks(take);
        _write(team, offsets, first, count, work.outputs - first_number, tile);
      }
      if (start < end) {
        earlier.push(reducer, rounds++, total);
      } else if (seeks_total) {
        seeks_total = false, start = begin, rounds = 0;
      }
    }
    others.leave();
  }

 private:
  using offsets_type = typename Parameter::offsets_type;
  using run_prefixes = tile_prefixes<R, tune::run, Exclusive>;
  /// Run k of lane j has the values from (k x lanes + j) x `run` on.
  struct scanned_tile {
    array<run_prefixes, tune::runs> runs;
    /// The runs in which some lane has a value.
    int present;

    template <class Visit>
    LF_INLINE void for_each_run(const Visit& visit) const {
      LF_DETAIL_UNROLL
      for (int k = 0; k < tune::runs; ++k) {
        if (k < present) visit(k);
      }
    }
    /// With these two, the runs pass their carries along the lanes together.
    LF_INLINE array<state, tune::runs> total() const {
      return make_array<tune::runs>([&](int k) { return runs[k].total(); });
    }
    LF_INLINE void take_carry(const R& reducer, const array<state, tune::runs>& carries) {
      for_each_run([&](int k) { runs[k].take_carry(reducer, carries[k]); });
    }
  };

  /// The place along the axis of the sequence's value `i`.
  LF_INLINE int64_t _index(int64_t i) const {
    return parameter.work.reverse ? parameter.work.length - 1 - i : i;
  }
  LF_INLINE int _direction() const { return parameter.work.reverse ? -1 : 1; }

  /// Asks for one value of each run in the tile from `first` on. Teams ask for different ones,
  /// since their runs may share lines of memory.
  template <class Port>
  LF_INLINE void _prefetch(const interleaved_lanes<Port>& team, const offsets_type& offsets,
                           int64_t first) const {
    const int apart = team.size() * tune::run;
    const int count = at_most(parameter.work.length - first, apart * tune::runs);
    const int spread = team.column() * greater(tune::run >> parameter.work.column_bits, 1);
    const int own = team.rank() * tune::run + spread % tune::run;
    for_each_array(parameter.source.moved(offsets.items), [&](int a, const auto& array) {
      const int64_t stride = parameter.axes.innermost().stride[a];
      const int64_t step = _direction() * apart * stride;
      int64_t at = _index(first + own) * stride;
      LF_DETAIL_UNROLL
      for (int k = 0; k < tune::runs; ++k, at += step) {
        if (own + k * apart < count) Port::prefetch(array.data + at);
      }
    });
  }

  /// The prefixes of the `count` values from `first` on, with no carry from before them. It sets
  /// `total` if the tile is full.
  template <class Team>
  LF_INLINE scanned_tile _scan(const Team& team, const offsets_type& offsets, int64_t first,
                               int count, state& total) const {
    constexpr int run = tune::run;
    const R& reducer = parameter.task.reducer;
    const source_type source = parameter.source.moved(offsets.items).from(_index(first));
    const int stride = team.size() * run;
    const auto start = [&](int k) { return k * stride + team.rank() * run; };
    // Past the end, the last value repeats.
    const auto place = [&](int k, int i) { return lesser(start(k) + i, count - 1); };
    auto tile = blank<scanned_tile>();
    tile.present = ((count - 1) >> trailing_zeros(stride)) + 1;

    // The output may be the input, so these are plain loads.
    auto values = blank<array<array<typename R::value, run>, tune::runs>>();
    if (count % run == 0 && !parameter.work.reverse && is_aligned<run>(source)) {
      tile.for_each_run([&](int k) {
        values[k] = load_aligned<run, plain_reads>(source, lesser(start(k), count - run));
      });
    } else {
      const auto steps = make_array<source_type::arrays>(
          [&](int a) { return _direction() * parameter.axes.innermost().stride[a]; });
      const source_type onwards = source.along(steps.items);
      tile.for_each_run([&](int k) {
        values[k] =
            make_array<run>([&](int i) { return onwards[static_cast<unsigned>(place(k, i))]; });
      });
    }

    tile.for_each_run([&](int k) {
      auto states = make_array<run>(
          [&](int i) { return reducer.lift(values[k][i], _index(first + place(k, i))); });
      scan_neighbours(reducer, states);
      tile.runs[k] = run_prefixes(states);
    });
    pass_carries(team, reducer, tile, {});
    auto totals = read_lane(team, tile.total(), team.size() - 1);
    LF_DETAIL_UNROLL
    for (int half = 1; half < tune::runs; half *= 2) {
      tile.for_each_run([&](int k) {
        if ((k & half) == 0) return;
        tile.runs[k].take_carry(reducer, totals[(k & -half) - 1]);
        totals[k] = reducer.combine(totals[(k & -half) - 1], totals[k]);
      });
    }
    total = totals[tune::runs - 1];
    return tile;
  }

  /// `sequences` counts those from the wave's first on.
  template <class Port>
  LF_INLINE void _write(const interleaved_lanes<Port>& team, const offsets_type& offsets,
                        int64_t first, int count, int64_t sequences,
                        const scanned_tile& tile) const {
    constexpr int inputs = source_type::arrays;
    const int64_t* const strides = parameter.axes.innermost().stride + inputs;
    run_writer<decltype(parameter.sink), Port, tune> writer(
        team, parameter.sink,
        [&](int a) { return offsets[inputs + a] + _index(first) * strides[a]; },
        [&](int a) { return _direction() * strides[a]; }, count,
        at_most(sequences, 1 << parameter.work.column_bits));
    tile.for_each_run([&](int k) {
      const int start = k * team.size() * tune::run;
      writer.write(start, start + team.rank() * tune::run < count,
                   [&] { return tile.runs[k].finish(parameter.task); });
    });
    writer.flush();
  }
};

}  // namespace lanefold::detail
