// Plans the passes of a sort, and lays out their scratch. Passes write to two copies in turn.
#include <algorithm>
#include <new>

#include <lanefold/gpu/partition.hpp>

namespace lanefold::detail {
namespace {

static_assert(max_carried_arrays >= max_arrays);

constexpr std::size_t scratch_alignment = 256;

/// Hands out parts of a block of memory. It counts addresses as numbers, since it first measures.
class parts_of {
 public:
  explicit parts_of(void* block) : _start(reinterpret_cast<std::uintptr_t>(block)) {}

  void* take(int64_t elements, std::size_t element_size) {
    const std::uintptr_t address = _start + _taken;
    _taken += divide_up(elements * element_size, scratch_alignment) * scratch_alignment;
    return reinterpret_cast<void*>(address);
  }
  std::size_t taken() const { return _taken; }

 private:
  std::uintptr_t _start;
  std::size_t _taken = 0;
};

/// The least bits of a key that is negative or past the end.
uint32_t limit_of(const key_list& all) {
  const int bits = 8 * all.keys.element_size - (all.keys.is_signed ? 1 : 0);
  return static_cast<uint32_t>(lesser(all.count, int64_t{1} << lesser(bits, 32)));
}

carried_array carried_from(const layout& input, int64_t stride) {
  const std::size_t unit = lesser<std::size_t>(input.element_alignment, 8);
  return {static_cast<const unsigned char*>(input.data),
          stride * static_cast<int64_t>(input.element_size), nullptr,
          static_cast<int>(input.element_size / unit), static_cast<int>(unit)};
}

}  // namespace

partition::partition(const request& call, const plan& shape, bool moves_values)
    : passes(greater(divide_up(ceil_log2(shape.buckets), partition_tuning::digit_bits), 1)),
      _call(call),
      _shape(shape),
      _moves_values(moves_values) {
  if (shape.length > max_keyed_values) throw std::bad_alloc();
  blocks = greater<int64_t>(divide_up(shape.length, partition_tuning::tile), 1);
  use_scratch(nullptr);
}

void partition::use_scratch(void* scratch) {
  const key_list all = _shape.as_keys();
  const int entry_size = index_entry_size(all.size);
  const bool makes_index = _shape.kind == plan_case::index;
  parts_of memory(scratch);
  sorted = _shape;
  sorted.has_keys = false;
  if (!makes_index) sorted.offsets = {memory.take(all.count + 1, entry_size), 1, entry_size, true};

  partition_pass next{};
  next.keys = all.keys;
  next.limit = limit_of(all);
  next.size = all.size;
  next.arrays = _moves_values ? static_cast<int>(_call.inputs.size()) : 1;
  // The last pass writes copy 0.
  void* copies[max_arrays][2] = {};
  for (int a = 0; a < next.arrays; ++a) {
    next.carried[a] = _moves_values ? carried_from(_call.inputs[a], _shape.reduced[0].stride[a])
                                    : carried_array{nullptr, 0, nullptr, 1, entry_size};
    const int size = next.carried[a].units * next.carried[a].unit_bytes;
    copies[a][0] =
        makes_index ? const_cast<void*>(_shape.places.data) : memory.take(all.size, size);
    if (passes > 1) copies[a][1] = memory.take(all.size, size);
  }
  void* key_copies[2] = {};
  for (void*& each : key_copies) each = passes > 1 ? memory.take(all.size + 1, 4) : nullptr;

  const int key_bits = ceil_log2(all.count);
  for (int k = 0; k < passes; ++k) {
    const int copy = (passes - 1 - k) % 2;
    next.bits = divide_up(key_bits - next.shift, passes - k);
    const int64_t counts = blocks << next.bits;
    next.starts = static_cast<int64_t*>(memory.take(counts + 1, sizeof(int64_t)));
    next.sorted_keys = static_cast<uint32_t*>(key_copies[copy]);
    for (int a = 0; a < next.arrays; ++a) next.carried[a].to = copies[a][copy];
    pass[k] = next;

    next.keys = {next.sorted_keys, 1, sizeof(uint32_t), false};
    next.limit = static_cast<uint32_t>(all.count);
    next.kept = scratch != nullptr ? next.starts + counts : nullptr;
    next.shift += next.bits;
    for (carried_array& each : std::span(next.carried, next.arrays)) {
      each.from = static_cast<const unsigned char*>(each.to);
      each.step = int64_t{each.units} * each.unit_bytes;
    }
  }
  search = {next.sorted_keys, next.starts, 1 << next.bits, blocks, sorted.offsets, all.count};
  _bytes = memory.taken();

  std::ranges::copy(_call.inputs, _inputs);
  if (!_moves_values) {
    sorted.places = {copies[0][0], 1, entry_size, true};
    return;
  }
  for (int a = 0; a < next.arrays; ++a) {
    _inputs[a].data = copies[a][0];
    sorted.reduced[0].stride[a] = 1;
  }
  turn_into_segments(sorted, next.arrays);
}

}  // namespace lanefold::detail
