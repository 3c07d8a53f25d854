// A program's states of a slice. They are laid out as a struct of its parts' states.
#include <algorithm>
#include <cstring>

#include <lanefold/core/float_mode.hpp>

#include "cpu/program.hpp"

namespace lanefold::detail::python {
namespace {

/// One state, with the alignment and the spare room that a part's loops need.
class aligned_state {
 public:
  aligned_state(const std::byte* from, std::size_t size) { std::copy_n(from, size, _room.bytes); }
  on_cpu::states block() { return {_room.bytes, 1, 0}; }

 private:
  on_cpu::buffer<std::byte, max_parts * max_state_bytes> _room;
};

}  // namespace

state_rules cpu_program::rules() const {
  const auto combine = [](const void* erased, std::byte* left, const std::byte* right) {
    const auto& self = *static_cast<const cpu_program*>(erased);
    const auto size = static_cast<std::size_t>(self._needs.state_size);
    aligned_state a(left, size), b(right, size);
    self._combine(a.block(), b.block(), 1);
    std::memcpy(left, a.block().data, size);
  };
  const auto shift = [](const void* erased, std::byte* state, int64_t distance) {
    const auto& self = *static_cast<const cpu_program*>(erased);
    self._pack(aligned_state(state, self._needs.state_size).block(), 1, distance, self, state, {});
  };
  const bool is_one_state = (_properties & order_free) != 0;
  const bool has_position =
      std::ranges::any_of(_steps, [](const step& each) { return each.op->is.has_position; });
  return {
      {static_cast<std::size_t>(_needs.state_size), is_one_state, is_one_state && !has_position},
      this,
      combine,
      shift};
}

std::vector<element> cpu_program::value_types() const {
  std::vector<element> types;
  types.reserve(_steps.size());
  for (const step& each : _steps) types.push_back(each.op->is.value);
  return types;
}

std::vector<std::size_t> cpu_program::state_offsets() const {
  std::vector<std::size_t> offsets(_steps.size() + 1, _needs.state_size);
  for (std::size_t k = 0; k < _steps.size(); ++k) offsets[k] = _steps[k].offset;
  return offsets;
}

void cpu_program::_pack(on_cpu::states from, int count, int64_t distance, const cpu_program& keeper,
                        std::byte* to, on_cpu::spacing places) const {
  const int64_t size = keeper._needs.state_size;
  const int run = places.list == nullptr ? count : 1;
  for (int done = 0; done < count; done += run) {
    for (std::size_t k = 0; k < _steps.size(); ++k) {
      const step& each = _steps[k];
      each.op->pack(from.data != nullptr ? from.field(each.offset).from(done) : from, run, distance,
                    to + places[done] * size + keeper._steps.at(k).offset, places.stride * size);
    }
  }
}

void cpu_program::_unpack(const std::byte* from, int count, on_cpu::states to) const {
  for (const step& each : _steps) {
    each.op->unpack(from + each.offset, _needs.state_size, count, to.field(each.offset));
  }
}

std::vector<packed_states> cpu_program::finish(const byte_forest& all,
                                               const program_request& call) const {
  const packed_states root = all.root(rules());
  aligned_state state(root.data(), root.size());
  const context now(*this, call);
  const standard_float_mode mode;
  std::vector<packed_states> results;
  for (std::size_t k = 0; k < _steps.size(); ++k) {
    packed_states& bytes = results.emplace_back(bytes_of(_steps[k].output));
    const layout output{"out", bytes.data(), bytes.size(), 1, 0, nullptr, nullptr};
    _write(k, root.empty() ? on_cpu::states{} : state.block(), 1, output, {}, now);
  }
  return results;
}

}  // namespace lanefold::detail::python
