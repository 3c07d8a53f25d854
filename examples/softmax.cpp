// The softmax of each row, a block to a row, with the same bits for any block size.
#include <cmath>

#include "targets.hpp"

struct softmax {
  const float* in;
  float* out;
  int columns;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const auto block = t.block();
    const float* const x = in + t.block_index() * columns;
    float* const y = out + t.block_index() * columns;

    const float top = lf::reduce(block, lf::view(x, columns), lf::max);
    for (int i = block.rank(); i < columns; i += block.count()) y[i] = expf(x[i] - top);
    block.sync();  // The sum reads what other threads wrote.
    const float total = lf::reduce(block, lf::view(y, columns), lf::sum);
    block.sync();  // A reduction is not a barrier for the caller's memory.
    for (int i = block.rank(); i < columns; i += block.count()) y[i] /= total;
  }
};

int main() {
  return example::run([](const auto& executor) {
    constexpr int rows = 5;
    constexpr int columns = 3001;
    const auto in = example::random_floats(std::size_t{rows} * columns);
    example::vector<float> out(in.size());
    example::launch_at_many_sizes(executor, rows, softmax{in.data(), out.data(), columns}, out);

    for (std::size_t row = 0; row < in.size(); row += columns) {
      double total = 0;
      for (int i = 0; i < columns; ++i) total += std::exp(double{in[row + i]});
      for (int i = 0; i < columns; ++i) {
        const double exact = std::exp(double{in[row + i]}) / total;
        example::require(std::abs(out[row + i] - exact) <= 2e-6 * exact, "a value is wrong");
      }
    }
  });
}
