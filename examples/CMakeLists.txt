add_subdirectory(slices)

# The host builds need the simulator.
if(NOT TARGET lanefold::sim)
  return()
endif()

foreach(example IN ITEMS compaction guide_tour image_statistics kernel_tour message_passing
                         monthly_means moving_average rms_norm softmax sparse_product)
  lanefold_add_program(${example} SOURCES ${example}.cpp BUILT programs)
  foreach(program IN LISTS programs)
    add_test(NAME example.${program} COMMAND ${program})
    set_tests_properties(example.${program} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endforeach()
