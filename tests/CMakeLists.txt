add_library(lanefold_test_support INTERFACE)
target_include_directories(lanefold_test_support INTERFACE .)
target_link_libraries(lanefold_test_support INTERFACE GTest::gtest_main)

lanefold_add_subdirectories(*)
