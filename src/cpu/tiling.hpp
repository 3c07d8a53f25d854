// Chooses the shape of a job's tiles.
#pragma once

#include "cpu/row_major.hpp"

namespace lanefold::detail::on_cpu {

/// About this much is prefetched at a time, as two halves.
inline constexpr int prefetch_bytes = 64 << 10;

/// How a panel is cut into tiles: `band` values, a power of two or all, of `width` outputs.
struct tiling {
  bool across;
  int64_t band;
  int width;
  /// For a panel of one tile: see `tile::cuts`.
  const int32_t* cuts = nullptr;
  int segments = 0;
};

/// Below this many values a row is too short for vectors along it.
inline constexpr int short_row = 128;

/// The most values in a long line.
int long_line_values(const job& work);
/// For rows with vectors along them.
tiling row_tiling(const job& work, const axes& sequence, int64_t length);
/// For a `run` of neighbouring outputs, with vectors across them. It sets the outputs in a `panel`,
/// whose states take about `panel_bytes`.
tiling column_tiling(const job& work, int64_t run, int64_t length, int panel_bytes, int& panel);
/// For many rows that are shorter than `short_row`.
tiling short_row_tiling(const job& work, int64_t length);

}  // namespace lanefold::detail::on_cpu
