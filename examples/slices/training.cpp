// Data-parallel training, with the same weights, bit for bit, on any number of ranks.
//
// A small network learns whether a point lies inside a circle. Each rank finds the gradient of each
// of its own samples, and one reduction over ranks takes their mean.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

#include <lanefold/mpi.hpp>

namespace lf = lanefold;

constexpr std::int64_t samples = 1001;
/// Each unit has a weight for x, one for y, a bias, and the weight of its output.
constexpr std::int64_t units = 12, weight_count = 4 * units;
using weights = std::array<double, weight_count>;

/// Writes the gradient of one sample's squared error, and then that error.
void differentiate(const weights& w, std::int64_t sample, double* out) {
  const double x = std::sin(1.7 * static_cast<double>(sample));
  const double y = std::sin(2.9 * static_cast<double>(sample) + 1);
  std::array<double, units> active{};
  double error = x * x + y * y < 0.8 ? -1 : 1;
  for (std::int64_t u = 0; u < units; ++u) {
    active[u] = std::max(w[4 * u] * x + w[4 * u + 1] * y + w[4 * u + 2], 0.0);
    error += w[4 * u + 3] * active[u];
  }
  for (std::int64_t u = 0; u < units; ++u) {
    const double inner = active[u] > 0 ? error * w[4 * u + 3] : 0;
    out = std::ranges::copy(std::array{inner * x, inner * y, inner, error * active[u]}, out).out;
  }
  *out = error * error;
}

int main() {
  MPI_Init(nullptr, nullptr);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::int64_t first = samples * rank / ranks, mine = samples * (rank + 1) / ranks - first;
  const lf::mpi world{MPI_COMM_WORLD, lf::cpu{.threads = 1}};

  weights w{};
  for (std::int64_t k = 0; k < weight_count; ++k) w[k] = std::sin(static_cast<double>(k * k + 1));
  std::vector<double> rows(mine * (weight_count + 1)), mean(weight_count + 1);
  double first_loss = 0;
  for (int step = 0; step < 100; ++step) {
    for (std::int64_t i = 0; i < mine; ++i) differentiate(w, first + i, &rows[i * mean.size()]);
    lf::reduce_axes(world, lf::view(rows.data(), {mine, mean.size()}), {0}, lf::mean, mean);
    for (std::int64_t k = 0; k < weight_count; ++k) w[k] -= 0.2 * mean[k];
    if (step == 0) first_loss = mean.back();
  }

  if (rank == 0) {
    std::printf("the loss fell from %g to %g\n", first_loss, mean.back());
    for (const double each : w) std::printf("%a\n", each);
  }
  MPI_Finalize();
  return mean.back() < first_loss / 2 ? 0 : 1;
}
