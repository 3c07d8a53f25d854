// What scans and windows share. A *panel* is neighbouring sequences, whose states go in sheets.
//
// Vectors run along the rows of a wide panel's sheet. Where few sequences lie side by side in
// memory, they run down each. A panel of windows or of an exclusive scan then has just one.
#pragma once

#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {

/// How a plan's sequences are cut into panels.
struct panelling {
  /// The most sequences in a panel.
  int width;
  bool is_down;
  int64_t panels_in_run;
  int64_t panels;

  /// No panel has more than `most` sequences, which is at most a tile.
  panelling(const demands& needs, const plan& shape, int most);
};

/// One thread's way to the values and the results of a panel.
class panel {
 public:
  scratch memory;

  panel(const job& work, const plan& shape, const panelling& cut);
  void move_to(int64_t number);
  int width() const { return _width; }

  bool is_down() const { return _cut.is_down || _width == 1; }

  /// Room for a sheet of any panel, and for a vector after it.
  states new_sheet(int64_t rows) {
    return memory.blocks_of_states(rows * _cut.width + cache_line_bytes / 4);
  }
  states row(states sheet, int64_t k) const { return sheet.from(k * _width); }

  /// Row k gets the values at place `first + k * step` along the axis.
  void lift(int64_t first, int step, int64_t rows, states out);
  /// Writes the results of those places; those of nothing, if `roots` has no data.
  void write(int64_t first, int step, int64_t rows, states roots);
  /// The row of states of a tile that is down, from the job's `reduce`.
  void reduce(int64_t first, int rows, states out);
  /// For the values after those places and the results at them, if each fill a range of memory.
  lookahead ahead_of(int64_t first, int step, int rows) const;

  void copy_row(states out, states from) const { _work.sheets.copy(_work, out, from, _width); }
  /// `out` may be either of the others.
  void join_rows(states out, states left, states right) const {
    _work.sheets.join(_work, out, left, right, _width);
  }

 private:
  /// Where so many places along the axis lie in an array, for the panel's first sequence.
  spacing _down(int array, int64_t first, int step) const;
  /// Whether an array's elements at those places fill a range of memory, in a sheet's order.
  bool _lies_as_sheet(int array, int step, int rows, bool down) const;
  /// The values at those places, in the sheet's order. They are copied unless they lie so.
  void _find_values(const sheet_places& at, operand* arrays);
  void _prefetch_results(int64_t place) const;

  const job& _work;
  const plan& _shape;
  const panelling& _cut;
  int _width = 0;
  /// Where the panel's sequences start.
  spacing _starts[max_arrays];
  std::byte* _buffers[max_arrays];
};

}  // namespace lanefold::detail::on_cpu
