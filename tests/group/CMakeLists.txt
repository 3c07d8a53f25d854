set(sources launch.cpp ranges.cpp scans.cpp shuffles.cpp values.cpp)
# Other operators take no other path through memory, and a sanitizer needs minutes to compile them.
if(LANEFOLD_ALL_TESTS AND NOT LANEFOLD_SANITIZER)
  list(APPEND sources builtins.cpp)
endif()
lanefold_add_test(group UNITY SOURCES ${sources})
lanefold_add_compile_errors(group_misuse.cpp)
