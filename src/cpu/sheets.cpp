#include "cpu/sheets.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// With fewer sequences, a call for each row costs more than a pass down each of them.
constexpr int least_width = 16;
/// Rows of memory up to this long are transposed, so many at a time.
constexpr int short_length = 32;
constexpr int transposed_width = 256;

}  // namespace

panelling::panelling(const plan& shape, int most) {
  const int64_t run = shape.kept[shape.kept_rank - 1].extent;
  if (!shape.side_by_side) most = shape.length <= short_length ? lesser(most, transposed_width) : 1;
  const bool is_wide = lesser<int64_t>(run, most) >= lesser<int64_t>(least_width, shape.length);
  panels_in_run = divide_up<int64_t>(run, is_wide ? most : 1);
  width = static_cast<int>(divide_up(run, panels_in_run));
  panels_in_run = divide_up<int64_t>(run, width);
  panels = shape.outputs / run * panels_in_run;
}

panel::panel(const job& work, const plan& shape, const panelling& cut)
    : memory(work.needs), _work(work), _shape(shape), _cut(cut) {
  for (int a = 0; a < work.inputs; ++a) {
    const int size = work.input[a].element_size;
    _buffers[a] = memory.bytes(int64_t{work.needs.tile_values} * size + reach_bytes(size));
  }
}

void panel::move_to(int64_t number) {
  const axes kept{_shape.kept, _shape.kept_rank};
  const int64_t first =
      number / _cut.panels_in_run * kept.inner().extent + number % _cut.panels_in_run * _cut.width;
  _width = at_most(kept.run_at(first, _work.inputs + _work.outputs, _starts), _cut.width);
}

template <class Visit>
void panel::_in_tiles(int64_t total, const Visit& visit) const {
  const int most = _work.needs.tile_values;
  for (int64_t done = 0; done < total; done += most) visit(done, at_most(total - done, most));
}

template <class Visit>
void panel::_for_each_line(int64_t first, int step, int64_t rows, const Visit& visit) const {
  const auto line = [&](int64_t k, int count) {
    spacing places[max_arrays];
    for (int a = 0; a < _work.inputs + _work.outputs; ++a) {
      const int64_t stride = _shape.innermost().stride[a];
      places[a] = {_starts[a].origin + (first + k * step) * stride,
                   _width == 1 ? step * stride : _starts[a].stride, nullptr};
    }
    visit(k, count, places);
  };
  if (_width == 1) return _in_tiles(rows, line);
  for (int64_t k = 0; k < rows; ++k) line(k, _width);
}

void panel::lift(int64_t first, int step, int64_t rows, states out) {
  _for_each_line(first, step, rows, [&](int64_t k, int count, const spacing* places) {
    operand arrays[max_arrays];
    for (int a = 0; a < _work.inputs; ++a) {
      const input_array& from = _work.input[a];
      // A kernel may read so far from the start of a line across.
      const bool reaches =
          !_work.needs.across || count * from.element_size >= reach_bytes(from.element_size);
      if (!from.generated && places[a].stride == 1 && reaches) {
        arrays[a] = {from.data + places[a].origin * from.element_size, count};
        continue;
      }
      lookahead idle;
      gather(from, {origins[0], 1}, {places[a], count}, nothing_readable, _buffers[a], count, idle);
      arrays[a] = {_buffers[a], count};
    }
    _work.sheets.lift(_work, arrays, count, first + k * step, _width == 1 ? step : 0, row(out, k));
  });
}

void panel::write(int64_t first, int step, int64_t rows, states roots) const {
  _for_each_line(first, step, rows, [&](int64_t k, int count, const spacing* places) {
    _work.write(_work, row(roots, k), count, places + _work.inputs);
  });
}

void panel::copy(states out, states from, int64_t rows) const {
  _in_tiles(rows * _width, [&](int64_t done, int count) {
    _work.sheets.copy(_work, out.from(done), from.from(done), count);
  });
}

void panel::join(states out, states left, states right, int64_t rows) const {
  _in_tiles(rows * _width, [&](int64_t done, int count) {
    _work.sheets.join(_work, out.from(done), left.from(done), right.from(done), count);
  });
}

void panel::carry(states out, states left, states right, int64_t rows) const {
  if (_width == 1) {
    return _in_tiles(rows, [&](int64_t done, int count) {
      _work.sheets.carry(_work, out.from(done), left, right.from(done), count);
    });
  }
  for (int64_t k = 0; k < rows; ++k) join(row(out, k), left, row(right, k), 1);
}

}  // namespace lanefold::detail::on_cpu
