// `lf::sim`: runs GPU kernels on the CPU, over host memory. Link `lanefold::sim`.
#pragma once

#include <lanefold/lanefold.hpp>

#include <lanefold/gpu/sim_backend.hpp>
#include <lanefold/port/sim.hpp>

namespace lanefold {

/// Runs one thread at a time, and throws `lf::error` where hardware would hang or give garbage.
/// Calls return when their kernels have finished.
struct sim {
  /// 32 or 64.
  int wave_size = 32;
  /// Chooses the order of blocks and threads. The same seed gives the same order.
  std::uint64_t seed = 0;
  /// The multiprocessors that whole-array calls plan their grids for.
  int processors = 4;
  /// The most shared memory of a kernel. 0 is what hardware of this wave size allows: NVIDIA's
  /// 48 KiB, or AMD's 64 KiB.
  int shared_bytes = 0;
};

namespace detail {

template <>
struct launcher<sim> {
  static void check(const sim& executor) {
    if (executor.wave_size != 32 && executor.wave_size != 64) {
      refuse("wave_size is ", executor.wave_size, ", and a wave has 32 or 64 lanes");
    }
    if (executor.processors < 1) {
      refuse("processors is ", executor.processors, ", and a GPU has at least 1");
    }
    if (executor.shared_bytes < 0)
      refuse("shared_bytes is ", executor.shared_bytes, ", and cannot be negative");
  }

  template <class Kernel>
  static void launch(const sim& executor, int64_t blocks, int threads, const Kernel& kernel) {
    executor.wave_size == 32 ? launch_at<32>(executor, blocks, threads, kernel)
                             : launch_at<64>(executor, blocks, threads, kernel);
  }

  /// `Width` is the executor's wave size.
  template <int Width, class Kernel>
  static void launch_at(const sim& executor, int64_t blocks, int threads, const Kernel& kernel) {
    check(executor);
    if (sizeof(Kernel) > _parameter_bytes) {
      throw error(message("the kernel takes ", sizeof(Kernel), " bytes, and a GPU passes at most ",
                          _parameter_bytes));
    }
    const int usual_shared_bytes = Width == 32 ? 48 << 10 : 64 << 10;
    simulator::execute(
        {.body = _body<Width, Kernel>,
         .kernel = &kernel,
         .unwinds = !noexcept(kernel(thread<sim_port<Width>>{})),
         .blocks = blocks,
         .threads = threads,
         .wave_size = executor.wave_size,
         .seed = executor.seed,
         .shared_bytes = executor.shared_bytes != 0 ? executor.shared_bytes : usual_shared_bytes});
  }

 private:
  static constexpr std::size_t _parameter_bytes = 32'764;

  template <int Width, class Kernel>
  static void _body(const void* kernel) {
    (*static_cast<const Kernel*>(kernel))(thread<sim_port<Width>>{});
  }
};

template <>
struct backend<sim> : simulated_backend<sim> {};

}  // namespace detail
}  // namespace lanefold
