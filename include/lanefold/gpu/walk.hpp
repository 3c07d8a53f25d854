// How a team reduces its chunk of an output.
#pragma once

#include <lanefold/gpu/exact_collector.hpp>
#include <lanefold/gpu/sequence.hpp>
#include <lanefold/gpu/tile_stack.hpp>

namespace lanefold::detail {

/// A lane's part of a tile in any layout: runs `stride` apart, within `count` values from `first`.
template <int Run, int Runs, class Collector, class R, class Sequence>
LF_INLINE void add_run_by_run(Collector& work, const R& reducer, const Sequence& values,
                              int64_t first, int count, int stride) {
  LF_DETAIL_ROLLED
  for (int k = 0; k < Runs; ++k, first += stride, count -= stride) {
    const auto loaded = values.template load_scalars<Run>(first, lesser(count, Run));
    work.template add<false>(reducer, k, loaded, first, count);
  }
}

template <class Tuning, class Port>
inline constexpr int row_tile = Tuning::run * Tuning::runs * Port::wave_size;

/// The tree over values [begin, end) of a sequence, in every lane of the wave. The range is not
/// empty, and starts a subtree at least as large as itself unless the reducer is order-free.
template <class Tuning, class R, class Port, class Sequence>
LF_INLINE typename R::state walk_row(const whole_wave<Port>& wave, const R& reducer,
                                     const Sequence& values, int64_t begin, int64_t end,
                                     int64_t step = row_tile<Tuning, Port>) {
  constexpr int run = Tuning::run;
  constexpr int runs = Tuning::runs;
  constexpr int stride = run * Port::wave_size;
  constexpr int tile = row_tile<Tuning, Port>;
  // A lone sequence has one partial tile, and segments have no registers to spare.
  constexpr bool many_sequences = Sequence::may_nest && !Tuning::uses_bins;
  const int offset = wave.rank() * run;

  collector<R, whole_wave<Port>, Tuning> work(reducer);
  LF_DETAIL_ROLLED
  for (int64_t first = begin; first < end; first += step) {
    const int count = at_most(end - first, tile);
    const auto [source, crosses] = values.locate(first, count);
    const auto& start = source;  // Before clang 16, a lambda cannot capture a binding.
    const auto have = [&](int k) { return count - offset - k * stride; };
    if (count == tile && !crosses && is_aligned<run>(start)) {
      const auto load = [&](const auto& from) {
        return make_array<runs>(
            [&](int k) { return load_aligned<run, Port>(from, offset + k * stride); });
      };
      auto loaded = load(start);
      LF_DETAIL_ROLLED
      while (true) {
        // Adding to bins is slow enough to leave the memory idle, so the next tile loads meanwhile.
        const bool more = Tuning::uses_bins && values.is_straight() && first + step + tile <= end;
        auto next = loaded;
        if (more) next = load(values.source.from(first + step));
        LF_DETAIL_UNROLL
        for (int k = 0; k < runs; ++k) {
          work.template add<true>(reducer, k, loaded[k], first + offset + k * stride, run);
        }
        if (!more) break;
        work.end_tile(wave, reducer, tile / run);
        first += step;
        loaded = next;
      }
    } else if (many_sequences && count % run == 0 && !crosses && is_aligned<run>(start)) {
      // Each lane's run is whole or absent, so it needs no shifting and no padding.
      const auto load = [&](int k) { return load_aligned<run, Port>(start, offset + k * stride); };
      const auto loaded = make_array<runs>(
          [&](int k) { return have(k) > 0 ? load(k) : blank<decltype(load(k))>(); });
      LF_DETAIL_UNROLL
      for (int k = 0; k < runs; ++k) {
        if (k > 0 && k * stride >= count) break;
        const int mine = have(k) > 0 ? run : 0;
        work.template add<false>(reducer, k, loaded[k], first + offset + k * stride, mine);
      }
    } else if (!crosses && has_cover(start, values.hulls, count)) {
      const auto covers = make_array<runs>(
          [&](int k) { return load_cover<run, Port>(start, offset + k * stride, have(k)); });
      LF_DETAIL_UNROLL
      for (int k = 0; k < runs; ++k) {
        if (k > 0 && k * stride >= count) break;
        const auto loaded = open_cover<run>(start, covers[k], offset + k * stride, have(k));
        work.template add<false>(reducer, k, loaded, first + offset + k * stride, have(k));
      }
    } else {
      add_run_by_run<run, runs>(work, reducer, values, first + offset, count - offset, stride);
    }
    work.end_tile(wave, reducer, divide_up(count, run));
  }
  return work.take(wave, reducer);
}

/// The same for teams that lie side by side across columns. They load one value at a time, and the
/// wave's loads are neighbours in memory.
template <class Tuning, class R, class Port, class Sequence>
LF_INLINE typename R::state walk_column(const interleaved_lanes<Port>& team, const R& reducer,
                                        const Sequence& values, int64_t begin, int64_t end) {
  constexpr int run = Tuning::column_run;
  constexpr int runs = Tuning::column_runs;
  const int stride = run * team.size();
  const int tile = runs * stride;

  using collector_type = collector<R, interleaved_lanes<Port>, Tuning>;
  const int offset = team.rank() * run;
  const auto add_tile = [&](collector_type& work, int64_t first) {
    const int count = at_most(end - first, tile);
    const auto [start, crosses] = values.locate(first, count);
    const auto load = [&, mine = start.from(offset)](int k, int have) {
      return load_each<run>(mine.from(k * stride), 0, have);
    };
    if (crosses) {
      add_run_by_run<run, runs>(work, reducer, values, first + offset, count - offset, stride);
    } else if (count == tile) {
      const auto loaded = make_array<runs>([&](int k) { return load(k, run); });
      LF_DETAIL_UNROLL
      for (int k = 0; k < runs; ++k) {
        work.template add<true>(reducer, k, loaded[k], first + offset + k * stride, run);
      }
    } else {
      const auto have = [&](int k) { return count - offset - k * stride; };
      const auto loaded = make_array<runs>([&](int k) {
        return k * stride < count ? load(k, have(k)) : blank<decltype(load(k, 0))>();
      });
      LF_DETAIL_UNROLL
      for (int k = 0; k < runs; ++k) {
        if (k > 0 && k * stride >= count) break;
        work.template add<false>(reducer, k, loaded[k], first + offset + k * stride, have(k));
      }
    }
    work.end_tile(team, reducer, divide_up(count, run));
  };

  if constexpr (Tuning::stacks_in_memory) {
    tile_stack<R, column_stack_depth> earlier;
    uint32_t tiles = 0;
    LF_DETAIL_ROLLED
    for (int64_t first = begin;; first += tile, ++tiles) {
      collector_type work(reducer);
      add_tile(work, first);
      const auto s = work.take(team, reducer);
      if (first + tile >= end) return earlier.root_with(reducer, tiles, s);
      earlier.push(reducer, tiles, s);
    }
  } else {
    collector_type work(reducer);
    LF_DETAIL_ROLLED
    for (int64_t first = begin; first < end; first += tile) add_tile(work, first);
    return work.take(team, reducer);
  }
}

}  // namespace lanefold::detail
