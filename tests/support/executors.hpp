// Runs a test's body on each executor of this build.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include <lanefold/lanefold.hpp>

#if !defined(LF_HAS_GPU) && !defined(TEST_WITHOUT_SIMULATOR)
#include "support/simulators.hpp"
#endif

#include "support/hipcc.hpp"

namespace lf = lanefold;

namespace test {

/// Calls `body(executor)` with lf::gpu, or with lf::sim at both wave sizes. With no GPU, a GPU
/// build marks the test as skipped, so make buffers inside the body.
template <class Body>
void at_each_wave_size([[maybe_unused]] const Body& body) {
#if defined(LF_HAS_GPU)
  if (!lf::gpu::available()) GTEST_SKIP() << "there is no GPU";
  const lf::gpu gpu;
  body(gpu);
#elif defined(__SANITIZE_ADDRESS__) || defined(__clang_analyzer__)
  body(one_width_sim{});  // The ordinary build has both.
#elif !defined(TEST_WITHOUT_SIMULATOR)
  for (const int wave_size : {32, 64}) {
    SCOPED_TRACE("lf::sim, wave size " + std::to_string(wave_size));
    body(lf::sim{.wave_size = wave_size});
  }
#endif
}

/// The same, with the simulator at this build's one wave size.
template <class Body>
void on_each_kernel_executor(const Body& body) {
#if defined(LF_HAS_GPU) || defined(TEST_WITHOUT_SIMULATOR)
  at_each_wave_size(body);
#else
  SCOPED_TRACE("lf::sim");
  body(one_width_sim{});
#endif
}

/// The same, and with lf::cpu in a host build.
template <class Body>
void on_each_executor(const Body& body) {
#if !defined(LF_HAS_GPU)
  {
    SCOPED_TRACE("lf::cpu");
    body(lf::cpu{});
  }
#endif
  on_each_kernel_executor(body);
}

}  // namespace test
