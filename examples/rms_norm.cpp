// RMSNorm of each row, a block to a row, with the same bits for any block size.
#include <cmath>

#include "targets.hpp"

struct rms_norm {
  const float* in;
  const float* weights;
  float* out;
  int columns;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const auto block = t.block();
    const float* const x = in + t.block_index() * columns;
    float* const y = out + t.block_index() * columns;

    const float squares = lf::reduce(block, lf::view(x, columns), lf::sum_squares);
    const float scale = 1 / sqrtf(squares / static_cast<float>(columns) + 1e-6F);
    for (int i = block.rank(); i < columns; i += block.count()) y[i] = x[i] * scale * weights[i];
  }
};

int main() {
  return example::run([](const auto& executor) {
    constexpr int rows = 5;
    constexpr int columns = 4096;
    const auto in = example::random_floats(std::size_t{rows} * columns);
    const auto weights = example::random_floats(columns, 2);
    example::vector<float> out(in.size());
    const rms_norm kernel{in.data(), weights.data(), out.data(), columns};
    example::launch_at_many_sizes(executor, rows, kernel, out);

    for (std::size_t row = 0; row < in.size(); row += columns) {
      double squares = 0;
      for (int i = 0; i < columns; ++i) squares += double{in[row + i]} * in[row + i];
      for (int i = 0; i < columns; ++i) {
        const double exact = in[row + i] / std::sqrt(squares / columns + 1e-6) * weights[i];
        example::require(std::abs(out[row + i] - exact) <= 1e-6 * std::abs(exact),
                         "a value is wrong");
      }
    }
  });
}
