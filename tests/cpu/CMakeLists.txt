lanefold_add_test(cpu FOR host SOURCES kernels.cpp portable.cpp scratch.cpp threads.cpp)
target_include_directories(cpu_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_source_files_properties(portable.cpp PROPERTIES COMPILE_OPTIONS "${LANEFOLD_OPTIMISED}")
