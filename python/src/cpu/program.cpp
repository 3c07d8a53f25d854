#include "cpu/program.hpp"

#include <cstring>

#include <lanefold/core/float_mode.hpp>

#include "cpu/context.hpp"
#include "cpu/tile_room.hpp"

namespace lanefold::detail::python {
namespace {

using namespace on_cpu;

void add_cast(std::vector<pass>& passes, element from, element to) {
  if (from != to) passes.push_back(cast_pass(from, to));
}

/// Leaves room in a tile for a pass that writes elements of `size` bytes.
void make_room(demands& needs, int size) {
  needs.tile_values = lesser(needs.tile_values, stage_bytes / size);
  needs.pass_bytes += size;
  needs.streams = false;
}

/// Calls `then` with the values after all the passes.
template <class Then>
void through(std::span<const pass> passes, tile& shape, operand values, const Then& then) {
  if (passes.empty()) return then(values);
  const tile_room room;
  passes.front()(shape, values, room.data());
  through(passes.subspan(1), shape, {room.data(), shape.length}, then);
}

/// Clears the bools of `kept`, which lie line after line, where `where` is false.
void keep_where(const tile& shape, operand where, std::byte* kept) {
  const int length = shape.length;
  for (int l = 0; l < shape.lines; ++l, kept += length) {
    const std::byte* const line = static_cast<const std::byte*>(where.data) + l * where.pitch;
    int i = 0;
    const auto clear = [&](int k) { kept[k] &= static_cast<std::byte>(line[k] != std::byte{0}); };
    // A loop of a fixed length is vectorised at -O2.
    for (; i + 16 <= length; i += 16) {
      LF_DETAIL_INDEPENDENT
      for (int k = 0; k < 16; ++k) clear(i + k);
    }
    for (; i < length; ++i) clear(i);
  }
}

template <class Unit>
void scatter(const void* from, int count, spacing places, void* to) {
  for (int k = 0; k < count; ++k) {
    std::memcpy(static_cast<Unit*>(to) + places[k], static_cast<const Unit*>(from) + k,
                sizeof(Unit));
  }
}

}  // namespace

cpu_program::cpu_program(const reading& how)
    : _stored(how.stored),
      _cast(how.cast),
      _passes{load_pass(how.stored)},
      _mask_hides(how.mask_hides) {
  _needs.tile_values = stage_bytes;
  _needs.across = _needs.compiled = _needs.streams = _needs.sums = true;
  if (how.byte_swapped) _passes.push_back(byte_swap_pass(how.stored));
  if (how.negated || how.conjugated) {
    _passes.push_back(flip_pass(how.stored, how.negated, how.conjugated));
  }
  add_cast(_passes, how.stored, how.cast);
  if (_passes.size() > 1) make_room(_needs, greater(bytes_of(how.stored), bytes_of(how.cast)));
}

void cpu_program::add(std::unique_ptr<part> op, element result, element output) {
  if (_steps.size() == max_parts) refuse("one pass takes at most ", max_parts, " operators");
  const part::traits is = op->is;
  const int offset = divide_up(_needs.state_size, is.state_alignment) * is.state_alignment;
  step next{std::move(op), static_cast<std::size_t>(offset), {}, {}, result};
  add_cast(next.before, _cast, is.value);
  add_cast(next.after, is.result, result);
  add_cast(next.after, result, output);

  _needs.tile_values = lesser(_needs.tile_values, is.needs.tile_values);
  _needs.state_size = offset + is.needs.state_size;
  _needs.alignment = greater(_needs.alignment, is.needs.alignment);
  _needs.pass_bytes += is.needs.pass_bytes;
  _needs.across &= is.needs.across;
  _needs.compiled &= is.needs.compiled;
  _needs.sums &= is.needs.sums;
  _needs.streams &= is.needs.streams && _steps.empty();
  if (!next.before.empty()) make_room(_needs, greater(bytes_of(_cast), bytes_of(is.value)));
  _state_alignment = greater(_state_alignment, is.state_alignment);
  _properties &= is.properties;
  _steps.push_back(std::move(next));
  _outputs.push_back(output);
}

void cpu_program::_cast_inits(request& call) const {
  for (std::size_t k = 0; k < _steps.size(); ++k) {
    if (settings& given = call.given[k]; given.has_init) {
      cast_value(_steps[k].result, given.init.items, _steps[k].op->is.result, given.init.items);
    }
  }
}

void cpu_program::run(request& call, int threads, signal_watch* watch) const {
  const standard_float_mode mode;
  _cast_inits(call);
  const bool follows = (_properties & follows_layout) != 0;
  if (call.has_where && call.by_strides && follows) call.sort_reduced_axes();
  const context now{*this, call, call.input.is_regular(_stored), watch};
  checked_arrays arrays(call, _stored, now.regular, _outputs);
  if (call.segmented) {
    int64_t strides[max_arrays];
    const segments all = arrays.plan_segments(strides);
    return run_segments(_job(now, arrays, threads), all, strides);
  }
  const plan shape = arrays.plan_axes(follows && !call.has_where);
  job work = _job(now, arrays, threads);
  if (shape.kind == plan_case::whole && shape.length > 0) {
    work.needs.across = false;  // So a block holds one state, laid out as a struct.
    state_room root;
    const states one{root.bytes, 1, 0};
    const spacing origins[max_parts] = {};
    run_whole(work, shape, one);
    work.write(work, one, 1, origins);
  } else if (shape.outputs > 0) {
    run_axes(work, shape);
  }
}

job cpu_program::_job(const context& call, const checked_arrays& arrays, int threads) const {
  job work;
  work.needs = _needs;
  work.threads = threads;
  work.inputs = 0;
  work.outputs = static_cast<int>(_steps.size());
  for (const layout& array : arrays.inputs()) {
    work.input[work.inputs++] = {static_cast<const std::byte*>(array.data), 0,
                                 array.rank > 0 ? array.strides[0] : 1,
                                 static_cast<int>(array.element_size), false};
  }
  if (!call.regular) {
    input_array& addresses = work.input[work.inputs - 1];
    addresses = {nullptr, reinterpret_cast<int64_t>(call.call.input.data), addresses.step,
                 sizeof(int64_t), true};
    make_room(work.needs, max_element_bytes);
  }
  work.needs.state_size = static_cast<int>(_state_size());
  work.task = &call;
  work.reduce = [](const job& self, tile& shape, const operand* operands, states out) {
    const auto& now = *static_cast<const context*>(self.task);
    if (now.watch != nullptr) now.watch->before_tile(shape.lines * shape.length);
    now.program._reduce(shape, operands, out, now);
  };
  work.combine = [](const job& self, states left, states right, int count) {
    for (const step& each : static_cast<const context*>(self.task)->program._steps) {
      each.op->combine(left.field(each.offset), right.field(each.offset), count);
    }
  };
  work.write = [](const job& self, states roots, int count, const spacing* places) {
    const auto& now = *static_cast<const context*>(self.task);
    for (int k = 0; k < self.outputs; ++k) now.program._write(k, roots, count, places[k], now);
  };
  return work;
}

void cpu_program::_reduce(tile& shape, const operand* arrays, states out,
                          const context& call) const {
  const bool masked = call.call.masked;
  const auto reduce_kept = [&](operand mask) {
    const auto passes = std::span(_passes).subspan(call.regular ? 1 : 0);
    through(passes, shape, arrays[call.call.masks()], [&](operand prepared) {
      for (const step& each : _steps) {
        through(each.before, shape, prepared, [&](operand values) {
          const operand both[] = {mask, values};
          each.op->reduce(shape, masked ? both : &values, out.field(each.offset));
        });
      }
    });
  };
  if (!_mask_hides) return reduce_kept(arrays[0]);
  const tile_room kept;
  not_pass()(shape, arrays[0], kept.data());
  if (call.call.has_where) keep_where(shape, arrays[1], kept.data());
  reduce_kept({kept.data(), shape.length});
}

void cpu_program::_write(std::size_t k, states roots, int count, spacing places,
                         const context& call) const {
  const step& each = _steps[k];
  const settings& given = call.call.given[k];
  void* const output = call.call.outputs[k].data;
  const auto from = [&](int done) {
    return roots.data != nullptr ? roots.field(each.offset).from(done) : roots;
  };
  if (each.after.empty() && (count == 1 || (places.list == nullptr && places.stride == 1))) {
    return each.op->finish(given, from(0), count,
                           static_cast<std::byte*>(output) + places[0] * bytes_of(_outputs[k]));
  }
  constexpr int batch = 256;
  buffer<std::byte, batch * max_element_bytes> rooms[2];
  for (int done = 0; done < count; done += batch) {
    const int size = lesser(batch, count - done);
    int at = 0;
    each.op->finish(given, from(done), size, rooms[at].data());
    for (const pass loop : each.after) {
      apply_pass(loop, rooms[at].data(), size, rooms[1 - at].data());
      at = 1 - at;
    }
    with_type(_outputs[k], [&]<class T>(type_tag<T>) {
      scatter<array<std::byte, sizeof(T)>>(rooms[at].data(), size, places.from(done), output);
    });
  }
}

}  // namespace lanefold::detail::python
