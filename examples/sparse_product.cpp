// y = A x for a matrix in compressed sparse rows: a row is a segment, and its sum is a dot product.
#include <cmath>

#include "targets.hpp"

/// The element of x that entry k of the matrix multiplies.
struct gather {
  const float* x;
  const int* columns;

  LF_HOST_DEVICE float operator()(std::int64_t k) const { return x[columns[k]]; }
};

int main() {
  return example::run_whole_arrays([](const auto& executor) {
    constexpr int size = 2000;
    std::mt19937 engine(1);
    example::vector<int> row_starts = {0};
    example::vector<int> columns;
    for (int row = 0; row < size; ++row) {
      // Some rows are empty, most are short, and a few are nearly full.
      const auto length = static_cast<int>(row % 500 == 1 ? 1900 : engine() % 20);
      for (int k = 0; k < length; ++k) columns.push_back(static_cast<int>(engine() % size));
      row_starts.push_back(row_starts.back() + length);
    }
    const auto entries = example::random_floats(columns.size());
    const auto x = example::random_floats(size, 2);
    example::vector<float> y(size);

    const auto factors = lf::generate(entries.size(), gather{x.data(), columns.data()});
    lf::reduce_segments(executor, lf::zip(entries, factors), row_starts, lf::dot, y);
    example::wait(executor);

    for (int row = 0; row < size; ++row) {
      double exact = 0;
      double magnitude = 0;
      for (int k = row_starts[row]; k < row_starts[row + 1]; ++k) {
        const double product = double{entries[k]} * x[columns[k]];
        exact += product;
        magnitude += std::abs(product);
      }
      example::require(std::abs(y[row] - exact) <= 1e-6 * magnitude, "a row is wrong");
    }
    std::printf("%d rows, %zu entries: y[1] = %.9g\n", size, entries.size(), y[1]);
  });
}
