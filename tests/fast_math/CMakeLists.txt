if(NOT LANEFOLD_ALL_TESTS)
  return()
endif()

# A file that is compiled with fast-math has the strict results, and spoils no other file's.
set(CMAKE_CXX_FLAGS_RELEASE "")
set(CMAKE_CXX_FLAGS_SANITIZE "")
add_compile_options(-fno-sanitize=all)  # Checks would keep the optimiser from the arithmetic.
add_compile_options(-ULF_DETAIL_ONE_CLONE)

function(add_strict_object name source)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  target_compile_definitions(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE lanefold::lanefold lanefold_test_support)
endfunction()
add_strict_object(strict_results results.cpp RESULTS=strict_results)
add_strict_object(print_both main.cpp FIRST_RESULTS=strict_results SECOND_RESULTS=fast_results)
add_strict_object(print_fast main.cpp FIRST_RESULTS=fast_results SECOND_RESULTS=fast_results)

lanefold_add_program(all_strict FOR host SOURCES main.cpp LIBRARIES strict_results lanefold_test_support)
target_compile_definitions(all_strict PRIVATE FIRST_RESULTS=strict_results SECOND_RESULTS=strict_results)

lanefold_add_program(fast_math FOR host cuda SOURCES results.cpp LIBRARIES lanefold_test_support
                     TARGETS targets BUILT built)
# Its own object is linked first, so its copies of inline functions are the ones that are kept.
target_link_libraries(fast_math PRIVATE $<TARGET_OBJECTS:strict_results> $<TARGET_OBJECTS:print_both>)
add_dependencies(fast_math strict_results print_both)
target_compile_options(fast_math PRIVATE -O3 -ffast-math -march=native)
foreach(target IN LISTS targets)
  target_compile_definitions(${target} PRIVATE RESULTS=fast_results)
endforeach()
foreach(target IN LISTS built)
  add_test(NAME ${target}.has_the_strict_bits
           COMMAND bash -c [[strict=$("$0") && fast=$("$1") && diff <(echo "$strict") <(echo "$fast")]]
                   $<TARGET_FILE:all_strict> $<TARGET_FILE:${target}>)
endforeach()

if(LANEFOLD_HAS_CUDA)
  target_link_libraries(fast_math_cuda PRIVATE print_fast)
  target_compile_options(fast_math_cuda PRIVATE --use_fast_math)
  # With no GPU, the PTX shows it: no instruction flushes subnormals or approximates.
  add_test(NAME fast_math.leaves_the_ptx_strict
           COMMAND bash -c [[ptx=$("$@") && ! grep -E '\.(ftz|approx|full)' <<<"$ptx"]] -
                   ${CMAKE_CUDA_COMPILER} -std=c++20 --use_fast_math -arch=sm_90 -ptx -o - -x cu
                   -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/tests -DRESULTS=fast_results
                   ${CMAKE_CURRENT_SOURCE_DIR}/results.cpp)
  set_tests_properties(fast_math.leaves_the_ptx_strict PROPERTIES COST 50)
endif()
