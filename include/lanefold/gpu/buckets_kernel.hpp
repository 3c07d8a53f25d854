// Buckets: the values of a key, or a segment, in each of several sequences. A key's values are read
// where they lie, through the places of an index.
//
// The buckets' positions are cut into zones, as those of segments are. A wave takes one zone of 2^k
// sequences, with a team for each, as it would for columns. It looks up a *round* of buckets, one
// in each lane. A *tiny* or a *short* one is then one lane's work in each team, and a lane has
// several tiny ones in flight. Each team takes the others together, one at a time.
//
// With rows of 3, zones of 1,024 and lengths 5, 1,500, 0 and 70, a wave has four teams of eight
// lanes, one team idle. In wave 0, rank 0 takes the first bucket, and then each team takes values
// [0, 1024) of the second. In wave 1, rank 1 writes the result of nothing, and each team takes the
// rest of the second bucket, and then the last.
#pragma once

#include <lanefold/gpu/meeting.hpp>
#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/segment_map.hpp>
#include <lanefold/gpu/two_word_sums.hpp>
#include <lanefold/gpu/walk.hpp>

namespace lanefold::detail {

/// The values of a sequence at `places`, from entry `first` on. With no such array, each entry is
/// its own place.
template <class Source, bool WithPlaces>
struct listed_source {
  using value = conditional_t<WithPlaces, placed<typename Source::value>, typename Source::value>;

  Source source;
  const integer_array* places;
  int64_t first;

  LF_INLINE listed_source from(int64_t i) const { return {source, places, first + i}; }
  LF_INLINE value operator[](int64_t i) const { return from(i).template load<1>(1)[0]; }

  /// The first `count` values. All their places are asked for before any value is.
  template <int N>
  LF_INLINE array<value, N> load(int count) const {
    return values_at(load_places<N>(count), count);
  }

  template <int N>
  LF_INLINE array<int64_t, N> load_places(int count) const {
    const auto listed = [&]<class T>(const T* entries) {
      return make_array<N>([&](int k) -> int64_t { return k < count ? entries[k] : 0; });
    };
    if (places->data == nullptr) return make_array<N>([&](int k) { return first + k; });
    return places->element_size == 4 ? listed(static_cast<const uint32_t*>(places->data) + first)
                                     : listed(static_cast<const int64_t*>(places->data) + first);
  }
  template <int N>
  LF_INLINE array<value, N> values_at(const array<int64_t, N>& at, int count) const {
    return make_array<N>([&](int k) {
      if (k >= count) return blank<value>();
      if constexpr (WithPlaces) {
        return value{source[at[k]], at[k]};
      } else {
        return source[at[k]];
      }
    });
  }
};

template <int N, class Source, bool WithPlaces>
LF_INLINE auto load_each(const listed_source<Source, WithPlaces>& values, int64_t i, int count) {
  return values.from(i).template load<N>(count);
}

/// With `WithPlaces` an index counts along the axis, and else from the start of its bucket.
template <class Parameter, bool WithPlaces>
struct buckets_kernel {
  using source_type = typename Parameter::source_type;
  using state = typename Parameter::reducer_type::state;
  using tune = bucket_tuning<source_type, typename Parameter::reducer_type, WithPlaces>;
  static constexpr int resident_threads = tune::facts.resident_threads;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = parameter.work;
    const segments& all = parameter.all;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    if (place >= work.waves) return;
    // Neighbouring waves take neighbouring sequences of the same zone.
    const auto [zone, across] = work.waves_per_span.divide(place);
    const interleaved_lanes<Port> team(wave.rank(), work.column_bits);
    const int64_t number = (across << work.column_bits) + team.column();
    // A team with no sequence repeats the last, and writes nothing.
    const own_sequence mine{parameter.axes.output_offsets(lesser(number, work.outputs - 1)),
                            number < work.outputs, across};

    const stretch share{zone * work.chunk, work.chunk};
    const auto [first, last] = segments_before(wave, all, share.begin, share.begin + share.length);
    int64_t chunk = first > 0 ? later_chunk_in(all, work.chunk, share, first - 1) : 0;
    LF_DETAIL_ROLLED
    for (int64_t round = chunk > 0 ? first - 1 : first; round < last; round += Port::wave_size) {
      const bool exists = round + wave.rank() < last;
      const stretch held =
          values_between(all, load_ends(all, lesser(round + wave.rank(), last - 1)));
      const bool is_tiny = tune::tiny_length > 0 && held.length <= tune::tiny_length;
      const bool is_long = held.length > tune::column_run;
      if constexpr (tune::tiny_length > 0) {
        _reduce_tiny(wave, team, mine, round, held, ballot(wave, exists && is_tiny));
      }
      LF_DETAIL_ROLLED
      for (uint64_t rest = ballot(wave, exists && !is_tiny && !is_long); rest != 0;) {
        // Each rank takes the bucket of one lane, from the first that is left.
        const int lane = trailing_zeros(rest) + team.rank();
        const bool is_short = lane < Port::wave_size && (rest >> lane & 1) != 0;
        _reduce_short(wave, mine, round + lane, read_lane(wave, held, lane % Port::wave_size),
                      is_short);
        rest &= ~uint64_t{1} << (team.size() - 1) << trailing_zeros(rest);
      }
      LF_DETAIL_ROLLED
      for (uint64_t rest = ballot(wave, exists && is_long); rest != 0;
           rest &= rest - 1, chunk = 0) {
        const int lane = trailing_zeros(rest);
        _reduce_long(wave, team, mine, round + lane, read_lane(wave, held, lane), chunk);
        wave.sync();
      }
    }
  }

 private:
  using listed = listed_source<source_type, WithPlaces>;

  struct own_sequence {
    array<int64_t, source_type::arrays + Parameter::outputs> offsets;
    bool exists;
    /// The number of its wave among those of a zone.
    int64_t across;
  };

  LF_INLINE decltype(auto) _reducer() const {
    if constexpr (WithPlaces) {
      return placed_leaf<typename Parameter::reducer_type>{parameter.task.reducer};
    } else {
      return (parameter.task.reducer);
    }
  }
  LF_INLINE listed _values(const own_sequence& mine, int64_t entry) const {
    return {parameter.source.moved(mine.offsets.items), &parameter.places, entry};
  }
  template <class Result>
  LF_INLINE void _write(const own_sequence& mine, int64_t bucket, const Result& result) const {
    const auto offsets = make_array<greater(Parameter::outputs, 1)>([&](int k) {
      const int array = lesser(source_type::arrays + k, decltype(mine.offsets)::size() - 1);
      return mine.offsets[array] + bucket * parameter.axes.innermost().stride[array];
    });
    parameter.sink.write(offsets.items, result);
  }

  /// Bit k of `tiny` says whether the bucket that lane k has `held` is one.
  template <class Port>
  LF_INLINE void _reduce_tiny(const whole_wave<Port>& wave, const interleaved_lanes<Port>& team,
                              const own_sequence& mine, int64_t round, const stretch& held,
                              uint64_t tiny) const {
    constexpr int length = tune::tiny_length, batch = tune::tiny_batch;
    const listed values = _values(mine, held.begin);
    // For the other buckets, this brings their first places to the cache.
    const int own_count = at_most(held.length, length);
    const auto own_places = values.template load_places<length>(own_count);
    LF_DETAIL_ROLLED
    for (int first = 0; first < Port::wave_size && tiny >> first != 0;
         first += batch * team.size()) {
      const auto lane = [&](int k) { return first + k * team.size() + team.rank(); };
      const auto counts = make_array<batch>([&](int k) {
        const int count = read_lane(wave, own_count, lane(k) % Port::wave_size);
        return lane(k) < Port::wave_size && (tiny >> lane(k) & 1) != 0 ? count : -1;
      });
      const auto loaded = make_array<batch>([&](int k) {
        return values.values_at(read_lane(wave, own_places, lane(k) % Port::wave_size), counts[k]);
      });
      LF_DETAIL_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (counts[k] < 0 || !mine.exists) continue;
        _write(mine, round + lane(k),
               counts[k] == 0 ? parameter.task.nothing()
                              : parameter.task.finish(
                                    reduce_tile<false>(_reducer(), loaded[k], 0, counts[k])));
      }
    }
  }

  template <class Port>
  LF_INLINE void _reduce_short(const whole_wave<Port>& wave, const own_sequence& mine,
                               int64_t bucket, const stretch& of, bool is_short) const {
    const int count = is_short ? static_cast<int>(of.length) : 0;
    const auto values = _values(mine, of.begin).template load<tune::column_run>(count);
    const auto reduce = [&](const auto& reducer) {
      return reduce_tile<false>(reducer, values, 0, count);
    };
    const auto write = [&](const auto& result) { _write(mine, bucket, result); };
    const bool has_output = is_short && mine.exists;
    if constexpr (!WithPlaces) {
      if (settle_in_two_words(wave, parameter.task, has_output, reduce, write)) return;
    }
    const state s = reduce(_reducer());
    if (has_output) write(count == 0 ? parameter.task.nothing() : parameter.task.finish(s));
  }

  template <class Port>
  LF_INLINE void _reduce_long(const whole_wave<Port>& wave, const interleaved_lanes<Port>& team,
                              const own_sequence& mine, int64_t bucket, const stretch& of,
                              int64_t chunk) const {
    const schedule& work = parameter.work;
    const int64_t chunks = chunks_with_waves(wave, parameter.all, work.chunk, bucket, of);
    if (chunk >= chunks) return;

    const int64_t begin = chunk * work.chunk;
    const int64_t end = lesser(begin + work.chunk, of.length);
    const sequence<listed> values{_values(mine, of.begin), nullptr};
    const auto reduce = [&](const auto& reducer) {
      return walk_column<tune>(team, reducer, values, begin, end);
    };
    const auto write = [&](const auto& result) { _write(mine, bucket, result); };
    const bool has_output = team.rank() == 0 && mine.exists;
    if constexpr (!WithPlaces) {
      if (chunks == 1 && end <= tune::two_word_values * team.size() &&
          settle_in_two_words(wave, parameter.task, has_output, reduce, write)) {
        return;
      }
    }

    state s = reduce(_reducer());
    if (chunks > 1) {
      const int64_t first =
          2 * mine.across * work.chunks.divisor + first_slot_of(work.chunk, bucket, of);
      state* slots = static_cast<state*>(parameter.space.slots) + (first << work.column_bits);
      const fenced_slots<state> meeting{parameter.space.tickets + first, slots + team.column(),
                                        1 << work.column_bits};
      if (!climb<tune>(wave, team, _reducer(), s, chunk, chunks, meeting)) return;
    }
    if (has_output) write(parameter.task.finish(s));
  }
};

}  // namespace lanefold::detail
