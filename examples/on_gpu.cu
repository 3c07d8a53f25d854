// A sum on a GPU has the bits of the CPU's.
#include <cmath>
#include <cstdio>
#include <vector>

#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

int main() {
  std::vector<float> x(1'000'000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<float>(i));

  const lf::gpu gpu{};  // the default stream; lf::gpu{stream} takes another
  float* on_device = nullptr;
  if (cudaMalloc(&on_device, x.size() * sizeof(float)) != cudaSuccess) return 1;
  cudaMemcpy(on_device, x.data(), x.size() * sizeof(float), cudaMemcpyHostToDevice);
  const float sum = lf::reduce(gpu, lf::view(on_device, x.size()), lf::sum);
  cudaFree(on_device);

  std::printf("%a\n", sum);
  return sum == lf::reduce(lf::cpu{}, x, lf::sum) ? 0 : 1;
}
