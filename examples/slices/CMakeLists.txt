lanefold_add_program(stream FOR host SOURCES stream.cpp)
add_test(NAME example.stream COMMAND stream)

if(TARGET MPI::MPI_CXX)
  lanefold_add_program(conjugate_gradients FOR host SOURCES conjugate_gradients.cpp
                       LIBRARIES MPI::MPI_CXX)
endif()
lanefold_add_mpi_test(example.conjugate_gradients
  ${CMAKE_COMMAND} -DMPIRUN=${LANEFOLD_MPIRUN} -DPROGRAM=$<TARGET_FILE:conjugate_gradients>
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/same_output.cmake)
