find_package(Eigen3 CONFIG REQUIRED)
lanefold_add_test(core FOR host UNITY LIBRARIES Eigen3::Eigen $<TARGET_NAME_IF_EXISTS:CUDA::toolkit>
                  SOURCES forest.cpp half.cpp names.cpp operators.cpp planner.cpp process.cpp
                          ranges.cpp)
lanefold_add_compile_errors(misuse.cpp)

foreach(header IN ITEMS kernel lanefold mpi operators sim)
  add_test(NAME compile_error.cxx17.${header}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${PROJECT_SOURCE_DIR}/include
                   -include lanefold/${header}.hpp -x c++ /dev/null)
  set_tests_properties(compile_error.cxx17.${header} PROPERTIES
                       PASS_REGULAR_EXPRESSION "error: [^\n]*compile with -std=c\\+\\+20"
                       FAIL_REGULAR_EXPRESSION "error: .*error: ")
endforeach()
