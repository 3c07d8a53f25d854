# The two kinds of test: programs on GoogleTest, and code that must not compile.
find_package(GTest CONFIG REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
include(GoogleTest)

# lanefold_add_test(<name> <the arguments of lanefold_add_program>)
#
# Makes <name>_test, <name>_test_cuda and <name>_test_hip, which can include "support/test.hpp".
# CTest knows the tests of those that are built by default as <target>.<suite>.<test>.
function(lanefold_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" TARGETS "")
  lanefold_add_program(${name}_test ${arg_UNPARSED_ARGUMENTS} TARGETS targets BUILT built)
  foreach(target IN LISTS targets)
    target_link_libraries(${target} PRIVATE lanefold_test_support)
    set(properties TIMEOUT 600)
    if(target MATCHES "_cuda$")
      list(APPEND properties RESOURCE_LOCK gpu)  # One test takes all of its memory.
    endif()
    if(target IN_LIST built)
      gtest_discover_tests(${target} TEST_PREFIX ${target}. DISCOVERY_MODE PRE_TEST
                           DISCOVERY_TIMEOUT 60 NO_PRETTY_TYPES PROPERTIES ${properties})
    endif()
  endforeach()
  if(arg_TARGETS)
    set(${arg_TARGETS} ${targets} PARENT_SCOPE)
  endif()
endfunction()

# lanefold_add_compile_errors(<file>)
#
# The file, a .cpp or a .cu, must compile as it stands. Each line of the form
#
#   #ifdef SOME_CASE  // error: some text
#
# is a test that with SOME_CASE defined it fails, with an error that has that text. The cases of a
# .cpp are compiled all at once, and must give one error each and no other.
function(lanefold_add_compile_errors source)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source STEM stem)
  if(source MATCHES "\\.cpp$")
    set(compile ${CMAKE_CXX_COMPILER} -fsyntax-only)
    if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
      list(APPEND compile -ferror-limit=0)
    endif()
  elseif(LANEFOLD_HAS_CUDA)
    set(compile ${CMAKE_CUDA_COMPILER} --extended-lambda -cubin -o /dev/null)
  else()
    return()
  endif()
  list(APPEND compile -std=c++20 -I${PROJECT_SOURCE_DIR}/include ${source})
  add_test(NAME compile_error.${stem}.none COMMAND ${compile})

  set(pattern "^#ifdef ([A-Z0-9_]+) +// error: (.+)$")
  if(source MATCHES "\\.cpp$")
    add_test(NAME compile_error.${stem}.one_each
             COMMAND ${CMAKE_COMMAND} "-DCOMPILE=${compile}" -DSOURCE=${source} -DPATTERN=${pattern}
                     -P ${PROJECT_SOURCE_DIR}/cmake/one-error-each.cmake)
    return()
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} cases REGEX "${pattern}")
  foreach(case IN LISTS cases)
    string(REGEX MATCH "${pattern}" case "${case}")
    set(test compile_error.${stem}.${CMAKE_MATCH_1})
    add_test(NAME ${test} COMMAND ${compile} -D${CMAKE_MATCH_1})
    string(REGEX REPLACE "[][()+*?.^$|\\]" "\\\\\\0" text "${CMAKE_MATCH_2}")
    set_tests_properties(${test} PROPERTIES PASS_REGULAR_EXPRESSION "error *: [^\n]*${text}")
  endforeach()
endfunction()
