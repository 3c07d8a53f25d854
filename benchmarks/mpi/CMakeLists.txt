if(NOT TARGET MPI::MPI_CXX)
  return()
endif()

set(LANEFOLD_BENCH_RANKS 2 CACHE STRING "The CPU ranks of the MPI benchmark")
lanefold_add_program(bench_mpi FOR host cuda WITHOUT_A_GPU SOURCES slices.cpp LIBRARIES MPI::MPI_CXX
                     TARGETS targets)

# bin/ gets a script that starts the ranks. Ranks on one GPU would only take turns, so that has one.
foreach(target IN LISTS targets)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set(ranks $<IF:$<STREQUAL:${target},bench_mpi>,${LANEFOLD_BENCH_RANKS},1>)
  file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${target}
       CONTENT "#!/bin/sh\nexec '${LANEFOLD_MPIRUN}' ${ranks} '$<TARGET_FILE:${target}>' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE WORLD_READ WORLD_EXECUTE)
endforeach()
