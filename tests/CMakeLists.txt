add_library(lanefold_test_support INTERFACE)
target_include_directories(lanefold_test_support INTERFACE .)
target_link_libraries(lanefold_test_support INTERFACE GTest::gtest_main)

# Compiling is most of the tests' time. nvcc's level is that of its host code alone.
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_CUDA_FLAGS_RELEASE -O1)

lanefold_add_subdirectories(*)
