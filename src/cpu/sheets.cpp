#include "cpu/sheets.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// With fewer sequences, a loop for each row costs more than a pass down each of them.
constexpr int least_width = 16;
/// Rows of memory up to this long are transposed, so many at a time.
constexpr int short_length = 64;
constexpr int transposed_width = 128;
/// A scan whose states are this small is quick enough down sequences of `least_width` values.
constexpr int small_state_bytes = 8;
/// A wide panel's results are prefetched so many rows ahead.
constexpr int rows_ahead = 8;

/// The sequences that a sheet may hold one after another, or 0 if none is better.
int64_t sequences_down(const demands& needs, const plan& shape, int64_t run) {
  if (shape.kind != plan_case::prefixes || shape.exclusive || shape.length < least_width) return 0;
  if (shape.side_by_side) {
    return run < least_width && run * short_length <= needs.tile_values ? run : 0;
  }
  if (shape.length <= short_length && needs.state_size > small_state_bytes) return 0;
  return needs.tile_values >> lesser(ceil_log2(shape.length), 30);
}

}  // namespace

panelling::panelling(const demands& needs, const plan& shape, int most) {
  const int64_t run = shape.kept[shape.kept_rank - 1].extent;
  if (!shape.side_by_side) most = shape.length <= short_length ? lesser(most, transposed_width) : 1;
  const bool is_wide = lesser<int64_t>(run, most) >= lesser<int64_t>(least_width, shape.length);
  const int64_t down = sequences_down(needs, shape, run);
  is_down = down > 0;
  panels_in_run = divide_up<int64_t>(run, is_down ? down : (is_wide ? most : 1));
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

bool panel::_lies_as_sheet(int array, int step, int rows, bool down) const {
  const int64_t along = step * _shape.innermost().stride[array], across = _starts[array].stride;
  return (rows == 1 || along == (down ? 1 : _width)) &&
         (_width == 1 || across == (down ? rows : 1));
}

lookahead panel::ahead_of(int64_t first, int step, int rows) const {
  const auto fills = [&](int array) {
    return _lies_as_sheet(array, step, rows, true) || _lies_as_sheet(array, step, rows, false);
  };
  const int last_input = _work.inputs - 1, output = _work.inputs;
  const input_array& values = _work.input[last_input];
  if (values.generated || _work.outputs == 0 || !fills(last_input) || !fills(output)) return {};
  return {.next = address(values, _down(last_input, first, step).origin + rows * _width),
          .other = address(_work.first_output, _down(output, first, step).origin),
          .step = cache_line_bytes};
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
    if (!from.generated && reaches && _lies_as_sheet(a, at.step, at.rows, at.is_down)) {
      arrays[a] = {from.data + down.places.origin * from.element_size, count};
      continue;
    }
    lookahead idle;
    const series &lines = at.is_down ? across : down, &along = at.is_down ? down : across;
    gather(from, lines, along, nothing_readable, _buffers[a], along.count, idle);
    arrays[a] = {_buffers[a], count};
  }
}

void panel::lift(int64_t first, int step, int64_t rows, states out) {
  const int most = _work.needs.tile_values / _width;
  for (int64_t done = 0; done < rows; done += most) {
    const sheet_places at{first + done * step, step, at_most(rows - done, most), _width, is_down()};
    operand arrays[max_arrays];
    _find_values(at, arrays);
    _work.sheets.lift(_work, arrays, at, row(out, done));
  }
}

void panel::reduce(int64_t first, int rows, states out) {
  operand arrays[max_arrays];
  _find_values({first, 1, rows, _width, true}, arrays);
  for (int a = 0; a < _work.inputs; ++a) arrays[a].pitch = rows;
  tile lines{false, _width, rows, first, {}, {}};
  _work.reduce(_work, lines, arrays, out);
}

void panel::write(int64_t first, int step, int64_t rows, states roots) {
  const int most = is_down() ? _work.needs.tile_values / _width : 1;
  for (int64_t done = 0; done < rows; done += most) {
    const int count = at_most(rows - done, most);
    spacing places[max_arrays];
    bool is_one_range = true;
    for (int k = 0, a = _work.inputs; k < _work.outputs; ++k, ++a) {
      places[k] = _down(a, first + done * step, step);
      if (!is_down()) places[k].stride = _starts[a].stride;
      is_one_range &= _lies_as_sheet(a, step, count, true);
    }
    if (!is_down()) {
      if (done + rows_ahead < rows) _prefetch_results(first + (done + rows_ahead) * step);
      _work.write(_work, row(roots, done), _width, places);
    } else if (is_one_range) {
      for (int k = 0; k < _work.outputs; ++k) places[k].stride = 1;
      _work.write(_work, row(roots, done), count * _width, places);
    } else {
      for (int64_t s = 0; s < _width; ++s) {
        _work.write(_work, row(roots, done).from(s * count), count, places);
        for (int k = 0; k < _work.outputs; ++k)
          places[k].origin += _starts[_work.inputs + k].stride;
      }
    }
  }
}

void panel::_prefetch_results(int64_t place) const {
  if (_work.outputs == 0 || _starts[_work.inputs].stride != 1) return;
  const int64_t origin = _down(_work.inputs, place, 1).origin;
  // The processor follows a longer row by itself.
  const int bytes = lesser(_width * _work.first_output.element_size, 8 * cache_line_bytes);
  const std::byte* const start = _work.first_output.data + origin * _work.first_output.element_size;
  for (int at = 0; at < bytes; at += cache_line_bytes) __builtin_prefetch(start + at);
  __builtin_prefetch(start + bytes - 1);
}

}  // namespace lanefold::detail::on_cpu
