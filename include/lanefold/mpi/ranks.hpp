// The executor of the calls over ranks.
#pragma once

#include <optional>

#include <lanefold/core/typed_request.hpp>
#include <lanefold/mpi/collectives.hpp>

namespace lanefold {

/// Each rank reduces its slice with its own executor, and only states travel, from host memory.
template <detail::executor Executor>
struct mpi {
  MPI_Comm comm;
  Executor executor;
  /// The index of this rank's first value, which saves `reduce` and `reduce_async` a collective.
  /// Give it on all ranks or none. The other calls ignore it.
  std::optional<std::int64_t> offset = std::nullopt;
};

template <class Executor>
mpi(MPI_Comm, Executor) -> mpi<Executor>;
template <class Executor, class Offset>
mpi(MPI_Comm, Executor, Offset) -> mpi<Executor>;

}  // namespace lanefold
