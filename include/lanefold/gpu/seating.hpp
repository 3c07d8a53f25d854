// How neighbouring short segments are seated in a wave's lanes, a piece to a lane.
#pragma once

#include <lanefold/gpu/team.hpp>
#include <lanefold/ops/extrema.hpp>
#include <lanefold/ops/logical.hpp>

namespace lanefold::detail {

struct seating {
  /// How many fit. 0 if the first needs more lanes than there are.
  int segments;
  /// 0 if every one fits in half a piece.
  int most_pieces;
  /// This lane's segment, counted from the first, and its piece of it.
  int seat;
  int piece;
};

/// Lane k holds the length of the k-th of `available` segments, and later lanes repeat the last.
template <int Piece, class Port>
LF_INLINE seating seat_segments(const whole_wave<Port>& wave, unsigned length, int available) {
  constexpr int width = Port::wave_size;
  using lane_mask = unsigned_of_size<width / 8>;
  const int lane = wave.rank();
  if (ballot(wave, length > Piece) == 0) {
    return {available, ballot(wave, length > Piece / 2) == 0 ? 0 : 1, lane, 0};
  }

  const unsigned pieces = greater((length + Piece - 1) / Piece, 1U);
  const unsigned first_pieces = read_lane(wave, pieces, 0);
  if (first_pieces > width) return {};
  // Lane 0 holds 0 during the scan, so a lane with none so far below it can read that.
  unsigned end = lane == 0 ? 0 : pieces;
  LF_DETAIL_UNROLL
  for (int offset = 1; offset < width; offset *= 2) {
    end += read_lane(wave, end, greater(lane - offset, 0));
  }
  end += first_pieces;
  const bool fits = lane < available && end <= width;
  const auto starts = full_tree(wave, bitwise_leaf<lane_mask, word_op::bit_or>{},
                                fits ? lane_mask{1} << (end - pieces) : lane_mask{0});
  const int most_pieces = full_tree(wave, extreme_leaf<unsigned, true>{}, fits ? pieces : 0);
  // Spare lanes come out as pieces past the end of the last segment.
  const lane_mask up_to_here = (starts | 1) & ~lane_mask{0} >> (width - 1 - lane);
  return {count_ones(starts), most_pieces, count_ones(up_to_here) - 1,
          lane - (63 - leading_zeros(up_to_here))};
}

}  // namespace lanefold::detail
