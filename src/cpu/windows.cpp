// Moving windows, by doubling; see core/windows.hpp. Threads share out chunks of panels' outputs.
#include <new>
#include <utility>

#include "cpu/pool.hpp"
#include "cpu/sheets.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// Each of a wide panel's three sheets takes about this much of the second cache.
constexpr int64_t wide_sheet_bytes = 64 << 10;

using chunk = window_chunk<int64_t>;

/// Puts a run of `size` values, from `trees`, before the tail of each window that has one.
void grow_tails(const panel& on, const chunk& part, int64_t size, states trees, states tails) {
  for (int64_t k = 0, rows = 0; k < part.outputs; k += rows) {
    // Until an end of the sequence starts or stops cutting them off, windows move or grow alike.
    const bool moves = k >= part.cut_at_start(), grows = k < part.uncut_at_end();
    rows = part.outputs - k;
    if (!moves) rows = lesser(rows, part.cut_at_start() - k);
    if (grows) rows = lesser(rows, part.uncut_at_end() - k);
    const auto [start, count] = part.window(k);
    const int64_t tail = count & (size - 1);
    if (moves != grows) rows = lesser(rows, tail == 0 ? 1 : (grows ? size - tail : tail));
    if ((count & size) == 0) continue;

    const states run = on.row(trees, start + (count & -2 * size)), to = on.row(tails, k);
    if (moves) {
      tail == 0 ? on.copy(to, run, rows) : on.join(to, run, to, rows);
    } else if (tail != 0) {
      on.carry(to, run, to, rows);
    } else {
      for (int64_t i = 0; i < rows; ++i) on.copy(on.row(to, i), run, 1);
    }
  }
}

}  // namespace

void execute_windows(const job& work, const plan& shape) {
  const int64_t values = shape.outputs * shape.length;
  const int size = work.needs.state_size, tile = work.needs.tile_values;
  // A chunk reads a window's length beyond its outputs, so it has several times as many.
  const int64_t longest = shape.reach.values_for(1, shape.length);
  if (longest > max_window_bytes / size) throw std::bad_alloc();
  const int64_t least = longest > shape.length / 3 ? shape.length : 3 * longest;
  const int64_t fitting = wide_sheet_bytes / size / shape.reach.values_for(least, shape.length);
  const panelling cut(shape, at_most(greater<int64_t>(fitting, 16), tile));
  const int64_t outputs = lesser(greater<int64_t>(least, tile / cut.width - longest), shape.length);
  const int64_t rows = shape.reach.values_for(outputs, shape.length);

  const int64_t chunks = divide_up(shape.length, outputs), pieces = cut.panels * chunks;
  const int threads = threads_for(work, values);
  const int64_t shares = lesser<int64_t>(pieces, 16 * threads);
  parallel_for(threads, shares, [&](int64_t share) {
    panel on(work, shape, cut);
    states trees = on.new_sheet(rows), doubled = on.new_sheet(rows);
    const states tails = on.new_sheet(outputs);
    const int64_t end = share_start(pieces, share + 1, shares);
    for (int64_t item = share_start(pieces, share, shares); item < end; ++item) {
      on.move_to(item / chunks);
      const int64_t begin = item % chunks * outputs;
      const chunk part(shape.reach, shape.length, begin, lesser(begin + outputs, shape.length));
      on.lift(part.first_value, 1, part.values, trees);
      for (int64_t run = 1;; run *= 2) {
        grow_tails(on, part, run, trees, tails);
        if (run > part.longest / 2) break;
        on.join(doubled, trees, on.row(trees, run), part.values - 2 * run + 1);
        std::swap(trees, doubled);
      }
      on.write(begin, 1, part.outputs, tails);
    }
  });
}

}  // namespace lanefold::detail::on_cpu
