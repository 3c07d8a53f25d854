#include "cpu/worker.hpp"

#include <algorithm>
#include <bit>

#include "cpu/segment_problem.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// Runs with fewer values than this in a tile are listed, not copied one by one.
constexpr int least_run = 48;
/// The processor goes on through a longer line by itself.
constexpr int listed_prefetch_bytes = 512;

/// Whether a tile fills a range of its array.
bool is_dense(series a, series b) {
  const auto follows = [](series inner, series outer) {
    return inner.is_contiguous() && (outer.count == 1 || (outer.places.list == nullptr &&
                                                          outer.places.stride == inner.count));
  };
  return follows(a, b) || follows(b, a);
}

int64_t buffer_bytes(const job& work, int array) {
  const int size = work.input[array].element_size;
  return int64_t{work.needs.tile_values} * size + reach_bytes(size);
}

int64_t list_entries(const job& work, const axes& sequence) {
  const bool lists = work.listed.places.data != nullptr ||
                     (sequence.rank > 1 && sequence.inner().extent < least_run);
  return lists ? int64_t{work.needs.tile_values} * work.inputs : 0;
}

/// Intel's processors fetch too little of a track by themselves. AMD's are slowed by the help.
bool tracks_need_help() {
#if defined(__x86_64__)
  static const bool intel = (__builtin_cpu_init(), __builtin_cpu_is("intel"));
  return intel;
#else
  return false;
#endif
}

lookahead one_track(std::uintptr_t from) {
  return {from, from + cache_line_bytes, 2 * cache_line_bytes};
}

/// Slows a lone pass's prefetch of elements of `size`, so that all the passes together keep pace.
void share_among_passes(lookahead& ahead, int size, int pass_bytes) {
  if (pass_bytes > size) ahead.step = divide_up<unsigned>(ahead.step * size, pass_bytes);
}

}  // namespace

int widest_array(const job& work) {
  int widest = 0;
  for (int a = 1; a < work.inputs; ++a) {
    if (work.input[a].element_size > work.input[widest].element_size) widest = a;
  }
  return widest;
}

bool is_contiguous(const job& work, const plan& shape, operand* operands) {
  if (shape.reduced_rank != 1) return false;
  for (int a = 0; a < work.inputs; ++a) {
    if (work.input[a].generated || shape.reduced[0].stride[a] != 1) return false;
    operands[a] = {work.input[a].data + shape.skipped * work.input[a].element_size, 0};
  }
  return true;
}

int64_t worker::scratch_bytes(const job& work, const axes& sequence, int panel, int64_t bands) {
  int64_t bytes = block_bytes(work.needs, panel) * ceil_log2(bands);
  for (int a = 0; a < work.inputs; ++a) bytes += buffer_bytes(work, a);
  return bytes + 8 * list_entries(work, sequence) + (work.needs.sums ? 0 : most_borrowed_bytes);
}

worker::worker(const job& work, const axes& sequence, int panel, int64_t bands)
    : memory(work.needs),
      listed(work.listed),
      _work(work),
      _sequence(sequence),
      _widest(widest_array(work)) {
  for (int a = 0; a < work.inputs; ++a) {
    const int size = work.input[a].element_size;
    _buffers[a] = memory.bytes(buffer_bytes(work, a));
    if (a != _widest && (_second_widest < 0 || size > work.input[_second_widest].element_size)) {
      _second_widest = a;
    }
  }
  _stack = memory.blocks_of_states(panel, ceil_log2(bands));
  if (const int64_t entries = list_entries(work, sequence)) _lists = memory.integers(entries);
}

void worker::reduce(const tiling& cut, const spacing* outputs, int count, int64_t begin,
                    int64_t end, states out) {
  const auto entry = [&](int k) { return k == 0 ? out : nth_block(_work.needs, _stack, k - 1); };
  int depth = 0;
  for (int64_t band = 0; begin < end; begin += cut.band, ++band) {
    const auto height = static_cast<int>(lesser(cut.band, end - begin));
    _reduce_band(cut, outputs, count, begin, height, entry(depth++));
    if (is_decided(_work, entry(depth - 1), count)) end = begin + height;
    // A right child joins its sibling, and the last band joins everything.
    for (int64_t path = begin + height == end ? -1 : band; (path & 1) != 0 && depth > 1;
         path >>= 1) {
      --depth;
      _work.combine(_work, entry(depth - 1), entry(depth), count);
    }
  }
}

void worker::reduce_line(int64_t start, int length, states out) {
  const input_array& from = _work.input[0];
  const bool in_order = reading_at < 0;
  tile line{
      false,
      1,
      length,
      0,
      one_track(in_order ? address(from, start) + prefetch_bytes / 2 : address(from, reading_at)),
      {}};
  share_among_passes(line.ahead, from.element_size, _work.needs.pass_bytes);
  const operand values{from.data + start * from.element_size, 0};
  _work.reduce(_work, line, &values, out);
  if (!in_order) reading_at += length;
}

/// `done` of the panel's `panel` outputs come before this tile's. The step is for a lone pass.
lookahead worker::_lookahead(int array, series outputs, series values, int64_t done,
                             int panel) const {
  const input_array& from = _work.input[array];
  const int64_t here = outputs.places[0] + values.places[0];
  if (from.generated) return {};
  if (reading_at >= 0) return array == _widest ? one_track(address(from, reading_at)) : lookahead{};
  const bool follows = !in_cache && tracks_need_help();
  if (_work.needs.long_lines && values.is_contiguous() &&
      int64_t{values.count} * from.element_size >= split_bytes) {
    const auto bytes = static_cast<std::uintptr_t>(values.count) * from.element_size;
    return {.follows = follows,
            .quarter = std::has_single_bit(bytes) ? bytes / 4 : 0,
            .origin = address(from, here)};
  }
  if (is_dense(outputs, values)) {
    const int64_t bytes = int64_t{outputs.count} * values.count * from.element_size;
    if (_like_tiles == 0) return one_track(address(from, here) + prefetch_bytes / 2);
    const int64_t tiles = greater(prefetch_bytes >> ceil_log2(bytes), 1);
    const int64_t before = (_like_tiles - 1) & (tiles - 1);
    const std::uintptr_t start = address(from, here) + tiles * bytes - before * bytes / 2;
    return {start, start + tiles * bytes / 2, cache_line_bytes};
  }
  if (!outputs.is_contiguous() || outputs.count == 1 || values.places.list != nullptr ||
      values.count == _sequence.inner().extent) {
    return {};
  }
  // A few long lines are tracks too. Each tile fetches the next, which may start the next band.
  if (_work.needs.long_lines && values.count <= 8) {
    const bool ends_band = done + outputs.count == panel;
    const int64_t next = ends_band ? values.count * values.places.stride - done : outputs.count;
    return {.follows = follows, .far_bytes = address(from, next) - address(from, 0)};
  }
  // The tiles of one band fetch the next band in the order of memory.
  const int64_t fetched = done * values.count;
  const int64_t line = values.count + fetched / panel;
  return one_track(address(from, here - done + line * values.places.stride + fetched % panel));
}

/// Copies values that have `skipped` others before them in the tile.
void worker::_gather(int array, bool across, series outputs, series values, int64_t skipped,
                     int64_t pitch, lookahead& ahead) {
  const input_array& from = _work.input[array];
  int64_t end = nothing_readable;
  if (is_dense(outputs, values)) {
    end = outputs.places[0] + values.places[0] + int64_t{outputs.count} * values.count;
  }
  if (from.step == 1 && readable_end >= 0) end = readable_end;
  std::byte* const to = _buffers[array] + skipped * (across ? pitch : 1) * from.element_size;
  gather(from, across ? values : outputs, across ? outputs : values, end, to, pitch, ahead);
}

/// For a band of one output, of which `copied` values are done and end a run: copies the next whole
/// runs that are evenly spaced. Returns the number of their values.
int worker::_gather_runs(const spacing* outputs, int output, int64_t begin, int copied, int height,
                         lookahead& ahead) {
  const axis& outer = _sequence.all[_sequence.rank - 2];
  const int64_t run = _sequence.inner().extent;
  const int count =
      at_most(outer.extent - (_sequence.skipped + begin + copied) / run % outer.extent,
              static_cast<int>((height - copied) / run));
  if (count == 0) return 0;
  spacing first[max_arrays];
  _sequence.run_at(begin + copied, _work.inputs, first);
  for (int a = 0; a < _work.inputs; ++a) {
    const input_array& from = _work.input[a];
    gather(from, {{outputs[a][output], outer.stride[a], nullptr}, count},
           {first[a], static_cast<int>(run)}, nothing_readable,
           _buffers[a] + int64_t{copied} * from.element_size, run, ahead);
  }
  return count * static_cast<int>(run);
}

/// Sets the places of a band of a listed sequence, and prefetches the start of as many later lines.
void worker::_list_band(const spacing* outputs, int count, int64_t begin, int height,
                        spacing* places) {
  const auto later = static_cast<int>(lesser<int64_t>(height, listed.size - begin - height));
  for (int a = 0; a < _work.inputs; ++a) {
    const input_array& from = _work.input[a];
    int64_t* const list = _lists + int64_t{a} * height;
    if (!from.generated && count > 1 && outputs[a].stride == 1) {
      read_offsets(listed.places, begin + height, later, 0, list);
      const int bytes = lesser(count * from.element_size, listed_prefetch_bytes);
      for (int i = 0; i < later; ++i) {
        const std::uintptr_t start = address(from, outputs[a][0] + list[i] * from.step);
        for (std::uintptr_t at = start & -cache_line_bytes; at < start + bytes;
             at += cache_line_bytes) {
          __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
        }
      }
    }
    read_offsets(listed.places, begin, height, 0, list);
    for (int i = 0; i < height && from.step != 1; ++i) list[i] *= from.step;
    places[a] = {0, 0, list};
  }
}

void worker::_reduce_band(const tiling& cut, const spacing* outputs, int count, int64_t begin,
                          int height, states out) {
  const int arrays = _work.inputs;
  spacing places[max_arrays];
  const bool is_listed = listed.places.data != nullptr;
  const int64_t whole_run = is_listed ? height : _sequence.run_at(begin, arrays, places);
  if (is_listed) _list_band(outputs, count, begin, height, places);
  int run = at_most(whole_run, height);
  if (run < height && _sequence.inner().extent * lesser(cut.width, count) < least_run) {
    _sequence.list_at(begin, height, arrays, places, _lists);
    run = height;
  }
  for (int done = 0; done < count; done += cut.width) {
    const int width = lesser(cut.width, count - done);
    const auto outputs_in = [&](int a) { return series{outputs[a].from(done), width}; };
    const int lines = cut.across ? height : width;
    const int length = cut.across ? width : height;

    operand operands[max_arrays];
    int pass_bytes = _work.needs.pass_bytes;
    for (int a = 0; a < arrays; ++a) {
      const input_array& from = _work.input[a];
      const series values{places[a], height};
      const series along = cut.across ? outputs_in(a) : values;
      const spacing starts = cut.across ? places[a] : outputs_in(a).places;
      bool too_short = cut.across && a >= arrays - _work.needs.kernel_arrays &&
                       width * from.element_size < reach_bytes(from.element_size);
      if (too_short && is_dense(outputs_in(a), values) && places[a].stride == width) {
        too_short =
            (whole_run - height) * width * from.element_size < reach_bytes(from.element_size);
      }
      if (cut.cuts != nullptr && a == arrays - 1) {
        too_short = places[a].stride != 1 ||
                    (whole_run - height) * from.element_size < reach_bytes(from.element_size);
      }
      if (run == height && !from.generated && along.is_contiguous() && !too_short &&
          (starts.list == nullptr || lines == 1) && (length > 1 || lines == 1)) {
        operands[a] = {from.data + (starts[0] + along.places[0]) * from.element_size,
                       starts.stride};
      } else {
        operands[a] = {_buffers[a], length};
        if (run == height && !along.is_contiguous()) pass_bytes += from.element_size;
      }
    }

    _like_tiles = _tile_values == int64_t{width} * run ? _like_tiles + 1 : 0;
    _tile_values = int64_t{width} * run;
    tile shape{cut.across, lines, length, begin, {}, {}, cut.cuts, cut.segments};
    shape.ahead = _lookahead(_widest, outputs_in(_widest), {places[_widest], run}, done, count);
    const int widest_size = _work.input[_widest].element_size;
    share_among_passes(shape.ahead, widest_size, pass_bytes);
    if (const int a = _second_widest; a >= 0) {
      shape.other_ahead = _lookahead(a, outputs_in(a), {places[a], run}, done, count);
      shape.other_ahead.step = shape.other_ahead.step * _work.input[a].element_size / widest_size;
    }

    for (int a = 0; a < arrays; ++a) {
      if (operands[a].data != _buffers[a]) continue;
      _gather(a, cut.across, outputs_in(a), {places[a], run}, 0, length, shape.ahead);
    }
    for (int copied = run; copied < height;) {
      if (!cut.across && width == 1) {
        copied += _gather_runs(outputs, done, begin, copied, height, shape.ahead);
        if (copied == height) break;
      }
      spacing later[max_arrays];
      const auto more = static_cast<int>(
          lesser<int64_t>(_sequence.run_at(begin + copied, arrays, later), height - copied));
      for (int a = 0; a < arrays; ++a) {
        _gather(a, cut.across, outputs_in(a), {later[a], more}, copied, length, shape.ahead);
      }
      copied += more;
    }
    _work.reduce(_work, shape, operands, out.from(done));
    if (reading_at >= 0) reading_at += int64_t{lines} * length;
  }
}

}  // namespace lanefold::detail::on_cpu
