# Chunks and ranks use the same kernels, so they are one program.
set(sources main.cpp stream.cpp)
if(TARGET MPI::MPI_CXX)
  list(APPEND sources ranks.cpp)
endif()
lanefold_add_program(slices_test FOR host cuda UNITY SOURCES ${sources} TARGETS targets
                     LIBRARIES lanefold_test_support $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)

foreach(target IN LISTS targets)
  add_test(NAME ${target}.stream COMMAND ${target} --gtest_filter=stream.*)
  set(tests ${target}.stream)
  foreach(ranks IN ITEMS 1 2 3 5 8)
    lanefold_add_mpi_test(${target}.ranks.${ranks} ${LANEFOLD_MPIRUN} ${ranks}
                          $<TARGET_FILE:${target}> --gtest_filter=ranks.* --gtest_brief=1)
    list(APPEND tests ${target}.ranks.${ranks})
  endforeach()
  set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
  if(target MATCHES "_cuda$")
    set_tests_properties(${tests} PROPERTIES RESOURCE_LOCK gpu)
  endif()
endforeach()
