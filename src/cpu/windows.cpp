// Moving windows; see core/windows.hpp. Threads share out chunks of panels' outputs.
#include <algorithm>
#include <lanefold/cpu/sheet_steps.hpp>
#include <new>

#include "cpu/budget.hpp"
#include "cpu/cases.hpp"
#include "cpu/pool.hpp"
#include "cpu/sheets.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// Each of a wide panel's three sheets takes about this much of the second cache, if that leaves it
/// `least_panel` sequences. Only a panel of one sequence takes more than `most_sheet_bytes`.
constexpr int64_t wide_sheet_bytes = 128 << 10;
constexpr int64_t most_sheet_bytes = 1 << 20;
constexpr int64_t least_panel = 32;

}  // namespace

void integer_windows_kernel(const window_sheets& sheets) {
  vectorised([&] {
    const window_chunk<int64_t> part = sheets.part;
    const int64_t width = sheets.width, count = part.values * width;
    const uint64_t* const values = sheets.values.as<uint64_t>();
    uint64_t* const sums = sheets.tails.as<uint64_t>();
    // Most such sums count values, of which most chunks miss none.
    uint64_t unlike = 0;
    for (int64_t k = 0; k < count; ++k) unlike |= values[k] ^ 1;
    // Row k has the sum of the values before row k.
    uint64_t* const before = sheets.spare.as<uint64_t>();
    std::fill_n(before, width, 0);
    if (unlike != 0 && width == 1) {
      uint64_t total = 0;
      for (int64_t k = 0; k < count; ++k) before[k + 1] = total += values[k];
    } else if (unlike != 0) {
      for (int64_t row = 0; row < count; row += width) {
        LF_DETAIL_INDEPENDENT
        for (int64_t k = row; k < row + width; ++k) before[k + width] = before[k] + values[k];
      }
    }
    for (int64_t k = 0, rows = 0; k < part.outputs; k += rows) {
      const bool is_uncut = k >= part.cut_at_start() && k < part.uncut_at_end();
      rows = is_uncut ? lesser(part.uncut_at_end(), part.outputs) - k : 1;
      const auto [start, size] = part.window(k);
      if (unlike == 0) {
        std::fill_n(sums + k * width, rows * width, static_cast<uint64_t>(size));
        continue;
      }
      const uint64_t *const left = before + start * width, *const right = left + size * width;
      LF_DETAIL_INDEPENDENT
      for (int64_t i = 0; i < rows * width; ++i) sums[k * width + i] = right[i] - left[i];
    }
  });
}

void execute_windows(const job& work, const plan& shape) {
  const int size = work.needs.state_size, tile = work.needs.tile_values;
  const int64_t longest = shape.reach.values_for(1, shape.length);
  if (longest > max_window_bytes / size) throw std::bad_alloc();
  // A chunk reads a window's length beyond its outputs, so it has several times as many.
  const int64_t least = lesser(greater<int64_t>(4 * longest, 32), shape.length);
  const int64_t sequence_bytes = size * shape.reach.values_for(least, shape.length);
  const int64_t width = lesser(greater(wide_sheet_bytes / sequence_bytes, least_panel),
                               most_sheet_bytes / sequence_bytes);
  const panelling cut(work.needs, shape, at_most(greater<int64_t>(width, 1), tile));
  const int64_t outputs = lesser(greater<int64_t>(least, tile / cut.width - longest), shape.length);
  const int64_t rows = shape.reach.values_for(outputs, shape.length);

  const int64_t chunks = divide_up(shape.length, outputs), pieces = cut.panels * chunks;
  const int threads = threads_for(work, shape.outputs * shape.length);
  const int64_t shares = lesser<int64_t>(pieces, 16 * threads);
  parallel_for(threads, shares, [&](int64_t share) {
    panel on(work, shape, cut);
    const states values = on.new_sheet(rows), spare = on.new_sheet(rows + 1),
                 tails = on.new_sheet(outputs);
    const int64_t end = share_start(pieces, share + 1, shares);
    for (int64_t item = share_start(pieces, share, shares); item < end; ++item) {
      on.move_to(item / chunks);
      const int64_t begin = item % chunks * outputs;
      const window_chunk<int64_t> part(shape.reach, shape.length, begin,
                                       lesser(begin + outputs, shape.length));
      on.lift(part.first_value, 1, part.values, values);
      work.sheets.windows(work, {part, on.width(), values, spare, tails});
      on.write(begin, 1, part.outputs, tails);
    }
  });
}

}  // namespace lanefold::detail::on_cpu
