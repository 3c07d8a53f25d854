// The library's own kernels. They compile under NVRTC.
#pragma once

#include <lanefold/core/states.hpp>
#include <lanefold/gpu/buckets_kernel.hpp>
#include <lanefold/gpu/columns_kernel.hpp>
#include <lanefold/gpu/forest_kernel.hpp>
#include <lanefold/gpu/joins_kernel.hpp>
#include <lanefold/gpu/long_windows_kernel.hpp>
#include <lanefold/gpu/partition_kernels.hpp>
#include <lanefold/gpu/pieces_kernel.hpp>
#include <lanefold/gpu/prefixes_kernel.hpp>
#include <lanefold/gpu/rows_kernel.hpp>
#include <lanefold/gpu/segments_kernel.hpp>
#include <lanefold/gpu/threads_kernel.hpp>
#include <lanefold/gpu/windows_kernel.hpp>
#include <lanefold/ops/device_check.hpp>

namespace lanefold::detail {

#if defined(LF_HAS_GPU)
/// The entry point of a library kernel.
template <class Kernel>
LF_DETAIL_KERNEL(Kernel::tune::threads, Kernel::resident_threads / Kernel::tune::threads)
void reduction_entry(LF_DETAIL_PARAMETER Kernel kernel) {
  static_assert(hardware_port::has_reported_wave_size || sizeof(Kernel) == 0,
                "lanefold: lf::gpu plans for the GPU's own wave size; compile this call without "
                "-mwavefrontsize64");
  if constexpr (requires { kernel.parameter.source; }) {
    static_assert(
        !holds_function_pointer<
            pair<decltype(kernel.parameter.source), decltype(kernel.parameter.task.reducer)>>,
        "lanefold: the host's pointer to a function is of no use on the GPU; wrap the "
        "function in a struct with operator(), or in a device lambda");
    require_device_source(kernel.parameter.source);
    require_device_reducer(kernel.parameter.task.reducer);
  }
  kernel(thread<hardware_port>{});
}

/// The entry point of `lf::launch`. Any block size must fit in the registers.
template <class Kernel>
LF_DETAIL_KERNEL(max_block_size, 1)
void portable_entry(LF_DETAIL_PARAMETER Kernel kernel) {
  kernel(thread<hardware_port>{});
}
#endif

}  // namespace lanefold::detail
