// Ragged segments, balanced for any mix of lengths in one launch.
//
// The segments' positions (see segment_map.hpp) are cut into zones of `chunk`. A wave's share is
// one zone, or near the end of the grid a part of one. It finds the segments that start in its
// share by searching the offsets, and reduces them: short ones as pieces, as many as fill its
// lanes, and others one at a time. Of a segment longer than a zone it takes the first chunk only.
// Each later chunk starts in another share, whose wave takes it before its own segments, and the
// chunks meet as those of a row do.
//
// With zones of 8,192 and lengths 5, 20,000, 0 and 70: wave 0 takes the first segment and values
// [0, 8192) of the second, wave 1 takes [8192, 16384), and wave 2 the rest and the last two
// segments.
//
// The search is monotonic, so every segment has exactly one owner even if offsets fall.
#pragma once

#include <lanefold/gpu/meeting.hpp>
#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/pieces_kernel.hpp>
#include <lanefold/gpu/seating.hpp>
#include <lanefold/gpu/segment_map.hpp>
#include <lanefold/gpu/walk.hpp>

namespace lanefold::detail {

template <class Parameter>
struct segments_kernel {
  using source_type = typename Parameter::source_type;
  using reducer_type = typename Parameter::reducer_type;
  using tune = segment_tuning<source_type, reducer_type>;
  using state = typename reducer_type::state;
  static constexpr int resident_threads = tune::other_residents;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    if (place >= parameter.work.waves) return;
    const stretch share = _share_of(place);
    const int64_t share_end = share.begin + share.length;
    const auto [first, last] = segments_before(wave, parameter.all, share.begin, share_end);

    int64_t chunk =
        first > 0 ? later_chunk_in(parameter.all, parameter.work.chunk, share, first - 1) : 0;
    int64_t next = chunk > 0 ? first - 1 : first;
    if (next == last) return;

    const uint64_t inner_end = _inner_end();
    // The next share is read at another time, so what was prefetched of it would be read twice.
    const int64_t prefetch_end =
        lesser(share_end - last * segment_weight, parameter.all.size) - tune::ahead;
    const auto available = [&next, end = last] {
      return static_cast<int>(lesser<uint64_t>(end - next, Port::wave_size));
    };
    auto ends = load_ends(parameter.all, next + lesser(wave.rank(), available() - 1));
    LF_DETAIL_ROLLED
    do {
      const int64_t segment = next;
      const uint64_t from = ends[0];
      const uint64_t to = ends[1];
      const bool inner = ballot(wave, (from < _margin) | (from > to) | (to > inner_end)) == 0;
      stretch held{static_cast<int64_t>(from), static_cast<int64_t>(to - from)};
      if (!inner) held = values_between(parameter.all, ends);
      const auto length = static_cast<int>(lesser<uint64_t>(held.length, 1 << 30));
      const seating seats = seat_segments<tune::piece>(wave, length, available());
      next += greater(seats.segments, 1);
      ends = load_ends(parameter.all, next + lesser(wave.rank(), available() - 1));
      if (seats.segments > 0) {
        _reduce_short(wave, segment, held.begin, length, seats, inner, prefetch_end);
      } else {
        _reduce_long(wave, segment, read_lane(wave, held, 0), chunk);
        chunk = 0;
        wave.sync();  // Else nvcc doubts that the lanes are together, and asks at every shuffle.
      }
    } while (next < last);
  }

 private:
  /// A segment is *inner* if the source is dense, and its offsets are in order and lie within
  /// [_margin, _inner_end()]. Then they need no clamping, and whole granules surround its values.
  static constexpr int _margin = sizeof(granule);
  LF_INLINE uint64_t _inner_end() const {
    if (!is_dense(parameter.source) || parameter.all.size < _margin) return 0;
    return lesser<uint64_t>(parameter.sound_limit, parameter.all.size - _margin);
  }

  LF_INLINE stretch _share_of(int64_t place) const {
    const schedule& work = parameter.work;
    const int64_t beyond = place - work.whole_zones;
    if (beyond < 0) return {place * work.chunk, work.chunk};
    // A block takes the same part of neighbouring zones. Within a long segment only one part in
    // each has a chunk, and so a block's waves are all busy or all idle.
    const int64_t zone = work.whole_zones + (beyond & ((1 << work.cut_bits) - 1));
    const int64_t part = work.chunk / shares_per_cut_zone;
    return {zone * work.chunk + (beyond >> work.cut_bits) * part, part};
  }

  LF_INLINE void _write(int64_t segment, const result_of<reducer_type>& result) const {
    const auto offsets =
        make_array<Parameter::outputs>([&](int k) { return segment * parameter.sink_strides[k]; });
    parameter.sink.write(offsets.items, result);
  }

  /// Lane k gives the `begin` and `length` of segment `first + k`.
  template <class Port>
  LF_INLINE void _reduce_short(const whole_wave<Port>& wave, int64_t first, int64_t begin,
                               int length, const seating& seats, bool inner,
                               int64_t prefetch_end) const {
    if (seats.most_pieces > 1) {
      begin = read_lane(wave, begin, seats.seat);
      length = read_lane(wave, length, seats.seat);
    }
    const int skipped = seats.piece * tune::piece;
    const int count = lesser(greater(length - skipped, 0), tune::piece);
    begin += lesser(skipped, length);
    const auto reduce = [&]<class R>(const R& reducer) {
      auto s = blank<typename R::state>();
      if (inner) {
        const auto start = dense_from(parameter.source, begin);
        // Seating leaves the memory idle for long, so later rounds' values are called for now.
        if (begin < prefetch_end) {
          for_each_array(start, [](int /*k*/, const auto& array) {
            Port::prefetch(array.data + tune::ahead);
          });
        }
        if (tune::piece > 1 && seats.most_pieces == 0) {
          s = reduce_cover<greater(tune::piece / 2, 1), Port>(reducer, start, 0, count);
        } else {
          s = reduce_cover<tune::piece, Port>(reducer, start, skipped, count);
        }
      } else {
        const auto values = load_each<tune::piece>(parameter.source.from(begin), 0, count);
        s = reduce_tile<false>(reducer, values, skipped, count);
      }
      return join_pieces<tune::piece>(wave, reducer, s, length - skipped, seats.most_pieces);
    };
    const auto write = [&](const auto& result) { _write(first + seats.seat, result); };
    const bool has_output = seats.seat < seats.segments && seats.piece == 0;
    if (settle_in_two_words(wave, parameter.task, has_output, reduce, write)) return;
    const state s = reduce(parameter.task.reducer);
    if (has_output) write(length == 0 ? parameter.task.nothing() : parameter.task.finish(s));
  }

  template <class Port>
  LF_INLINE void _reduce_long(const whole_wave<Port>& wave, int64_t segment, const stretch& of,
                              int64_t chunk) const {
    const int64_t chunks =
        chunks_with_waves(wave, parameter.all, parameter.work.chunk, segment, of);
    if (chunk >= chunks) return;

    const int64_t begin = chunk * parameter.work.chunk;
    const int64_t end = lesser(begin + parameter.work.chunk, of.length);
    const sequence<source_type> values{parameter.source.from(of.begin), parameter.hulls};
    const auto reduce = [&](const auto& reducer) {
      return walk_row<tune>(wave, reducer, values, begin, end);
    };
    const auto write = [&](const auto& result) { _write(segment, result); };
    if (chunks == 1 && end <= tune::two_word_values * Port::wave_size &&
        settle_in_two_words(wave, parameter.task, wave.rank() == 0, reduce, write)) {
      return;
    }

    state s = reduce(parameter.task.reducer);
    const auto slots = slots_from<state>(first_slot_of(parameter.work.chunk, segment, of),
                                         parameter.space, parameter.work);
    if (climb<tune>(wave, wave, parameter.task.reducer, s, chunk, chunks, slots) &&
        wave.rank() == 0) {
      write(parameter.task.finish(s));
    }
  }
};

}  // namespace lanefold::detail
