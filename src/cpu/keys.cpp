// Keys that come unsorted. One sequence is itself put in the order of its keys, and is then
// segments. Several sequences are read through the places that the sort gives.
#include <algorithm>
#include <vector>

#include "cpu/cases.hpp"
#include "cpu/partition.hpp"
#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// Puts a generator of places before a job's inputs.
void add_places(job& work, plan& shape) {
  std::shift_right(work.input, work.input + ++work.inputs, 1);
  work.input[0] = {nullptr, 0, 1, sizeof(int64_t), true};
  const auto add_stride = [](axis& along, int64_t stride) {
    std::shift_right(along.stride, along.stride + max_arrays, 1);
    along.stride[0] = stride;
  };
  for (axis& each : std::span(shape.kept, shape.kept_rank)) add_stride(each, 0);
  add_stride(shape.reduced[0], 1);
}

class sorted_arrays {
 public:
  explicit sorted_arrays(const demands& needs) : _alignment(needs.alignment) {}

  std::byte* add(int64_t elements, int64_t element_size) {
    if (elements > max_keyed_values) throw std::bad_alloc();
    auto room = static_cast<std::size_t>(elements * element_size) + _alignment;
    void* start = _all.emplace_back(allocate_large(room)).get();
    return static_cast<std::byte*>(std::align(_alignment, room - _alignment, start, room));
  }
  integer_array add_index(int64_t entries, int64_t keys) {
    const int size = index_entry_size(keys);
    return {add(entries, size), 1, size, true};
  }

 private:
  std::size_t _alignment;
  std::vector<std::shared_ptr<void>> _all;
};

}  // namespace

void execute_keys(job& work, const plan& unsorted) {
  plan shape = unsorted;
  if (work.wants_places) add_places(work, shape);
  if (!shape.has_keys) return execute_buckets(work, shape);

  sorted_arrays memory(work.needs);
  shape.offsets = memory.add_index(shape.buckets + 1, shape.length);
  if (shape.outputs > 1) {
    shape.places = memory.add_index(shape.length, shape.length);
    sort_keys(shape, work.threads);
    return execute_buckets(work, shape);
  }
  std::vector<carried_array> carried;
  for (int a = 0; a < work.inputs; ++a) {
    input_array& array = work.input[a];
    if (array.step == 0) continue;  // A broadcast value is in every order.
    carried.push_back({array, memory.add(shape.length, array.element_size)});
    array = {carried.back().to, 0, 1, array.element_size, false};
    shape.reduced[0].stride[a] = 1;
  }
  partition(shape.as_keys(), carried, const_cast<void*>(shape.offsets.data), work.threads);
  turn_into_segments(shape, work.inputs);
  reduce_segments(work, shape.as_segments(), shape.reduced[0], shape.kept[0].stride + work.inputs);
}

}  // namespace lanefold::detail::on_cpu
