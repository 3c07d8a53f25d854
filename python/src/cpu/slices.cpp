// A program's work on part of a longer sequence. Its states are laid out as a struct of its parts'.
#include <cstring>
#include <optional>

#include <lanefold/core/error.hpp>
#include <lanefold/core/float_mode.hpp>

#include "cpu/context.hpp"

namespace lanefold::detail::python {
namespace {

/// One state, with the alignment and the spare room that a part's loops need.
class aligned_state {
 public:
  aligned_state(const std::byte* from, std::size_t size) { std::memcpy(_room.bytes, from, size); }
  on_cpu::states block() { return {_room.bytes, 1, 0}; }

 private:
  state_room _room;
};

}  // namespace

state_rules cpu_program::rules() const {
  const auto combine = [](const void* erased, std::byte* left, const std::byte* right) {
    const auto& self = *static_cast<const cpu_program*>(erased);
    aligned_state a(left, self._state_size()), b(right, self._state_size());
    for (const step& each : self._steps) {
      each.op->combine(a.block().field(each.offset), b.block().field(each.offset), 1);
    }
    std::memcpy(left, a.block().data, self._state_size());
  };
  const auto shift = [](const void* erased, std::byte* state, int64_t distance) {
    for (const step& each : static_cast<const cpu_program*>(erased)->_steps) {
      each.op->shift(state + each.offset, distance);
    }
  };
  return {_state_size(), (_properties & order_free) != 0, this, combine, shift};
}

std::vector<element> cpu_program::value_types() const {
  std::vector<element> types;
  types.reserve(_steps.size());
  for (const step& each : _steps) types.push_back(each.op->is.value);
  return types;
}

std::vector<std::size_t> cpu_program::state_offsets() const {
  std::vector<std::size_t> offsets(_steps.size() + 1, _state_size());
  for (std::size_t k = 0; k < _steps.size(); ++k) offsets[k] = _steps[k].offset;
  return offsets;
}

packed_states cpu_program::reduce_slice(request& call, int64_t offset, int threads,
                                        signal_watch* watch) const {
  const context now{*this, call, call.input.is_regular(_stored), watch};
  const checked_arrays arrays(call, _stored, now.regular, {});
  const state_rules mine = rules();
  const plan shape = arrays.plan_axes(mine.is_one_state && (_properties & follows_layout) != 0);
  packed_states roots(mine.count(offset, checked_end(offset, shape.length)) * mine.size);
  if (roots.empty()) return roots;
  const standard_float_mode mode;
  on_cpu::job work = _job(now, arrays, threads);
  work.needs.across = false;
  if (mine.is_one_state) {
    aligned_state root(roots.data(), mine.size);
    on_cpu::run_whole(work, shape, root.block());
    std::memcpy(roots.data(), root.block().data, mine.size);
  } else {
    on_cpu::run_forest(work, shape, offset, roots.data());
  }
  return roots;
}

byte_forest cpu_program::adopt(const cpu_program& maker, std::span<const std::byte> states,
                               int64_t offset, int64_t length) const {
  const state_rules mine = rules();
  byte_forest slice{offset, checked_end(offset, length)};
  const std::size_t count = mine.count(slice.begin, slice.end);
  if (maker._steps.size() != _steps.size() || states.size() != count * maker._state_size()) {
    throw error(message("a slice's states are not those of its operators"));
  }
  slice.states.resize(count * mine.size);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < _steps.size(); ++k) {
      maker._steps[k].op->as_masked(&states[i * maker._state_size() + maker._steps[k].offset],
                                    &slice.states[i * mine.size + _steps[k].offset]);
    }
  }
  slice.shift_indices(mine, offset);
  return slice;
}

void cpu_program::finish(const byte_forest& all, request& call) const {
  const packed_states root = all.root(rules());
  const standard_float_mode mode;
  _cast_inits(call);
  const context now{*this, call, true, nullptr};
  std::optional<aligned_state> state;
  if (!root.empty()) state.emplace(root.data(), root.size());
  for (std::size_t k = 0; k < _steps.size(); ++k) {
    _write(k, state ? state->block() : on_cpu::states{}, 1, {}, now);
  }
}

}  // namespace lanefold::detail::python
