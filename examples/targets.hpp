// What the examples need in order to build for the simulator, CUDA and HIP from one source.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <random>
#include <vector>

#include <lanefold/lanefold.hpp>

#if !defined(LF_HAS_GPU)
#include <lanefold/sim.hpp>
#endif

namespace lf = lanefold;

namespace example {

#if defined(LF_HAS_GPU)
/// Memory that both the host and the GPU can reach.
template <class T>
struct managed {
  using value_type = T;

  managed() = default;
  template <class U>
  managed(const managed<U>& /*other*/) {}
  bool operator==(const managed&) const = default;

#if defined(__HIP__)
  static bool reserve(T** memory, std::size_t bytes) {
    return hipMallocManaged(memory, bytes) == 0;
  }
  void deallocate(T* memory, std::size_t /*count*/) { static_cast<void>(hipFree(memory)); }
#else
  static bool reserve(T** memory, std::size_t bytes) {
    return cudaMallocManaged(memory, bytes) == 0;
  }
  void deallocate(T* memory, std::size_t /*count*/) { cudaFree(memory); }
#endif
  T* allocate(std::size_t count) {
    T* memory = nullptr;
    if (!reserve(&memory, count * sizeof(T))) throw std::bad_alloc();
    return memory;
  }
};

template <class T>
using vector = std::vector<T, managed<T>>;
#else
template <class T>
using vector = std::vector<T>;
#endif

template <class Executor>
void wait(const Executor& executor) {
  if constexpr (requires { executor.wait(); }) executor.wait();
}

inline void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

template <class Body>
int exit_status(const Body& body) try {
  body();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}

/// Calls `body(executor)` with the GPU, or with the simulator at both widths, and gives the exit
/// status. It is 77, which CTest reads as skipped, if there is no GPU.
template <class Body>
int run(const Body& body) {
#if defined(LF_HAS_GPU)
  if (!lf::gpu::available()) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  return exit_status([&] { body(lf::gpu{}); });
#else
  return exit_status([&] {
    for (const int wave_size : {32, 64}) body(lf::sim{.wave_size = wave_size});
  });
#endif
}

/// The same for whole-array calls, which a host build makes on `lf::cpu`.
template <class Body>
int run_whole_arrays(const Body& body) {
#if defined(LF_HAS_GPU)
  return run(body);
#else
  return exit_status([&] { body(lf::cpu{}); });
#endif
}

inline vector<float> random_floats(std::size_t count, unsigned seed = 1) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-4, 4);
  vector<float> values(count);
  for (float& value : values) value = uniform(engine);
  return values;
}

/// Launches `kernel`, which fills `out`, with blocks of many sizes, and requires the same bits.
template <class Executor, class Kernel>
void launch_at_many_sizes(const Executor& executor, int blocks, const Kernel& kernel,
                          vector<float>& out) {
  std::vector<float> first;
  for (const int threads : {1, 7, 32, 48, 64, 96, 256, 1000, 1024}) {
    std::fill(out.begin(), out.end(), 0.0F);
    lf::launch(executor, blocks, threads, kernel);
    example::wait(executor);
    if (first.empty()) first.assign(out.begin(), out.end());
    require(std::memcmp(out.data(), first.data(), out.size() * sizeof(float)) == 0,
            "the bits depend on the block size");
  }
  std::puts("the same bits from blocks of 1 to 1024 threads");
}

}  // namespace example
