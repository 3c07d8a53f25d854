// `lf::sim`: runs GPU kernels on the CPU, over host memory. Link `lanefold::sim`.
#pragma once

#include <lanefold/gpu/sim_backend.hpp>
#include <lanefold/lanefold.hpp>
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
  }

  template <class Kernel>
  static void launch(const sim& executor, int64_t blocks, int threads, const Kernel& kernel) {
    check(executor);
    simulator::run({.body = executor.wave_size == 32 ? _body<32, Kernel> : _body<64, Kernel>,
                    .kernel = &kernel,
                    .unwinds = !noexcept(kernel(thread<sim_port<32>>{})),
                    .blocks = blocks,
                    .threads = threads,
                    .wave_size = executor.wave_size,
                    .seed = executor.seed});
  }

 private:
  template <int Width, class Kernel>
  static void _body(const void* kernel) {
    (*static_cast<const Kernel*>(kernel))(thread<sim_port<Width>>{});
  }
};

template <>
struct backend<sim> : simulated_backend<sim> {};

}  // namespace detail
}  // namespace lanefold
