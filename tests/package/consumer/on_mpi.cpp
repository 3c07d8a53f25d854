#include <lanefold/mpi.hpp>

int main() {
  MPI_Init(nullptr, nullptr);
  const int values[] = {1, 2, 3};
  const lanefold::mpi self{MPI_COMM_SELF, lanefold::cpu{}};
  const auto total = lanefold::reduce(self, values, lanefold::sum);
  MPI_Finalize();
  return total == 6 ? 0 : 1;
}
