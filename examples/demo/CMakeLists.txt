if(NOT TARGET lanefold::sim)
  return()
endif()

# One program has every executor, so nvcc builds it where there is a GPU.
if(LANEFOLD_HAS_GPU)
  lanefold_add_program(lanefold_demo FOR cuda SOURCES demo.cpp LIBRARIES lanefold::sim BUILT program)
else()
  lanefold_add_program(lanefold_demo FOR host cuda SOURCES demo.cpp LIBRARIES lanefold::sim BUILT program)
endif()
add_custom_target(demo COMMAND ${program} USES_TERMINAL COMMENT "Running the demo")
add_test(NAME example.demo COMMAND ${program})
