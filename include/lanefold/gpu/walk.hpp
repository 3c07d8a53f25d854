// How a team reduces its chunk of an output, and how the chunks of one output meet.
#pragma once

#include <lanefold/gpu/exact_worker.hpp>
#include <lanefold/gpu/line.hpp>

namespace lanefold::detail {

/// A lane's part of a tile in any layout: runs `stride` apart, within `count` values from `first`.
template <int Run, int Runs, class Worker, class R, class Line>
LF_INLINE void add_run_by_run(Worker& work, const R& reducer, const Line& values, int64_t first,
                              int count, int stride) {
  LF_DETAIL_ROLLED
  for (int k = 0; k < Runs; ++k, first += stride, count -= stride) {
    const auto loaded = values.template load_scalars<Run>(first, lesser(count, Run));
    work.template add<false>(reducer, k, loaded, first, count);
  }
}

template <class Tuning, class Port>
inline constexpr int row_tile = Tuning::run * Tuning::runs * Port::wave_size;

/// The tree over values [begin, end) of a line, in every lane of the wave. The range is not empty,
/// and starts a subtree at least as large as itself unless the reducer is order-free.
template <class Tuning, class R, class Port, class Line>
LF_INLINE typename R::state walk_row(const whole_wave<Port>& wave, const R& reducer,
                                     const Line& values, int64_t begin, int64_t end,
                                     int64_t step = row_tile<Tuning, Port>) {
  constexpr int run = Tuning::run;
  constexpr int runs = Tuning::runs;
  constexpr int stride = run * Port::wave_size;
  constexpr int tile = row_tile<Tuning, Port>;
  const int offset = wave.rank() * run;

  worker<R, whole_wave<Port>, Tuning> work(reducer);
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
    } else if (!crosses && has_window(start, values.hulls, count)) {
      const auto windows = make_array<runs>(
          [&](int k) { return load_window<run, Port>(start, offset + k * stride, have(k)); });
      LF_DETAIL_UNROLL
      for (int k = 0; k < runs; ++k) {
        if (k > 0 && k * stride >= count) break;
        const auto loaded = open_window<run>(start, windows[k], offset + k * stride, have(k));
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
template <class Tuning, class R, class Port, class Line>
LF_INLINE typename R::state walk_column(const interleaved_lanes<Port>& team, const R& reducer,
                                        const Line& values, int64_t begin, int64_t end) {
  constexpr int run = Tuning::column_run;
  constexpr int runs = Tuning::column_runs;
  const int stride = run * team.size();
  const int tile = runs * stride;

  worker<R, interleaved_lanes<Port>, Tuning> work(reducer);
  const int offset = team.rank() * run;
  LF_DETAIL_ROLLED
  for (int64_t first = begin; first < end; first += tile) {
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
  }
  return work.take(team, reducer);
}

/// Where the chunks of one output meet: a ticket and a slot for each.
template <class State>
struct meeting_place {
  uint32_t* tickets;
  State* slots;
  int slot_stride;
};

/// Takes the state `s` of chunk `index` of `count` up the tree. Returns whether this wave reached
/// the root, which is then in `s`.
///
/// Chunks meet in families of 2^k. Each leaves its state in its slot and draws a ticket; the last
/// joins the family and goes on as one node of the next level, in the slot of its first child. No
/// wave waits. A family's ticket is that of its second child's slot, which no other family has.
template <class Tuning, class R, class Port, class Team>
LF_INLINE bool climb(const whole_wave<Port>& wave, const Team& team, const R& reducer,
                     typename R::state& s, int64_t index, int64_t count,
                     const meeting_place<typename R::state>& place) {
  const int family = team.size() * Tuning::join_run;
  LF_DETAIL_ROLLED
  for (int height = 0; (count - 1) >> height > 0; height += trailing_zeros(family)) {
    const int64_t node = index >> height;
    const int64_t eldest = node & -int64_t{family};
    const int children = at_most(((count - 1) >> height) + 1 - eldest, family);
    if (children == 1) continue;
    const auto slot = [&](int64_t of) -> auto& {
      return place.slots[(of << height) * place.slot_stride];
    };

    if (team.rank() == 0) slot(node) = s;
    wave.sync();
    const bool last =
        wave.rank() == 0 && Port::arrive(place.tickets + ((eldest + 1) << height), children);
    if (!read_lane(wave, last, 0)) return false;
    wave.sync();
    const auto child = [&](int i) -> const auto& { return slot(eldest + i); };
    s = worker<R, Team, Tuning>::join(team, reducer, child, children);
    wave.sync();
  }
  return true;
}

}  // namespace lanefold::detail
