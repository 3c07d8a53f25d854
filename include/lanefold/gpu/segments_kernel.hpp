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

#include <lanefold/gpu/pieces_kernel.hpp>
#include <lanefold/gpu/walk.hpp>
#include <lanefold/ops/extrema.hpp>
#include <lanefold/ops/logical.hpp>

namespace lanefold::detail {

template <class Job>
struct segments_kernel {
  using source_type = typename Job::source_type;
  using reducer_type = typename Job::reducer_type;
  using tune = segment_tuning<source_type, reducer_type>;
  using state = typename reducer_type::state;
  static constexpr int resident_threads = tune::other_residents;

  Job job;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const auto [wave, window] = wave_in_grid<tune::threads>(t);
    if (window >= job.work.waves) return;
    const auto [first, last] = _segments_before(wave, window, window + 1);

    // The segment before the first may reach into this window.
    int64_t next = first;
    auto ends = _load_ends(next + wave.rank());
    if (first > 0) {
      const extent before = _extent(_load_ends(first - 1));
      if (before.length > job.work.chunk && _chunk_in(window, first - 1, before) >= 1) {
        ends = _load_ends(--next + wave.rank());
      }
    }

    LF_DETAIL_ROLLED
    while (next < last) {
      const int64_t segment = next;
      const extent held = _extent(ends);
      const packing seats = _pack(wave, held.length, at_most(last - segment, Port::wave_size));
      next += greater(seats.segments, 1);
      ends = _load_ends(next + wave.rank());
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
    /// 0 if every one fits in half a piece.
    int most_pieces;
    /// This lane's segment, counted from the first, and its piece of it.
    int seat;
    int piece;
  };

  LF_INLINE int64_t _clamped(uint64_t bits) const {
    return lesser(greater(job.all.offsets.value_of(bits), int64_t{0}), job.all.size);
  }
  /// The offsets of segment `k`, or of the last if there is none.
  LF_INLINE array<uint64_t, 2> _load_ends(int64_t k) const {
    k = lesser(k, job.all.count - 1);
    return job.all.offsets.load(array<int64_t, 2>{k, k + 1});
  }
  LF_INLINE extent _extent(const array<uint64_t, 2>& ends) const {
    if (ends[0] <= ends[1] && ends[1] <= job.sound_limit) {
      return {static_cast<int64_t>(ends[0]), static_cast<int64_t>(ends[1] - ends[0])};
    }
    const int64_t begin = _clamped(ends[0]);
    return {begin, greater(_clamped(ends[1]) - begin, int64_t{0})};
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
      const auto probes = make_array<2>([&](int i) {
        return lesser(before[i] + (int64_t{wave.rank() + 1} << height) - 1, job.all.count);
      });
      const auto begins = job.all.offsets.load(probes);
      LF_DETAIL_UNROLL
      for (int i = 0; i < 2; ++i) {
        const bool passed =
            probes[i] < job.all.count && _window_of(probes[i], _clamped(begins[i])) < windows[i];
        // The last lane's probe is the step above's to make.
        const uint64_t votes = ballot(wave, passed && wave.rank() + 1 < Port::wave_size);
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
    const auto capped = lesser<uint64_t>(length, (width + 1) * tune::piece);
    const int values = lane < available ? static_cast<int>(capped) : 0;
    if (ballot(wave, values > tune::piece / 2) == 0) return {available, 0, lane, 0};
    if (ballot(wave, values > tune::piece) == 0) return {available, 1, lane, 0};

    const int pieces = greater(static_cast<int>(divide_up<unsigned>(values, tune::piece)), 1);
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
    if (!seated) length = 0;
    const auto values = _line_at(begin);
    if (seats.most_pieces > Port::wave_size / 4) {
      // Such segments pack badly and leave few loads in flight, so the next round's values are
      // called for now.
      const int64_t round_end = read_lane(wave, held.begin + held.length, seats.segments - 1);
      const int64_t ahead = round_end + wave.rank() * tune::piece;
      for_each_array(job.source.from(lesser(ahead, job.all.size - 1)),
                     [](int /*k*/, const auto& array) { Port::prefetch(array.data); });
    }
    const auto& reducer = job.task.reducer;
    auto s = blank<state>();
    if (tune::piece > 1 && seats.most_pieces == 0) {
      s = reduce_pieces<greater(tune::piece / 2, 1)>(wave, reducer, values, length, 0, 1);
    } else {
      s = reduce_pieces<tune::piece>(wave, reducer, values, length, seats.piece, seats.most_pieces);
    }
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
