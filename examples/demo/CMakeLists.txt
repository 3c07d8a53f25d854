if(NOT TARGET lanefold::sim)
  return()
endif()

# One program has every executor, so nvcc builds it where there is one.
if(LANEFOLD_HAS_CUDA)
  lanefold_add_program(lanefold_demo FOR cuda SOURCES demo.cpp LIBRARIES lanefold::sim TARGETS program)
else()
  lanefold_add_program(lanefold_demo FOR host SOURCES demo.cpp TARGETS program)
endif()
add_custom_target(demo COMMAND ${program} USES_TERMINAL COMMENT "Running the demo")
add_test(NAME example.demo COMMAND ${program})
