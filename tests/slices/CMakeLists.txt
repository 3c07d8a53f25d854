# Chunks and ranks use the same kernels, so they are one program.
set(sources main.cpp stream.cpp axes_stream.cpp)
if(TARGET MPI::MPI_CXX)
  list(APPEND sources ranks.cpp axes_ranks.cpp)
endif()
lanefold_add_program(slices_test FOR host cuda UNITY SOURCES ${sources} BUILT targets
                     LIBRARIES lanefold_test_support $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)

# Open MPI 4 has no sessions, and MPICH 4 has.
find_program(LANEFOLD_MPICH_COMPILER mpicxx.mpich)
if(LANEFOLD_MPICH_COMPILER AND NOT LANEFOLD_SANITIZER)
  add_test(NAME mpich.sessions
           COMMAND bash -c [["$@" -o sessions && mpiexec.mpich -hosts 127.0.0.1 -n 2 ./sessions]] -
                   ${LANEFOLD_MPICH_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include
                   ${CMAKE_CURRENT_SOURCE_DIR}/sessions.cpp $<TARGET_FILE:lanefold> $<TARGET_FILE:hwy::hwy>)
  set_tests_properties(mpich.sessions PROPERTIES ENVIRONMENT UCX_TLS=self,sm TIMEOUT 300)
endif()

foreach(target IN LISTS targets)
  add_test(NAME ${target}.stream COMMAND ${target} --gtest_filter=*stream.*)
  set(tests ${target}.stream)
  foreach(ranks IN ITEMS 1 2 3 5 8)
    lanefold_add_mpi_test(${target}.ranks.${ranks} ${LANEFOLD_MPIRUN} ${ranks}
                          $<TARGET_FILE:${target}> --gtest_filter=ranks.* --gtest_brief=1)
    list(APPEND tests ${target}.ranks.${ranks})
  endforeach()
  if(LANEFOLD_ALL_TESTS AND NOT target MATCHES "_cuda$")
    lanefold_add_mpi_test(${target}.huge ${LANEFOLD_MPIRUN} 2 $<TARGET_FILE:${target}>
                          --gtest_filter=ranks.DISABLED_* --gtest_also_run_disabled_tests)
    list(APPEND tests ${target}.huge)
  endif()
  set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
  if(target MATCHES "_cuda$")
    set_tests_properties(${tests} PROPERTIES RESOURCE_LOCK gpu)
  endif()
endforeach()
