# Under a sanitizer this takes minutes to compile, and cpu_test has each kernel with each type.
if(LANEFOLD_SANITIZER)
  return()
endif()

set(sources optimised.cpp)
if(LANEFOLD_ALL_TESTS)
  list(APPEND sources integers.cpp floats.cpp)
endif()
lanefold_add_test(grid FOR host SOURCES ${sources})
set_source_files_properties(optimised.cpp PROPERTIES COMPILE_OPTIONS "${LANEFOLD_OPTIMISED}")
