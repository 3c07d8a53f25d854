// `lf::mpi`: one array over the ranks of a communicator. Link MPI as well as lanefold.
#pragma once

#include <lanefold/lanefold.hpp>
#include <lanefold/mpi/many_outputs.hpp>
#include <lanefold/mpi/one_output.hpp>
