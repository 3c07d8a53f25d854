// What the host must know of a kernel that it did not compile.
#pragma once

#include <lanefold/gpu/tuning.hpp>

namespace lanefold::detail::python {

struct program_facts {
  kernel_facts for_axes;
  kernel_facts for_segments;
  kernel_facts for_prefixes;
  kernel_facts for_windows;
  kernel_facts for_buckets;
  kernel_facts for_placed_buckets;
  kernel_facts for_joins;
  /// The size of the task, which lies between the source and the sink; and of that of `joins`.
  int task_bytes;
  int join_task_bytes;
  int parts;
  /// Those of the reducer.
  unsigned properties;
  bool reads_index;
};

}  // namespace lanefold::detail::python
