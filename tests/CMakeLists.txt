add_library(lanefold_test_support INTERFACE)
target_include_directories(lanefold_test_support INTERFACE .)
target_link_libraries(lanefold_test_support INTERFACE GTest::gtest_main)
target_compile_definitions(lanefold_test_support
                           INTERFACE LANEFOLD_RELEASED_BITS="${CMAKE_CURRENT_SOURCE_DIR}/released/bits.txt")

# Compiling is most of the tests' time. So only those that it bears on ask for -O2, which is where
# GCC vectorises, and fuses multiplications into additions. nvcc's level is that of its host code.
string(JOIN " " CMAKE_CXX_FLAGS_RELEASE ${LANEFOLD_QUICK_COMPILE})
set(CMAKE_CUDA_FLAGS_RELEASE -O1)
# The others need each loop only once, and not once for each width of vector.
add_compile_definitions(LF_DETAIL_ONE_CLONE)
set(LANEFOLD_OPTIMISED $<$<CONFIG:Release>:-O2> -ULF_DETAIL_ONE_CLONE)

lanefold_add_subdirectories(*)

if(LANEFOLD_HAS_CUDA AND NOT LANEFOLD_HAS_GPU)
  add_test(NAME cuda_suites COMMAND ${CMAKE_COMMAND} -E echo "There is no GPU. ./run cuda builds them.")
  set_tests_properties(cuda_suites PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU")
endif()
