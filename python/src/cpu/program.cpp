#include "cpu/program.hpp"

#include <algorithm>
#include <cstring>

#include <lanefold/core/float_mode.hpp>

#include "cpu/signal_watch.hpp"
#include "cpu/tile_rooms.hpp"

namespace lanefold::detail::python {
namespace {

using namespace on_cpu;

/// Below this many values a call is over sooner than another thread could take the GIL.
constexpr int64_t least_unlocked = 2048;

void add_cast(std::vector<pass>& passes, element from, element to) {
  if (from != to) passes.push_back(cast_pass(from, to));
}

/// Leaves room in a tile for a pass that writes elements of `size` bytes.
void make_room(demands& needs, int size) {
  needs.tile_values = lesser(needs.tile_values, stage_bytes / size);
  needs.pass_bytes += size;
  needs.long_lines = false;
}

/// The values after all the passes.
operand through(std::span<const pass> passes, tile& shape, operand values, tile_rooms& rooms) {
  for (const pass each : passes) {
    std::byte* const room = rooms.next();
    each(shape, values, room);
    values = {room, shape.length};
  }
  return values;
}

/// Clears the bools of `kept`, which lie line after line, where `mask` is `Hides`.
template <bool Hides>
void apply_mask(const tile& shape, operand mask, std::byte* kept) {
  const int length = shape.length;
  for (int l = 0; l < shape.lines; ++l, kept += length) {
    const std::byte* const line = static_cast<const std::byte*>(mask.data) + l * mask.pitch;
    int i = 0;
    const auto clear = [&](int k) {
      kept[k] &= static_cast<std::byte>((line[k] != std::byte{0}) != Hides);
    };
    // A loop of a fixed length is vectorised at -O2.
    for (; i + 16 <= length; i += 16) {
      LF_DETAIL_INDEPENDENT
      for (int k = 0; k < 16; ++k) clear(i + k);
    }
    for (; i < length; ++i) clear(i);
  }
}

/// `places` count units of `unit` bytes.
template <std::size_t Size>
void scatter(const std::byte* from, int count, spacing places, int64_t unit, std::byte* to) {
  if (places.list != nullptr) {
    for (int k = 0; k < count; ++k) std::memcpy(to + places[k] * unit, from + k * Size, Size);
    return;
  }
  std::byte* const first = to + places.origin * unit;
  const int64_t step = places.stride * unit;
#pragma GCC unroll 8
  for (int64_t k = 0; k < count; ++k) std::memcpy(first + k * step, from + k * Size, Size);
}

}  // namespace

void cpu_program::add_input(element stored, bool byte_swapped, bool negated, bool conjugated,
                            element cast) {
  std::vector<pass>& passes = _inputs.emplace_back(1, load_pass(stored));
  if (byte_swapped) passes.push_back(byte_swap_pass(stored));
  if (negated || conjugated) passes.push_back(flip_pass(stored, negated, conjugated));
  add_cast(passes, stored, cast);
  if (passes.size() > 1) _widest_pass = std::max({_widest_pass, bytes_of(stored), bytes_of(cast)});
  _casts.push_back(cast);
}

void cpu_program::map_inputs(map_loop::code loop, element mapped, element cast) {
  _map = {loop, bytes_of(mapped)};
  add_cast(_after_map, mapped, cast);
  _widest_pass = std::max({_widest_pass, bytes_of(mapped), bytes_of(cast)});
  // A tile of the widest input must fit the cache too, however narrow the results are.
  for (const element each : _casts) _widest_pass = greater(_widest_pass, bytes_of(each));
}

void cpu_program::add(std::unique_ptr<part> op, element cast, element result, element output) {
  if (_parts == max_parts) refuse("one pass takes at most ", max_parts, " operators");
  _add_step(std::move(op), cast, result, output);
  ++_parts;
}

void cpu_program::add_counter(std::size_t k, bool skip_nan, bool weighted, element cast) {
  const bool counts_itself = _steps.at(k).op->is.count_offset >= 0;
  _steps[k].counter = counts_itself ? k : _steps.size();
  if (counts_itself) return;
  // Unless it looks for NaNs it reads no value, so the narrowest type will do for any array.
  if (!skip_nan) cast = element::boolean;
  const part_choice choice{row::count, skip_nan, skip_nan && weighted, is_masked()};
  _add_step(builtin_part(choice, cast), cast, element::int64, element::int64);
}

void cpu_program::_add_step(std::unique_ptr<part> op, element cast, element result,
                            element output) {
  const part::traits is = op->is;
  step& next = _steps.emplace_back(step{std::move(op), 0, {}, {}, result, output, false});
  add_cast(next.before[0], cast, is.value);
  if (is.second) add_cast(next.before[1], _casts.back(), *is.second);
  add_cast(next.after, is.result, result);
  add_cast(next.after, result, output);
  if (!next.before[0].empty())
    _widest_pass = std::max({_widest_pass, bytes_of(cast), bytes_of(is.value)});
  _properties &= is.properties;
  _plan_tiles();
}

void cpu_program::_plan_tiles() {
  int size = 0, alignment = 1;
  _summary = {};
  for (step& each : _steps) {
    const part::traits& is = each.op->is;
    size = divide_up(size, is.state_alignment) * is.state_alignment;
    each.offset = static_cast<std::size_t>(size);
    each.is_summarised = each.before[0].empty() && _summary.take(is.summary, size);
    if (each.is_summarised) _summary_type = is.value;
    size += is.needs.state_size;
    alignment = greater(alignment, is.state_alignment);
  }
  if (!_summary.pays()) _summary = {};

  _needs = {stage_bytes, divide_up(size, alignment) * alignment, 1, 0, true, true, true, true,
            true};
  int passes = 0;
  for (step& each : _steps) {
    const part::traits& is = each.op->is;
    each.is_summarised &= _summary.pays();
    _needs.tile_values = lesser(_needs.tile_values, is.needs.tile_values);
    _needs.alignment = greater(_needs.alignment, is.needs.alignment);
    _needs.across &= is.needs.across;
    _needs.compiled &= is.needs.compiled;
    _needs.sums &= is.needs.sums;
    _needs.segments &= is.needs.segments;
    _needs.kernel_arrays = greater(_needs.kernel_arrays, is.needs.kernel_arrays);
    if (each.is_summarised && is.summary.spread < 0) continue;  // It rides on the moments' pass.
    _needs.pass_bytes += is.needs.pass_bytes;
    _needs.long_lines &= is.needs.long_lines && ++passes == 1;
  }
  if (_steps.size() == 1 && !_map) _needs.is_decided = _steps[0].op->is.needs.is_decided;
  if (_widest_pass != 0) make_room(_needs, _widest_pass);
}

cpu_program::context::context(const cpu_program& code, const program_request& request)
    : self(code), call(request) {
  for (int k = 0; k < self._parts; ++k) {
    given[k] = call.given[k];
    if (!given[k].has_init) continue;
    const standard_float_mode mode;
    const step& each = self._steps[k];
    cast_value(each.result, given[k].init.items, each.op->is.result, given[k].init.items);
  }
}

void cpu_program::execute(program_request& call) const {
  context now(*this, call);
  call.op = {_properties, true, &now};
  const plan shape = make_plan(call);
  job work;
  work.needs = _needs;
  work.threads = thread_limit;
  if (std::ranges::count(call.inputs, 0U, &layout::element_size) != 0) {
    make_room(work.needs, max_element_bytes);
  }
  if (shape.kind == plan_case::prefixes || shape.kind == plan_case::windows) {
    work.needs.tile_values = lesser(work.needs.tile_values, sheet_values(work.needs.state_size));
    work.needs.pass_bytes *= 4;
    work.sheets = _sheet_steps();
  }
  work.reduce = [](const job& self, tile& tile_shape, const operand* arrays, states out) {
    const auto& in = *static_cast<const context*>(self.task);
    if (in.watch != nullptr) in.watch->before_tile(tile_shape.lines * tile_shape.length);
    in.self._reduce(tile_shape, arrays + (self.wants_places ? 1 : 0), out, in.call);
    if (self.wants_places) in.self._place_indices(tile_shape, *arrays, out);
  };
  work.wants_places = call.is_keyed() && std::ranges::any_of(_steps, [](const step& each) {
                        return each.op->is.has_position;
                      });
  work.combine = [](const job& self, states left, states right, int count) {
    static_cast<const context*>(self.task)->self._combine(left, right, count);
  };
  work.has_one_plane = _steps.size() == 1 && _steps[0].op->is.has_one_plane;
  work.unpack = [](const job& self, const std::byte* from, int count, states out) {
    static_cast<const context*>(self.task)->self._unpack(from, count, out);
  };
  work.write = [](const job& self, states roots, int count, const spacing* places) {
    const auto& in = *static_cast<const context*>(self.task);
    if (const cpu_program* const keeper = in.call.keeper) {
      const returned_states* const returned = in.call.returned;
      auto* const to = returned != nullptr
                           ? returned->next(keeper->_needs.state_size)
                           : static_cast<std::byte*>(const_cast<void*>(in.call.outputs[0].data));
      return in.self._pack(roots, count, in.call.origin, *keeper, to,
                           returned != nullptr ? spacing{} : *places);
    }
    for (int k = 0; k < self.outputs; ++k) {
      in.self._write(k, roots, count, in.call.outputs[k], places[k], in);
    }
  };

  const bool segmented = shape.kind == plan_case::segments || shape.kind == plan_case::buckets;
  const int64_t values = (shape.kind == plan_case::segments ? 1 : shape.outputs) * shape.length;
  if (!segmented && values < least_unlocked) return on_cpu::execute(work, call, shape);
  signal_watch watch;
  now.watch = &watch;
  watch.execute(values, [&] { on_cpu::execute(work, call, shape); });
}

void cpu_program::_reduce(tile& shape, const operand* arrays, states out,
                          const program_request& call) const {
  tile_rooms rooms;
  // A part takes one mask, if there is any, and then the values.
  const std::size_t masks = call.inputs.size() - _inputs.size();
  operand prepared[1 + max_inputs] = {arrays[0]};
  if (_hiding_masks > 0) {
    std::byte* const kept = rooms.next();
    not_pass()(shape, arrays[0], kept);
    for (int k = 1; k < _hiding_masks; ++k) apply_mask<true>(shape, arrays[k], kept);
    if (_has_where) apply_mask<false>(shape, arrays[_hiding_masks], kept);
    prepared[0] = {kept, shape.length};
  }
  for (std::size_t k = 0; k < _inputs.size(); ++k) {
    const bool loads = call.inputs[masks + k].element_size == 0;
    prepared[1 + k] =
        through(std::span(_inputs[k]).subspan(loads ? 0 : 1), shape, arrays[masks + k], rooms);
  }

  // The parts read the last input, or the last two.
  operand* last = prepared + _inputs.size();
  if (_map) {
    std::byte* const mapped = rooms.next();
    (*_map)(shape, _casts, prepared + 1, masks != 0 ? prepared : nullptr, mapped);
    *last = through(_after_map, shape, {mapped, shape.length}, rooms);
  }

  if (_summary.pays()) call_summary(_summary, {_summary_type, shape, *last, out});
  for (const step& each : _steps) {
    tile_rooms own;
    const int count = each.op->is.second ? 2 : 1;
    operand taken[3] = {prepared[0]};
    for (int k = 0; k < count; ++k) {
      taken[1 + k] = through(each.before[k], shape, last[k + 1 - count], own);
    }
    const auto reduce = each.is_summarised ? &part::reduce_rest : &part::reduce;
    ((*each.op).*reduce)(shape, taken + (masks == 0 ? 1 : 0), out.field(each.offset));
  }
}

void cpu_program::_place_indices(const tile& shape, operand places, states out) const {
  const stored<int64_t> all(places);
  for (const step& each : _steps) {
    if (!each.op->is.has_position) continue;
    int64_t* const indices = planes<indexed<int64_t>>(out.field(each.offset)).index;
    for (int k = 0; k < shape.outputs(); ++k) {
      int64_t& index = indices[k];
      if (shape.values(k) == 0 || index < 0) continue;
      if (shape.cuts != nullptr) {
        index = all[shape.cuts[k] + index];
      } else {
        const auto i = static_cast<int>(index - shape.first);
        index = shape.across ? all.line(i)[k] : all.line(k)[i];
      }
    }
  }
}

void cpu_program::_combine(states left, states right, int count) const {
  for (const step& each : _steps) {
    each.op->combine(left.field(each.offset), right.field(each.offset), count);
  }
}

void cpu_program::_fill(std::size_t k, states roots, int count, const settings& given,
                        std::byte* results) const {
  const int64_t least = given.min_count;
  if (least == 0) return;
  const step& counter = _steps[_steps[k].counter];
  const int64_t* const counts =
      roots.data != nullptr
          ? roots.field(counter.offset + counter.op->is.count_offset).as<int64_t>()
          : nullptr;
  int64_t shortfalls = counts == nullptr ? -1 : 0;
  vectorised([&, size = counts == nullptr ? 0 : count] {
    int64_t signs = 0;
    for (int i = 0; i < size; ++i) signs |= counts[i] - least;
    shortfalls |= signs;
  });
  if (shortfalls >= 0) return;
  with_type(_steps[k].output, [&]<class T>(type_tag<T>) {
    for (int i = 0; i < count; ++i) {
      if (counts == nullptr || counts[i] < least)
        std::memcpy(results + i * sizeof(T), given.fill.items, sizeof(T));
    }
  });
}

void cpu_program::_write(std::size_t k, states roots, int count, const layout& output,
                         spacing places, const context& now) const {
  const step& each = _steps[k];
  auto* const data = static_cast<std::byte*>(const_cast<void*>(output.data));
  const auto unit = static_cast<int64_t>(output.element_size);
  const bool is_swapped = (now.call.swapped_outputs >> k & 1) != 0;
  const auto finish = [&](int done, int size, std::byte* to) {
    const states mine = roots.data != nullptr ? roots.field(each.offset).from(done) : roots;
    each.op->finish(now.given[k], mine, size, to);
    if (now.call.requires_defined) each.op->require_defined(mine, size, to);
  };
  if (each.after.empty() && !is_swapped && !now.call.is_rehearsal &&
      unit == bytes_of(each.output) &&
      (count == 1 || (places.list == nullptr && places.stride == 1))) {
    finish(0, count, data + places[0] * unit);
    return _fill(k, roots, count, now.given[k], data + places[0] * unit);
  }
  constexpr int batch = 256;
  buffer<std::byte, batch * max_element_bytes> rooms[2];
  for (int done = 0; done < count; done += batch) {
    const int size = lesser(batch, count - done);
    int at = 0;
    finish(done, size, rooms[at].data());
    if (now.call.is_rehearsal) continue;
    const auto apply = [&](pass loop) {
      apply_pass(loop, rooms[at].data(), size, rooms[1 - at].data());
      at = 1 - at;
    };
    std::ranges::for_each(each.after, apply);
    _fill(k, roots.from(done), size, now.given[k], rooms[at].data());
    if (is_swapped) apply(byte_swap_pass(each.output));
    with_type(each.output, [&]<class T>(type_tag<T>) {
      scatter<sizeof(T)>(rooms[at].data(), size, places.from(done), unit, data);
    });
  }
}

}  // namespace lanefold::detail::python
