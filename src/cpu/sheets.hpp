// What scans and windows share. A *panel* is neighbouring sequences, and a *sheet* has the states
// of a range of their values: a row for each place, with a state for each sequence.
//
// Vectors run along the rows of a wide panel. Where sequences are long and few lie side by side, a
// panel has one, and vectors run down it.
#pragma once

#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {

/// How a plan's sequences are cut into panels.
struct panelling {
  /// The most sequences in a panel.
  int width;
  int64_t panels_in_run;
  int64_t panels;

  /// No panel has more than `most` sequences.
  panelling(const plan& shape, int most);
};

/// One thread's work on a panel. Counts are of rows, and `row(sheet, k)` is where row k starts.
class panel {
 public:
  scratch memory;

  panel(const job& work, const plan& shape, const panelling& cut);
  void move_to(int64_t number);

  /// Room for a sheet of any panel.
  states new_sheet(int64_t rows) { return memory.blocks_of_states(rows * _cut.width); }
  states row(states sheet, int64_t k) const { return sheet.from(k * _width); }

  /// Row k gets the values at place `first + k * step` along the axis.
  void lift(int64_t first, int step, int64_t rows, states out);
  /// Writes the results of those places; those of nothing, if `roots` has no data.
  void write(int64_t first, int step, int64_t rows, states roots) const;

  void copy(states out, states from, int64_t rows) const;
  /// Row by row, out = combine(left, right). `out` may be either.
  void join(states out, states left, states right, int64_t rows) const;
  /// The same with the one row `left` for each row of `right`.
  void carry(states out, states left, states right, int64_t rows) const;

 private:
  /// Calls `visit(done, count)` for runs of `total` things, each of at most a tile.
  template <class Visit>
  void _in_tiles(int64_t total, const Visit& visit) const;
  /// Calls `visit(k, count, places)` for each line of states that lie evenly in the arrays, where
  /// k is its first row.
  template <class Visit>
  void _for_each_line(int64_t first, int step, int64_t rows, const Visit& visit) const;

  const job& _work;
  const plan& _shape;
  const panelling& _cut;
  int _width = 0;
  /// Where the panel's sequences start.
  spacing _starts[max_arrays];
  std::byte* _buffers[max_arrays];
};

}  // namespace lanefold::detail::on_cpu
