# Sources that use the same kernels are compiled together.
set(sources tree.cpp hard_cases.cpp bad_input.cpp users.cpp)
if(NOT LANEFOLD_SANITIZER)
  list(APPEND sources accuracy.cpp)  # It takes no path through memory that the others do not.
endif()
lanefold_add_test(whole UNITY TARGETS targets SOURCES ${sources})
lanefold_add_test(exact UNITY SOURCES exact_sum.cpp known_bits.cpp)

if(LANEFOLD_ALL_TESTS AND NOT LANEFOLD_SANITIZER)
  lanefold_add_test(huge SOURCES huge.cpp)
  target_compile_options(huge_test PRIVATE ${LANEFOLD_OPTIMISED})  # It runs longer than it compiles.
endif()

if(LANEFOLD_ALL_TESTS)
  lanefold_add_test(native FOR host SOURCES known_bits.cpp)
  target_compile_options(native_test PRIVATE -O3 -march=native -ffp-contract=fast -ULF_DETAIL_ONE_CLONE)
  # A sanitizer's checks would stand between the operations that this invites the compiler to fuse.
  target_compile_options(native_test PRIVATE -fno-sanitize=all)
endif()

find_path(LANEFOLD_NIST_DIR NumAcc4.dat PATHS ENV LANEFOLD_NIST_DIR NO_DEFAULT_PATH
          DOC "A folder of NIST's univariate Statistical Reference Datasets")
foreach(target IN LISTS targets)
  target_compile_definitions(${target} PRIVATE LANEFOLD_NIST_DIR="${LANEFOLD_NIST_DIR}")
endforeach()
