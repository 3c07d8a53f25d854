// Two variants of `lf::sim` for tests.
#pragma once

#include <lanefold/sim.hpp>

namespace test {

/// It has one wave size, so it compiles half as many kernels. The sanitizers' build has the other.
struct one_width_sim : lanefold::sim {
#if defined(__SANITIZE_ADDRESS__)
  static constexpr int width = 32;
#else
  static constexpr int width = 64;
#endif
  one_width_sim() : sim{.wave_size = width} {}
};

/// As on a GPU, bad offsets reach its kernel.
struct unchecked_sim : lanefold::sim {};

}  // namespace test

namespace lanefold::detail {

template <>
struct launcher<test::one_width_sim> : launcher<sim> {
  template <class Kernel>
  static void launch(const sim& executor, int64_t blocks, int threads, const Kernel& kernel) {
    launch_at<test::one_width_sim::width>(executor, blocks, threads, kernel);
  }
};
template <>
struct backend<test::one_width_sim> : simulated_backend<test::one_width_sim> {};

template <>
struct backend<test::unchecked_sim> : backend<sim> {
  static void check(const sim& /*executor*/, const request& /*call*/, const plan& /*shape*/) {}
};

}  // namespace lanefold::detail
