// Every rank runs every test. None uses ASSERT, which would leave the other ranks waiting.
#pragma once

#include <lanefold/mpi.hpp>

#include "slices/slices.hpp"

namespace rank_tests {

using namespace test;
using std::int64_t;

inline std::string sum_fails_in_mpi() {
  const float one[] = {1};
  return thrown_by<lf::error>(
      [&] { lf::reduce(lf::mpi{MPI_COMM_WORLD, lf::cpu{}}, one, lf::sum); });
}

class ranks : public testing::Test {
 public:
  static void SetUpTestSuite() {
    EXPECT_EQ(sum_fails_in_mpi(), "lanefold: MPI is not initialised; call MPI_Init first");
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  static void TearDownTestSuite() {
    MPI_Finalize();
    EXPECT_EQ(sum_fails_in_mpi(), "lanefold: MPI has been finalised");
  }

  static inline int rank = 0;
  static inline int size = 0;
};

}  // namespace rank_tests
