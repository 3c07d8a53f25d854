# MPI for the project's own programs. The library itself links none.
set(MPI_CXX_SKIP_MPICXX ON)
if(NOT CMAKE_CROSSCOMPILING)
  find_package(MPI COMPONENTS CXX)
endif()
set(LANEFOLD_MPIRUN ${CMAKE_CURRENT_LIST_DIR}/local-mpirun)

# lanefold_add_mpi_test(<name> <command>...)
#
# A test that starts ranks. Without MPI it is listed as disabled.
function(lanefold_add_mpi_test name)
  if(TARGET MPI::MPI_CXX)
    add_test(NAME ${name} COMMAND ${ARGN})
    # Open MPI frees little of its own memory.
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
  else()
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E false)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()
