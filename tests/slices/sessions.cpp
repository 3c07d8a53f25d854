// A communicator from an MPI session needs no MPI_Init.
#include <lanefold/mpi.hpp>

namespace lf = lanefold;

int main() {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "sessions", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  const int values[] = {1, 2, 3};
  const auto total = lf::reduce(lf::mpi{comm, lf::cpu{}}, values, lf::sum);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
  return ranks == 2 && total == 12 ? 0 : 1;
}
