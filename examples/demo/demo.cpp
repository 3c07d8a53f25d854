// Sums one large array on every executor present, beside std::reduce. It fails if their bits
// differ.
#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <lanefold/lanefold.hpp>
#include <lanefold/sim.hpp>

namespace lf = lanefold;

namespace {

constexpr std::size_t count = std::size_t{1} << 26;
constexpr std::size_t bytes = count * sizeof(float);

/// Prints the result of `sum()`, and its speed in the best of `runs`. Returns its bits.
template <class Sum>
std::uint32_t report(const std::string& name, int runs, const Sum& sum) {
  using clock = std::chrono::steady_clock;
  volatile float result = 0;
  auto best = std::chrono::duration<double>::max();
  for (int run = 0; run < runs; ++run) {
    const auto start = clock::now();
    result = sum();
    best = std::min<std::chrono::duration<double>>(best, clock::now() - start);
  }
  const auto bits = std::bit_cast<std::uint32_t>(float{result});
  std::printf("%-28s %12.1f   0x%08x %9.1f\n", name.c_str(), result, bits,
              bytes / best.count() / 1e9);
  return bits;
}

/// Whether the GPU, if there is one, gives these bits.
bool gpu_agrees([[maybe_unused]] const std::vector<float>& values,
                [[maybe_unused]] std::uint32_t bits) {
#if defined(LF_HAS_GPU)
  if (lf::gpu::available()) {
    float* copy = nullptr;
    if (cudaMalloc(&copy, bytes) != cudaSuccess ||
        cudaMemcpy(copy, values.data(), bytes, cudaMemcpyHostToDevice) != cudaSuccess) {
      throw lf::error(cudaGetErrorString(cudaGetLastError()));
    }
    const lf::gpu gpu;
    const auto found = report("lf::gpu, with the wait", 20,
                              [&] { return lf::reduce(gpu, lf::view(copy, count), lf::sum); });
    cudaFree(copy);
    return found == bits;
  }
  std::puts("lf::gpu                      skipped: there is no GPU");
#else
  std::puts("lf::gpu                      skipped: built without CUDA");
#endif
  return true;
}

}  // namespace

int main() try {
  std::vector<float> values(count);
  std::minstd_rand random;
  std::generate(values.begin(), values.end(),
                [&] { return static_cast<float>(random()) * 0x1p-31F; });
  std::printf("The sum of %zu floats between 0 and 1 (%zu MiB)\n\n", count, bytes >> 20);
  std::printf("%-28s %12s   %-10s %9s\n", "", "result", "bits", "GB/s");

  const auto sum_on = [&](const auto& executor) { return lf::reduce(executor, values, lf::sum); };
  report("std::reduce", 5, [&] { return std::reduce(values.begin(), values.end()); });
  const auto bits = report("lf::cpu, one thread", 5, [&] { return sum_on(lf::cpu{.threads = 1}); });
  bool same = report("lf::cpu, all threads", 5, [&] { return sum_on(lf::cpu{}); }) == bits;
  same &= gpu_agrees(values, bits);
  for (const int lanes : {32, 64}) {
    const std::string name = "lf::sim, waves of " + std::to_string(lanes);
    same &= report(name, 1, [&] { return sum_on(lf::sim{.wave_size = lanes}); }) == bits;
  }
  report("lf::exact_sum, the true sum", 5,
         [&] { return lf::reduce(lf::cpu{}, values, lf::exact_sum); });

  std::puts(same ? "\nEvery executor gave the same bits." : "\nThe executors' bits DIFFER.");
  return same ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
