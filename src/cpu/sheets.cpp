#include "cpu/sheets.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// With fewer sequences, a loop for each row costs more than a pass down each of them.
constexpr int least_width = 16;
/// Rows of memory up to this long are transposed, so many at a time.
constexpr int short_length = 64;
constexpr int transposed_width = 128;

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

spacing panel::_down(int array, int64_t first, int step) const {
  const int64_t stride = _shape.innermost().stride[array];
  return {_starts[array].origin + first * stride, step * stride, nullptr};
}

void panel::_find_values(const sheet_places& at, operand* arrays) {
  const int count = at.rows * _width;
  for (int a = 0; a < _work.inputs; ++a) {
    const input_array& from = _work.input[a];
    const series down{_down(a, at.first, at.step), at.rows};
    const series across{{0, _starts[a].stride, nullptr}, _width};
    // A kernel may read so far from the start of a line across.
    const bool reaches =
        !_work.needs.across || count * from.element_size >= reach_bytes(from.element_size);
    if (!from.generated && reaches && across.is_contiguous() &&
        (at.rows == 1 || down.places.stride == _width)) {
      arrays[a] = {from.data + down.places.origin * from.element_size, count};
      continue;
    }
    lookahead idle;
    gather(from, _width == 1 ? across : down, _width == 1 ? down : across, nothing_readable,
           _buffers[a], _width, idle);
    arrays[a] = {_buffers[a], count};
  }
}

void panel::lift(int64_t first, int step, int64_t rows, states out) {
  const int most = _work.needs.tile_values / _width;
  for (int64_t done = 0; done < rows; done += most) {
    const sheet_places at{first + done * step, step, at_most(rows - done, most), _width};
    operand arrays[max_arrays];
    _find_values(at, arrays);
    _work.sheets.lift(_work, arrays, at, row(out, done));
  }
}

void panel::reduce(int64_t first, int rows, states out) {
  operand arrays[max_arrays];
  _find_values({first, 1, rows, 1}, arrays);
  tile line{false, 1, rows, first, {}, {}};
  _work.reduce(_work, line, arrays, out);
}

void panel::write(int64_t first, int step, int64_t rows, states roots) {
  const int most = _width == 1 ? _work.needs.tile_values : 1;
  for (int64_t done = 0; done < rows; done += most) {
    spacing places[max_arrays];
    for (int k = 0, a = _work.inputs; k < _work.outputs; ++k, ++a) {
      places[k] = _down(a, first + done * step, step);
      if (_width > 1) places[k].stride = _starts[a].stride;
    }
    _work.write(_work, row(roots, done), at_most(rows - done, most) * _width, places);
  }
}

}  // namespace lanefold::detail::on_cpu
