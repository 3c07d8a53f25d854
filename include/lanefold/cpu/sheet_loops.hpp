// Scans and windows over one leaf's states in a sheet. They are written over `Loops`, which has
//
//   copy(out, from, count)
//   join(out, left, right, count)     out[k] = combine(left[k], right[k]); `out` may be either
//   carry(out, left, right, count)    the same with left[0] for each
//   scan(all, count)                  turns neighbours' states into those of their prefixes
#pragma once

#include <utility>

#include <lanefold/cpu/job.hpp>

namespace lanefold::detail::on_cpu {

/// Joins the one row `left` to each of `rows` rows of `width` states.
template <class Loops>
void carry_to_rows(const Loops& loops, states left, states all, int64_t rows, int width) {
  if (width == 1) return loops.carry(all, left, all, rows);
  for (int64_t k = 0; k < rows; ++k)
    loops.join(all.from(k * width), left, all.from(k * width), width);
}

/// The network over the rows of a sheet.
template <class Loops>
void scan_rows(const Loops& loops, states all, int64_t rows, int width) {
  for (int64_t half = 1; half < rows; half *= 2) {
    for (int64_t right = half; right < rows; right += 2 * half) {
      carry_to_rows(loops, all.from((right - 1) * width), all.from(right * width),
                    lesser(half, rows - right), width);
    }
  }
}

template <class Loops>
void scan_with(const Loops& loops, const scan_sheet& sheet) {
  const int width = sheet.width;
  const auto subtree = [&](int64_t k) { return sheet.forest.from(k * width); };
  if (sheet.is_down) {
    for (int64_t s = 0; s < width; ++s) {
      const states own = sheet.all.from(s * sheet.rows);
      loops.scan(own, sheet.rows);
      loops.copy(subtree(sheet.depth).from(s), own.from(sheet.rows - 1), 1);
      for (int k = sheet.depth - 1; k >= 0; --k)
        loops.carry(own, subtree(k).from(s), own, sheet.rows);
    }
    return;
  }
  scan_rows(loops, sheet.all, sheet.rows, width);
  loops.copy(subtree(sheet.depth), sheet.all.from(int64_t{sheet.rows - 1} * width), width);
  for (int k = sheet.depth - 1; k >= 0; --k)
    carry_to_rows(loops, subtree(k), sheet.all, sheet.rows, width);
}

/// Puts a run of `size` values, from `trees`, before the tail of each window that has one.
template <class Loops>
void grow_tails(const Loops& loops, const window_sheets& sheets, int64_t size, states trees) {
  const window_chunk<int64_t>& part = sheets.part;
  const int width = sheets.width;
  for (int64_t k = 0, rows = 0; k < part.outputs; k += rows) {
    // Until an end of the sequence starts or stops cutting them off, windows move or grow alike.
    const bool moves = k >= part.cut_at_start(), grows = k < part.uncut_at_end();
    rows = part.outputs - k;
    if (!moves) rows = lesser(rows, part.cut_at_start() - k);
    if (grows) rows = lesser(rows, part.uncut_at_end() - k);
    const auto [start, count] = part.window(k);
    const int64_t tail = count & (size - 1);
    const bool has_run = (count & size) != 0;
    if (moves != grows)
      rows =
          lesser(rows, has_run && tail == 0 ? 1 : (grows ? size - tail : tail + (has_run ? 0 : 1)));
    if (!has_run) continue;

    const states run = trees.from((start + (count & -2 * size)) * width);
    const states to = sheets.tails.from(k * width);
    if (moves) {
      tail == 0 ? loops.copy(to, run, rows * width) : loops.join(to, run, to, rows * width);
    } else if (tail != 0) {
      carry_to_rows(loops, run, to, rows, width);
    } else {
      for (int64_t i = 0; i < rows; ++i) loops.copy(to.from(i * width), run, width);
    }
  }
}

template <class Loops>
void double_with(const Loops& loops, const window_sheets& sheets) {
  states trees = sheets.values, doubled = sheets.spare;
  for (int64_t size = 1;; size *= 2) {
    grow_tails(loops, sheets, size, trees);
    if (size > sheets.part.longest / 2) return;
    loops.join(doubled, trees, trees.from(size * sheets.width),
               (sheets.part.values - 2 * size + 1) * sheets.width);
    std::swap(trees, doubled);
  }
}

}  // namespace lanefold::detail::on_cpu
