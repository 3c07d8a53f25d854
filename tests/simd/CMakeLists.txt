set(CMAKE_CXX_FLAGS_SANITIZE -O0)  # These tests run in no time.
lanefold_add_test(simd UNITY SOURCES lanes.cpp loads.cpp)
target_compile_options(simd_test PRIVATE $<$<CONFIG:Release>:-O2>)
lanefold_add_compile_errors(simd_misuse.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(set IN ITEMS sse2 avx2)
    add_test(NAME simd_instructions.${set}
             COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAG=-m${set}
                     -DINCLUDE=${PROJECT_SOURCE_DIR}/include
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/instructions.cmake)
  endforeach()

  # Registers of 32 bytes, and masked loads, are code of their own, which no sanitizer sees into.
  include(CheckSourceRuns)
  check_source_runs(CXX "int main() { return !__builtin_cpu_supports(\"avx2\"); }"
                    LANEFOLD_RUNS_AVX2)
  if(LANEFOLD_RUNS_AVX2 AND LANEFOLD_ALL_TESTS AND NOT LANEFOLD_SANITIZER)
    lanefold_add_test(simd_avx2 UNITY FOR host SOURCES lanes.cpp loads.cpp)
    target_compile_options(simd_avx2_test PRIVATE -mavx2)
  endif()
endif()
