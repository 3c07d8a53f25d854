// Ragged segments, balanced for any mix of lengths in one launch.
//
// Segment k stands at position offsets[k] + k x segment_weight, and each wave owns one window of
// `chunk` positions, which it finds by searching the offsets. It reduces the segments that start in
// its window: short ones as pieces, as many as fill its lanes, and others one at a time. Of a
// segment longer than a window it takes the first chunk only. Each later chunk starts in the next
// window, whose wave takes it before its own segments, and the chunks meet as those of a row do.
//
// With windows of 8,192 and lengths 5, 20,000, 0 and 70: wave 0 takes the first segment and values
// [0, 8192) of the second, wave 1 takes [8192, 16384), and wave 2 the rest and the last two
// segments.
//
// Offsets are clamped to the input, and a segment that ends before it starts is empty. Even if they
// fall, the search is monotonic in the position, so every segment has exactly one owner.
#pragma once

#include <lanefold/core/offsets.hpp>
#include <lanefold/gpu/pieces_kernel.hpp>
#include <lanefold/gpu/walk.hpp>
#include <lanefold/ops/extrema.hpp>
#include <lanefold/ops/logical.hpp>

namespace lanefold::detail {

template <class Source, class Task, class Sink>
struct segments_job {
  using source_type = Source;
  using reducer_type = typename Task::reducer_type;
  static constexpr int outputs = greater(Sink::arrays, 1);

  Source source;
  Task task;
  Sink sink;
  hull hulls[Source::arrays];
  schedule work;
  scratch space;
  segments all;
  int64_t sink_strides[outputs];
};

template <class Job>
struct segments_kernel {
  using source_type = typename Job::source_type;
  using reducer_type = typename Job::reducer_type;
  using tune = tuning<source_type, reducer_type>;
  using state = typename reducer_type::state;

  Job job;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const auto [wave, window] = wave_in_grid<tune::threads>(t);
    if (window >= job.work.waves) return;
    const auto [first, last] = _segments_before(wave, window, window + 1);

    // The segment before the first may reach into this window.
    int64_t next = first;
    if (first > 0) {
      const extent before = _extent(first - 1);
      if (before.length > job.work.chunk && _chunk_in(window, first - 1, before) >= 1) --next;
    }

    extent mine = _extent(lesser(next + wave.rank(), job.all.count - 1));
    [[maybe_unused]] int64_t prefetched = 0;
    LF_DETAIL_ROLLED
    while (next < last) {
      const int64_t segment = next;
      const extent held = mine;
      const packing seats = _pack(wave, held.length, at_most(last - segment, Port::wave_size));
      next += greater(seats.segments, 1);
      mine = _extent(lesser(next + wave.rank(), job.all.count - 1));
#if X_SEGPREFETCH
      if (wave.rank() == 0 && segment >= first) {
        constexpr int ahead = X_SEGPREFETCH / tune::value_bytes;
        const int64_t limit = (window + 1) * job.work.chunk - last * segment_weight;
        const int64_t to = lesser(held.begin + ahead, limit);
        prefetched = greater(prefetched, held.begin);
        prefetch<Port>(job.source.from(prefetched), job.hulls, at_most(to - prefetched, ahead));
        prefetched = to;
      }
#endif
      if (seats.segments > 0) {
        _reduce_short(wave, segment, held, seats);
      } else {
        _reduce_long(wave, window, segment, read_lane(wave, held, 0), segment >= first);
      }
    }
  }

 private:
  struct extent {
    int64_t begin;
    int64_t length;
  };

  /// How the next segments are seated in the lanes.
  struct packing {
    /// How many fit. 0 if the first needs more lanes than there are.
    int segments;
    int most_pieces;
    /// This lane's segment, counted from the first, and its piece of it.
    int seat;
    int piece;
  };

  LF_INLINE int64_t _offset(int64_t k) const {
    return lesser(greater(job.all.offsets[k], int64_t{0}), job.all.size);
  }
  LF_INLINE extent _extent(int64_t k) const {
    const int64_t begin = _offset(k);
    return {begin, greater(_offset(k + 1) - begin, int64_t{0})};
  }
  LF_INLINE int64_t _window_of(int64_t k, int64_t begin) const {
    return (begin + k * segment_weight) >> trailing_zeros(job.work.chunk);
  }
  LF_INLINE int64_t _chunks_of(const extent& of) const {
    return (of.length + job.work.chunk - 1) >> trailing_zeros(job.work.chunk);
  }
  /// The chunk of segment `k` that starts in `window`, or -1.
  LF_INLINE int64_t _chunk_in(int64_t window, int64_t k, const extent& of) const {
    const int64_t chunk = window - _window_of(k, of.begin);
    return chunk >= 0 && chunk < _chunks_of(of) ? chunk : -1;
  }

  /// The numbers of segments that start before each of two windows. The lanes probe at even steps.
  template <class Port>
  LF_INLINE pair<int64_t, int64_t> _segments_before(const whole_wave<Port>& wave, int64_t one,
                                                    int64_t other) const {
    constexpr int bits = Port::wave_size == 32 ? 5 : 6;
    const int64_t windows[2] = {one, other};
    int64_t before[2] = {};
    LF_DETAIL_ROLLED
    for (int height = (63 - leading_zeros(job.all.count)) / bits * bits; height >= 0;
         height -= bits) {
      const auto passed = make_array<2>([&](int i) {
        const int64_t k = before[i] + (int64_t{wave.rank() + 1} << height) - 1;
        const int64_t begin = _offset(lesser(k, job.all.count));
        return k < job.all.count && _window_of(k, begin) < windows[i];
      });
      LF_DETAIL_UNROLL
      for (int i = 0; i < 2; ++i) {
        // The last lane's probe is the step above's to make.
        const uint64_t votes = ballot(wave, passed[i] && wave.rank() + 1 < Port::wave_size);
        before[i] += int64_t{trailing_zeros(~votes)} << height;
      }
    }
    return {before[0], before[1]};
  }

  /// Lane k holds the length of the k-th of `available` segments.
  template <class Port>
  LF_INLINE static packing _pack(const whole_wave<Port>& wave, int64_t length, int available) {
    constexpr int width = Port::wave_size;
    using lane_mask = unsigned_of_size<width / 8>;
    const int lane = wave.rank();
    const int values = lane < available ? at_most(length, (width + 1) * tune::piece) : 0;
    if (ballot(wave, values > tune::piece) == 0) return {available, 1, lane, 0};

    const int pieces = greater(divide_up(values, tune::piece), 1);
    int end = pieces;
    LF_DETAIL_UNROLL
    for (int offset = 1; offset < width; offset *= 2) {
      const int below = read_lane(wave, end, (lane - offset) & (width - 1));
      end += lane >= offset ? below : 0;
    }
    const bool fits = lane < available && end <= width;
    const int segments = count_ones(ballot(wave, fits));
    const auto starts = full_tree(wave, bitwise_leaf<lane_mask, word_op::bit_or>{},
                                  fits ? lane_mask{1} << (end - pieces) : lane_mask{0});
    const int most_pieces = full_tree(wave, extreme_leaf<int, true>{}, fits ? pieces : 0);
    // Spare lanes come out as pieces past the end of the last segment.
    const uint64_t up_to_here = (starts | 1) & ~lane_mask{0} >> (width - 1 - lane);
    return {segments, most_pieces, count_ones(up_to_here) - 1,
            lane - (63 - leading_zeros(up_to_here))};
  }

  LF_INLINE line<source_type> _line_at(int64_t begin) const {
    return {job.source.from(begin), job.hulls};
  }
  LF_INLINE void _write(int64_t segment, const result_of<reducer_type>& result) const {
    const auto offsets =
        make_array<Job::outputs>([&](int k) { return segment * job.sink_strides[k]; });
    job.sink.write(offsets.items, result);
  }

  template <class Port>
  LF_INLINE void _reduce_short(const whole_wave<Port>& wave, int64_t first, const extent& held,
                               const packing& seats) const {
    int64_t begin = held.begin;
    auto length = static_cast<int>(held.length);
    if (seats.most_pieces > 1) {
      begin = read_lane(wave, begin, seats.seat);
      length = read_lane(wave, length, seats.seat);
    }
    const bool seated = seats.seat < seats.segments;
    const state s = reduce_pieces<tune::piece>(wave, job.task.reducer, _line_at(begin),
                                               seated ? length : 0, seats.piece, seats.most_pieces);
    if (seated && seats.piece == 0) {
      _write(first + seats.seat, length == 0 ? job.task.nothing() : job.task.finish(s));
    }
  }

  template <class Port>
  LF_INLINE void _reduce_long(const whole_wave<Port>& wave, int64_t window, int64_t segment,
                              const extent& of, bool owned) const {
    const int64_t start = _window_of(segment, of.begin);
    int64_t chunks = _chunks_of(of);
    if (chunks > 1) {
      // If offsets fall, some chunk may have no wave. Every wave sees that alike, and the owner
      // then settles for the first chunk, so that no ticket is left drawn.
      const auto [near, far] = _segments_before(wave, start + 1, start + chunks - 1);
      if (near != segment + 1 || far != segment + 1) chunks = 1;
    }
    if (chunks == 1 && !owned) return;

    const int64_t chunk = owned ? 0 : window - start;
    const int64_t begin = chunk * job.work.chunk;
    const int64_t end = lesser(begin + job.work.chunk, of.length);
    state s = walk_row<tune>(wave, job.task.reducer, _line_at(of.begin), begin, end);
    // A window may hold the last chunk of one segment and the first of another: two slots each.
    const meeting_place<state> meeting{job.space.tickets + 2 * start,
                                       static_cast<state*>(job.space.slots) + 2 * start, 1};
    if (climb<tune>(wave, wave, job.task.reducer, s, chunk, chunks, meeting) && wave.rank() == 0) {
      _write(segment, job.task.finish(s));
    }
  }
};

}  // namespace lanefold::detail
