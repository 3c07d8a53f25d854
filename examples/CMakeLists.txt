add_subdirectory(slices)

# The host builds need the simulator.
if(NOT TARGET lanefold::sim)
  return()
endif()

# add_example(<file> <the arguments of lanefold_add_program>)
function(add_example source)
  cmake_path(GET source STEM name)
  lanefold_add_program(${name} SOURCES ${source} ${ARGN} BUILT programs)
  if(NOT programs)
    add_test(NAME example.${name} COMMAND ${CMAKE_COMMAND} -E echo "There is no GPU, or no nvcc.")
    set_tests_properties(example.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU")
  endif()
  foreach(program IN LISTS programs)
    add_test(NAME example.${program} COMMAND ${program})
    set_tests_properties(example.${program} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

# The manual prints these whole, so each stands alone.
foreach(example IN ITEMS first image_statistics own_operator rms_norm)
  add_example(${example}.cpp FOR host)
endforeach()
add_example(on_gpu.cu FOR cuda)

# Through targets.hpp, these build for the host, CUDA and HIP.
foreach(example IN ITEMS compaction guide_tour kernel_tour message_passing monthly_means
                         moving_average softmax sparse_product)
  add_example(${example}.cpp)
endforeach()
