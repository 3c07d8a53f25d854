// How a launch cuts its work among waves: plain data that the host fills in and a kernel reads.
#pragma once

#include <lanefold/core/aggregates.hpp>
#include <lanefold/core/windows.hpp>

namespace lanefold::detail {

/// Divides numbers in [0, 2^63) by a positive constant, with one multiplication.
struct divider {
  int64_t divisor;
  uint64_t multiplier;
  int shift;

  struct result {
    int64_t quotient;
    int64_t remainder;
  };
  LF_INLINE result divide(int64_t n) const {
    const auto quotient =
        static_cast<int64_t>(multiply_high(2 * static_cast<uint64_t>(n), multiplier) >> shift);
    return {quotient, n - quotient * divisor};
  }
};

/// The same, more quickly, if the divisor is at most 2^9 and the number is below that.
struct small_divider {
  int divisor;
  /// 2^20 / `divisor`, rounded up.
  int multiplier;

  LF_INLINE int quotient_of(int n) const { return n * multiplier >> 20; }
};

/// A plan's axes: the kept ones, then the reduced ones. `Arrays` counts inputs, then outputs.
template <int Arrays, int Capacity>
struct geometry {
  static constexpr int capacity = Capacity;
  struct axis {
    divider extent;
    int64_t stride[Arrays];
  };

  int kept_rank;
  int rank;
  /// Where there are several reduced axes, the position over them of value 0.
  int64_t skipped;
  axis axes[Capacity + 1];

  LF_INLINE const axis& innermost() const { return axes[Capacity == 1 ? 1 : rank - 1]; }
  /// Whether an output's values lie along several axes.
  LF_INLINE bool is_nested() const { return Capacity > 1 && rank - kept_rank > 1; }

  /// Where output `index` starts in each array.
  LF_INLINE array<int64_t, Arrays> output_offsets(int64_t index) const {
    if constexpr (Capacity == 1) {
      return {};
    } else {
      return offsets<Arrays>(index, 0, kept_rank);
    }
  }

  /// The offsets in the first `Count` arrays of row-major position `index` over axes [outer, end).
  template <int Count>
  LF_INLINE array<int64_t, Count> offsets(int64_t index, int outer, int end) const {
    array<int64_t, Count> total{};
    const auto advance = [&](int along, int64_t steps) {
      LF_DETAIL_UNROLL
      for (int k = 0; k < Count; ++k) total[k] += steps * axes[along].stride[k];
    };
    LF_DETAIL_ROLLED
    for (int along = end - 1; along > outer; --along) {
      const auto [rest, steps] = axes[along].extent.divide(index);
      advance(along, steps);
      index = rest;
    }
    advance(outer, index);
    return total;
  }
};

enum class kernel_kind {
  rows,
  columns,
  pieces,
  half_pieces,
  threads,
  segments,
  prefixes,
  windows,
  long_windows,
  buckets,
  joins,
  forest
};

struct schedule {
  kernel_kind kernel;
  int64_t waves;
  int64_t outputs;
  int64_t length;

  /// A wave takes `chunk` values of an output, which has `chunks` of them. A row has one, or
  /// enough for whole blocks, of which the last few may be empty.
  int64_t chunk;
  divider chunks;

  /// Rows: the chunks that are not empty.
  int64_t filled_chunks;
  /// Rows, if the order is free: waves take tiles in turn, `chunk` being one tile.
  /// Prefixes: a chunk is a block's, whose waves take its tiles in turn.
  bool interleaved;

  /// Prefixes: unless it is 0, a wave prefetches the tile that is so many values after its own.
  int64_t ahead;

  /// Forest: the place of value 0 in its sequence.
  int64_t first;

  /// Columns: a wave lies across 2^column_bits outputs. Outputs come in spans that no wave crosses.
  int column_bits;
  int64_t span;
  divider waves_per_span;

  /// Buckets: `chunk` is a zone's positions, and `chunks` counts the zones.
  /// Prefixes, windows and buckets: `outputs` counts sequences, and all are one span. A wave, or
  /// for windows a block, lies across 2^column_bits of them.
  bool reverse;
  /// Windows: neighbouring threads take neighbouring sequences, and not values of one.
  bool across;
  window_reach reach;

  /// Pieces: those of one row, the lanes that join them, and the rows that a wave takes at once.
  small_divider pieces;
  small_divider joining_lanes;
  int side_by_side;
  /// Pieces, threads and joins: the outputs of one wave.
  int outputs_per_wave;

  /// Segments: the first `whole_zones` have a wave each. The 2^cut_bits others are cut into
  /// parts, so that the last waves are soon done.
  int64_t whole_zones;
  int cut_bits;

  /// What the scratch must hold. Stamped slots must be 0 between launches too, so they count as
  /// tickets, from `first_letter` on.
  int64_t tickets;
  int64_t slots;
  int64_t first_letter;
};

/// Where waves leave their states for each other. Tickets are 0 between launches.
struct meeting_space {
  uint32_t* tickets;
  void* slots;
};

/// No kernel but those of windows and keys takes more scratch, even for an input that takes no
/// memory.
inline constexpr int max_scratch_bytes = 64 << 20;

/// Rows and segments pass states up to this size through stamped slots; see meeting.hpp.
inline constexpr int max_stamped_bytes = 8;

/// With states up to this size, a scan has room to gather a wave's results; see run_writer.hpp.
inline constexpr int max_gathered_state_bytes = 16;

/// What the shared memory of a scan's block has room for, beside two totals of each wave.
struct carry_room {
  /// The sequences that the block may lie across.
  int teams;
  /// The carries of each that come from other blocks. So it has at most 2^levels chunks.
  int levels;

  LF_INLINE constexpr carry_room(int state_bytes, int threads, int wave_size)
      : teams(lesser<int>(wave_size, floor_power_of_two(1024 / state_bytes))),
        levels(at_most((36 << 10) / (teams * state_bytes) - 2 * threads / wave_size, 22)) {}
};

/// The shared memory for the states of long windows.
inline constexpr int window_shared_bytes = 24 << 10;

/// In the segment kernel's order of work, a segment weighs as much as this many values.
inline constexpr int segment_weight = 8;
inline constexpr int shares_per_cut_zone = 4;

}  // namespace lanefold::detail
