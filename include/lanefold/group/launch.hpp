// One portable kernel, on CUDA, HIP or the simulator. Host code only.
#pragma once

#include <lanefold/core/error.hpp>
#include <lanefold/core/view.hpp>
#include <lanefold/group/block.hpp>

namespace lanefold {
namespace detail {

/// An executor that runs kernels specialises this, with a static
/// `launch(executor, blocks, threads, kernel)` that calls `kernel(thread<Port>{})` in every thread.
template <class Executor>
struct launcher;

inline constexpr int64_t max_blocks = 0x7fffffff;

}  // namespace detail

/// Calls `kernel(t)` in each of `blocks` x `threads` threads. On a GPU it does not wait.
template <class Executor, class Kernel>
void launch(const Executor& executor, detail::any_integer blocks, detail::any_integer threads,
            const Kernel& kernel) {
  static_assert(
      requires { sizeof(detail::launcher<Executor>); },
      "lanefold: launch runs on lf::gpu or lf::sim");
  if (threads.value < 1 || threads.value > detail::max_block_size) {
    detail::refuse("threads is ", threads.value, ", and a block has 1 to 1024");
  }
  if (blocks.value < 0 || blocks.value > detail::max_blocks) {
    detail::refuse("blocks is ", blocks.value, ", and a grid has 0 to ", detail::max_blocks);
  }
  if (blocks.value == 0) return;
  detail::launcher<Executor>::launch(executor, blocks.value, static_cast<int>(threads.value),
                                     kernel);
}

}  // namespace lanefold
