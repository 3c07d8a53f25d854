lanefold_add_test(cpu FOR host SOURCES kernels.cpp portable.cpp scratch.cpp threads.cpp)
target_include_directories(cpu_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(cpu_test PRIVATE $<$<CONFIG:Release>:-O2>)
