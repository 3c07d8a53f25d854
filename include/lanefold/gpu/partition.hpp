// The launches that sort a call's keys; see partition_kernels.hpp. Host code only.
#pragma once

#include <lanefold/gpu/launch_plan.hpp>

namespace lanefold::detail {

/// What a sort does, and where in its scratch.
class partition {
 public:
  /// It sorts the inputs themselves if it `moves_values`, which takes one sequence and no
  /// generator. Otherwise it sorts their places. The arguments must outlive it.
  partition(const request& call, const plan& shape, bool moves_values);

  std::size_t scratch_bytes() const { return _bytes; }
  /// Sets the members below.
  void use_scratch(void* scratch);

  int passes;
  int64_t blocks;
  partition_pass pass[32 / partition_tuning::digit_bits] = {};
  key_offsets_kernel::search search{};
  /// What is left to do: segments of `sorted_inputs()`, or buckets with places.
  plan sorted;
  std::span<const layout> sorted_inputs() const { return {_inputs, _call.inputs.size()}; }

 private:
  const request& _call;
  const plan& _shape;
  bool _moves_values;
  std::size_t _bytes = 0;
  layout _inputs[max_arrays] = {};
};

template <class Queue>
void launch_partition(Queue& queue, partition& sort) {
  sort.use_scratch(queue.reserve_for_keys(sort.scratch_bytes()));
  for (const partition_pass& pass : std::span(sort.pass, sort.passes)) {
    queue.launch(sort.blocks, digit_counts_kernel{pass});
    const view<int64_t, 1> starts(pass.starts, (sort.blocks << pass.bits) + 1);
    const starts_task sums{};
    const typed_request scan(starts, typed_prefixes<true>{{0, false, true}}, sums, starts);
    launch_plan<typed_prefixes<true>, max_rank>(queue, scan, make_plan(scan), scan.source, sums,
                                                scan.sink);
    queue.launch(sort.blocks, scatter_kernel{pass});
  }
  queue.launch(sort.search.count / partition_tuning::threads + 1, key_offsets_kernel{sort.search});
}

}  // namespace lanefold::detail
