lanefold_add_test(group UNITY
                  SOURCES builtins.cpp launch.cpp ranges.cpp shuffles.cpp values.cpp)
lanefold_add_compile_errors(group_misuse.cpp)
