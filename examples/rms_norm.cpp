// RMSNorm of each row, a block to a row, with the same bits for any size of block or wave.
#include <cmath>
#include <cstdio>
#include <vector>

#include <lanefold/sim.hpp>

namespace lf = lanefold;

struct rms_norm {
  const float* in;
  float* out;
  int columns;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const auto block = t.block();
    const float* const x = in + t.block_index() * columns;
    float* const y = out + t.block_index() * columns;

    const float squares = lf::reduce(block, lf::view(x, columns), lf::sum_squares);
    const float scale = 1 / sqrtf(squares / static_cast<float>(columns) + 1e-6F);
    for (int i = block.rank(); i < columns; i += block.count()) y[i] = x[i] * scale;
  }
};

int main() {
  constexpr int rows = 5, columns = 4096;
  std::vector<float> in(std::size_t{rows} * columns), a(in.size()), b(in.size());
  for (std::size_t i = 0; i < in.size(); ++i) in[i] = std::cos(static_cast<float>(i));

  // With an lf::gpu and device memory, the same kernel runs on a GPU.
  lf::launch(lf::sim{.wave_size = 32}, rows, 256, rms_norm{in.data(), a.data(), columns});
  lf::launch(lf::sim{.wave_size = 64}, rows, 100, rms_norm{in.data(), b.data(), columns});
  std::printf("%g\n", a[0]);
  return a == b && std::abs(a[0] - std::sqrt(2.0F)) < 1e-3F ? 0 : 1;
}
