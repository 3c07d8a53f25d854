// The library's own kernels. They compile under NVRTC.
#pragma once

#include <lanefold/core/task.hpp>
#include <lanefold/gpu/columns_kernel.hpp>
#include <lanefold/gpu/device_check.hpp>
#include <lanefold/gpu/pieces_kernel.hpp>
#include <lanefold/gpu/rows_kernel.hpp>
#include <lanefold/gpu/segments_kernel.hpp>
#include <lanefold/gpu/threads_kernel.hpp>

namespace lanefold::detail {

#if defined(LF_HAS_GPU)
/// The entry point of a library kernel.
template <class Kernel>
LF_DETAIL_KERNEL(Kernel::tune::threads, Kernel::tune::resident_blocks)
void run_reduction(LF_DETAIL_PARAMETER Kernel kernel) {
  require_device_code(kernel.job.source, kernel.job.task.reducer);
  kernel(thread<hardware_port>{});
}

/// The entry point of `lf::launch`. Any block size must fit in the registers.
template <class Kernel>
LF_DETAIL_KERNEL(max_block_size, 1)
void run_portable(LF_DETAIL_PARAMETER Kernel kernel) {
  kernel(thread<hardware_port>{});
}
#endif

}  // namespace lanefold::detail
