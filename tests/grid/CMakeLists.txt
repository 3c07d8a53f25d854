# Under a sanitizer this takes minutes to compile, and cpu_test has each kernel with each type.
if(LANEFOLD_SANITIZER)
  return()
endif()

lanefold_add_test(grid FOR host SOURCES integers.cpp floats.cpp optimised.cpp)
set_source_files_properties(optimised.cpp PROPERTIES COMPILE_OPTIONS "${LANEFOLD_OPTIMISED}")
