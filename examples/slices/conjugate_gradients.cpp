// Conjugate gradients over MPI, with the same residuals, bit for bit, on any number of ranks.
//
// It solves A x = b, where A has 2.1 on its diagonal and -1 beside it. Everything but the dot
// products is done element by element, so only they could depend on how the rows are shared out.
#include <cmath>
#include <cstdio>
#include <thread>
#include <vector>

#include <lanefold/mpi.hpp>

namespace lf = lanefold;

using vector = std::vector<double>;

constexpr std::int64_t rows = 10'007;

/// This rank's rows of A v. Each rank has at least one row.
vector times_matrix(const vector& v, int rank, int ranks) {
  const int below = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int above = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  vector wide(v.size() + 2);
  std::copy(v.begin(), v.end(), wide.begin() + 1);
  MPI_Sendrecv(&v.front(), 1, MPI_DOUBLE, below, 0, &wide.back(), 1, MPI_DOUBLE, above, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&v.back(), 1, MPI_DOUBLE, above, 1, &wide.front(), 1, MPI_DOUBLE, below, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  vector product(v.size());
  for (std::size_t i = 0; i < v.size(); ++i) {
    // An explicit fma rounds alike in a vectorised loop and in its remainder.
    product[i] = std::fma(2.1, v[i], -(wide[i] + wide[i + 2]));
  }
  return product;
}

/// out = a x + y.
void scale_and_add(vector& out, double a, const vector& x, const vector& y) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = std::fma(a, x[i], y[i]);
}

void do_other_work() { std::this_thread::yield(); }

int main() {
  MPI_Init(nullptr, nullptr);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::int64_t first_row = rows * rank / ranks;
  vector b(rows * (rank + 1) / ranks - first_row);
  for (std::int64_t i = 0; i < std::ssize(b); ++i)
    b[i] = std::sin((first_row + i) * (first_row + i));

  const lf::mpi world{MPI_COMM_WORLD, lf::cpu{.threads = 1}, first_row};
  const auto dot = [&](const vector& u, const vector& v) {
    return lf::reduce(world, lf::zip(u, v), lf::dot);
  };

  vector x(b.size()), residual = b, direction = b;
  double squares = dot(residual, residual);
  for (int step = 1; step <= 200 && squares > 1e-20; ++step) {
    const vector bent = times_matrix(direction, rank, ranks);
    const double length = squares / dot(direction, bent);
    scale_and_add(x, length, direction, x);
    scale_and_add(residual, -length, bent, residual);
    const double before = squares;
    squares = dot(residual, residual);
    scale_and_add(direction, squares / before, direction, residual);
    if (rank == 0) std::printf("step %3d: residual %a\n", step, std::sqrt(squares));
  }

  scale_and_add(residual, -1, times_matrix(x, rank, ranks), b);
  const double worst = lf::reduce(lf::mpi{MPI_COMM_WORLD, lf::cpu{}}, residual, lf::max_abs);

  auto pending = lf::reduce_async(world, residual, lf::norm2);
  while (!pending.ready()) do_other_work();  // Many MPIs move data only inside such a call.
  const double length = pending.get();       // It waits, and throws what reduce would.

  if (rank == 0) std::printf("b - A x has length %g, and largest entry %g\n", length, worst);
  MPI_Finalize();
  return worst < 1e-9 ? 0 : 1;
}
