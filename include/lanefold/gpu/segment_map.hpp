// Where segments lie, as a kernel reads it from their offsets.
//
// Segment k stands at position offsets[k] + k x segment_weight, so that equal stretches of
// positions are about equal work. Offsets are clamped to the input, and a segment that ends before
// it starts is empty.
#pragma once

#include <lanefold/core/offsets.hpp>
#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/team.hpp>

namespace lanefold::detail {

/// A range of values, or of positions.
struct stretch {
  int64_t begin;
  int64_t length;
};

LF_INLINE int64_t position_of(int64_t segment, int64_t begin) {
  return begin + segment * segment_weight;
}

LF_INLINE int64_t clamped_offset(const segments& all, uint64_t bits) {
  return lesser(greater(all.offsets.value_of(bits), int64_t{0}), all.size);
}

/// The bits of a segment's two offsets.
LF_INLINE array<uint64_t, 2> load_ends(const segments& all, int64_t segment) {
  return all.offsets.load(array<int64_t, 2>{segment, segment + 1});
}

LF_INLINE stretch values_between(const segments& all, const array<uint64_t, 2>& ends) {
  const int64_t begin = clamped_offset(all, ends[0]);
  return {begin, greater(clamped_offset(all, ends[1]) - begin, int64_t{0})};
}

/// The numbers of segments that stand before each of two positions. Half of the lanes probe for
/// each, at even steps. Even if offsets fall, the number never falls as the position rises.
template <class Port>
LF_INLINE pair<int64_t, int64_t> segments_before(const whole_wave<Port>& wave, const segments& all,
                                                 int64_t one, int64_t other) {
  constexpr int bits = Port::wave_size == 32 ? 4 : 5;
  constexpr int half = 1 << bits;
  const int first_lane = wave.rank() & half;
  const int64_t steps = wave.rank() - first_lane + 1;
  const int64_t position = first_lane == 0 ? one : other;
  // The last lane's probe is the step above's to make.
  const uint64_t voters = ((uint64_t{1} << (half - 1)) - 1) << first_lane;
  int64_t before = 0;
  LF_DETAIL_ROLLED
  for (int height = (63 - leading_zeros(all.count)) / bits * bits; height >= 0; height -= bits) {
    const int64_t probe = lesser(before + (steps << height) - 1, all.count);
    const int64_t begin = clamped_offset(all, all.offsets.load(array<int64_t, 1>{probe})[0]);
    const bool passed = (probe < all.count) & (position_of(probe, begin) < position);
    before += int64_t{count_ones(ballot(wave, passed) & voters)} << height;
  }
  return {read_lane(wave, before, 0), read_lane(wave, before, half)};
}

// A long segment is cut into chunks of `zone` values, a power of two.

LF_INLINE int64_t chunks_in(int64_t length, int64_t zone) {
  return (length + zone - 1) >> trailing_zeros(zone);
}

/// The chunk of an earlier segment that starts in `share`, or 0 if none does.
LF_INLINE int64_t later_chunk_in(const segments& all, int64_t zone, const stretch& share,
                                 int64_t segment) {
  const stretch of = values_between(all, load_ends(all, segment));
  const int64_t distance = share.begin - position_of(segment, of.begin);
  const int64_t chunk = greater(chunks_in(distance, zone), int64_t{0});
  return chunk * zone < lesser(of.length, distance + share.length) ? chunk : 0;
}

/// The chunks of a segment with the values `of`. If offsets fall, some chunk may have no wave.
/// Every wave sees that alike, and the owner then settles for the first chunk, so that no ticket is
/// left drawn.
template <class Port>
LF_INLINE int64_t chunks_with_waves(const whole_wave<Port>& wave, const segments& all, int64_t zone,
                                    int64_t segment, const stretch& of) {
  const int64_t chunks = chunks_in(of.length, zone);
  if (chunks <= 1) return chunks;
  const int64_t start = position_of(segment, of.begin);
  const auto [near, far] = segments_before(wave, all, start + 1, start + (chunks - 1) * zone);
  return near == segment + 1 && far == segment + 1 ? chunks : 1;
}

/// Where a segment's chunks meet. A zone may hold the last chunk of one segment and the first of
/// another, so it has two slots.
LF_INLINE int64_t first_slot_of(int64_t zone, int64_t segment, const stretch& of) {
  return 2 * (position_of(segment, of.begin) >> trailing_zeros(zone));
}

}  // namespace lanefold::detail
