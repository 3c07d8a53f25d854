lanefold_add_program(stream FOR host SOURCES stream.cpp)
add_test(NAME example.stream COMMAND stream)

foreach(example IN ITEMS conjugate_gradients training)
  if(TARGET MPI::MPI_CXX)
    lanefold_add_program(${example} FOR host SOURCES ${example}.cpp LIBRARIES MPI::MPI_CXX)
  endif()
  lanefold_add_mpi_test(example.${example}
    ${CMAKE_COMMAND} -DMPIRUN=${LANEFOLD_MPIRUN} -DPROGRAM=$<TARGET_FILE:${example}>
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/same_output.cmake)
endforeach()
