// Scans. A thread walks a panel a sheet at a time, and keeps the forest of all that came before:
// those subtrees are the sheet's carries.
//
// Where panels are few, sequences are cut into chunks too. A first pass then finds each chunk's
// total, and from those the largest subtree that ends with it. The carries of chunk 6 are the
// subtrees that end with chunks 3 and 5.
#include <bit>

#include "cpu/budget.hpp"
#include "cpu/cases.hpp"
#include "cpu/pool.hpp"
#include "cpu/sheets.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// A wide panel's rows, one for each level of the tree, stay in the second cache.
constexpr int row_bytes = 4 << 10;

class scanner {
 public:
  panel on;

  scanner(const job& work, const plan& shape, const panelling& cut)
      : on(work, shape, cut),
        _work(work),
        _shape(shape),
        _height(height_of(work, cut)),
        _sheet(on.new_sheet(_height)),
        _last(on.new_sheet(1)),
        _forest(on.new_sheet(ceil_log2(shape.length) + 2)) {}

  /// The rows of a sheet.
  static int height_of(const job& work, const panelling& cut) {
    return static_cast<int>(floor_power_of_two(work.needs.tile_values / cut.width));
  }

  /// Gives `out` the state of values [begin, end), a subtree of whole sheets.
  void reduce(int64_t begin, int64_t end, states out) {
    _depth = 0;
    for (int64_t first = begin; first < end; first += _height) {
      if (_work.reduce != nullptr && on.is_down() && !_shape.reverse) {
        on.reduce(first, _height, _top());
      } else {
        _scan_sheet(first, _height, _top(), 0);
      }
      _join_top((first - begin) / _height);
    }
    on.copy_row(out, _forest);
  }

  /// Writes the results of chunk `number`, which has values [begin, end). Row k of `subtrees` is
  /// the largest subtree that ends with chunk k.
  void scan(int64_t number, int64_t begin, int64_t end, states subtrees) {
    _depth = 0;
    for (int64_t passed = 0; passed < number;) {
      passed += static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(number - passed)));
      on.copy_row(_top(), on.row(subtrees, passed - 1));
      _join_top(0);
    }
    const int shift = _shape.exclusive ? 1 : 0;
    if (_shape.exclusive && number > 0) _find_root();
    for (int64_t first = begin; first < end; first += _height) {
      const int rows = at_most(end - first, _height);
      _scan_sheet(first, rows, _forest, _depth);
      if (_shape.exclusive) {
        on.write(_place(first), 0, 1, first == 0 ? states{} : _last);
        on.copy_row(_last, on.row(_sheet, rows - 1));
      }
      on.write(_place(first + shift), _direction(), rows - shift, _sheet);
      if (first + rows < end) _join_top((first - begin) / _height);
    }
  }

 private:
  int _direction() const { return _shape.reverse ? -1 : 1; }
  /// Along the axis, of the sequence's value `i`.
  int64_t _place(int64_t i) const { return _shape.reverse ? _shape.length - 1 - i : i; }
  /// The row after the forest's last.
  states _top() const { return on.row(_forest, _depth); }

  void _scan_sheet(int64_t first, int rows, states forest, int depth) {
    on.lift(_place(first), _direction(), rows, _sheet);
    _work.sheets.scan(_work, {_sheet, rows, on.width(), on.is_down(), forest, depth,
                              on.ahead_of(_place(first), _direction(), rows)});
  }
  /// Takes the top row into the forest. A right child joins its sibling, and if the order is free
  /// one row takes all.
  void _join_top(int64_t sheets_before) {
    const int joins =
        _work.is_order_free ? _depth : std::countr_one(static_cast<uint64_t>(sheets_before));
    for (int k = 0; k < joins; ++k) {
      const states right = _top();
      --_depth;
      on.join_rows(_top(), _top(), right);
    }
    ++_depth;
  }
  /// Gives `_last` the state of the whole forest.
  void _find_root() const {
    on.copy_row(_last, on.row(_forest, _depth - 1));
    for (int k = _depth - 2; k >= 0; --k) on.join_rows(_last, on.row(_forest, k), _last);
  }

  const job& _work;
  const plan& _shape;
  int _height;
  states _sheet;
  /// For an exclusive scan: the prefix that ends before the sheet.
  states _last;
  states _forest;
  int _depth = 0;
};

}  // namespace

void execute_prefixes(const job& work, const plan& shape) {
  const int64_t values = shape.outputs * shape.length;
  const int size = work.needs.state_size;
  const panelling cut(work.needs, shape,
                      lesser(greater(row_bytes / size, 16), work.needs.tile_values));
  const int64_t own_states = (ceil_log2(shape.length) + 8) * cut.width + 4 * work.needs.tile_values;
  const int threads = threads_that_fit(work, values, threads_for(work, values), own_states * size);

  const int64_t items = 4 * threads;
  const bool is_cut = threads > 1 && 2 * cut.panels < 3 * threads;
  const int64_t least = greater<int64_t>(divide_up(shape.length, divide_up(items, cut.panels)),
                                         scanner::height_of(work, cut));
  const int64_t chunk = is_cut ? int64_t{1} << ceil_log2(least) : shape.length;
  const int64_t chunks = divide_up(shape.length, chunk);

  // No later chunk needs the last.
  scratch memory(work.needs);
  const int64_t totals = chunks - 1;
  const states all = memory.blocks_of_states(cut.panels * totals * cut.width);
  const auto subtrees_of = [&](int64_t p) { return all.from(p * totals * cut.width); };
  parallel_for(threads, cut.panels * totals, [&](int64_t item) {
    const int64_t p = item % cut.panels, k = item / cut.panels;
    scanner mine(work, shape, cut);
    mine.on.move_to(p);
    mine.reduce(k * chunk, (k + 1) * chunk, mine.on.row(subtrees_of(p), k));
  });
  for (int64_t p = 0; p < cut.panels && totals > 1; ++p) {
    panel on(work, shape, cut);
    on.move_to(p);
    const auto ending_with = [&](int64_t k) { return on.row(subtrees_of(p), k); };
    for (int64_t k = 0; k < totals; ++k) {
      for (int64_t half = 1; (k & half) != 0; half *= 2) {
        on.join_rows(ending_with(k), ending_with(k - half), ending_with(k));
      }
    }
  }

  const int64_t pieces = cut.panels * chunks, shares = lesser(pieces, 4 * items);
  parallel_for(threads, shares, [&](int64_t share) {
    scanner mine(work, shape, cut);
    const int64_t end = share_start(pieces, share + 1, shares);
    for (int64_t item = share_start(pieces, share, shares); item < end; ++item) {
      const int64_t p = item % cut.panels, k = item / cut.panels;
      mine.on.move_to(p);
      mine.scan(k, k * chunk, lesser((k + 1) * chunk, shape.length), subtrees_of(p));
    }
  });
}

}  // namespace lanefold::detail::on_cpu
