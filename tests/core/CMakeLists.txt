lanefold_add_test(core FOR host UNITY
                  SOURCES forest.cpp half.cpp names.cpp operators.cpp planner.cpp process.cpp)
lanefold_add_compile_errors(misuse.cpp)
