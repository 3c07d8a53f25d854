cmake_minimum_required(VERSION 3.25)
project(lanefold VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Reductions with the same bits on any hardware")

option(LANEFOLD_BUILD_TESTS "Build the tests" OFF)
option(LANEFOLD_ALL_TESTS "With the tests, build those that take longest too" ON)
option(LANEFOLD_BUILD_EXAMPLES "Build the examples and the demo" ${LANEFOLD_BUILD_TESTS})
option(LANEFOLD_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(LANEFOLD_BUILD_PYTHON "Build the Python package" OFF)
option(LANEFOLD_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(LANEFOLD_SANITIZER)
  include(cmake/sanitize.cmake)
endif()
include(GNUInstallDirs)
include(cmake/highway.cmake)
find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG QUIET COMPONENTS context)

# A static library of the sources in the given folders of src/.
function(_lanefold_add_library target name)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${target} STATIC ${sources})
  add_library(lanefold::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src)
  # The kernels keep their bits under a parent project's fast-math, and their speed under no build type.
  target_compile_options(${target} PRIVATE -Wall -Wextra -fno-fast-math -ffp-contract=off
                                           -fno-trapping-math -fno-semantic-interposition
                                           $<$<CONFIG:>:-O2>)
endfunction()

_lanefold_add_library(lanefold lanefold core cpu gpu)
target_link_libraries(lanefold PUBLIC Threads::Threads PRIVATE hwy::hwy)
# Not cuda_std_20, which Debian 12's CMake cannot give to nvcc.
target_compile_options(lanefold INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)

if(TARGET Boost::context)
  _lanefold_add_library(lanefold_sim sim sim)
  target_link_libraries(lanefold_sim PUBLIC lanefold PRIVATE Boost::context)
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT LANEFOLD_INSTALL)
    set_target_properties(lanefold_sim PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
else()
  message(STATUS "lanefold: Boost.Context was not found, so there is no lanefold::sim")
endif()

if(LANEFOLD_INSTALL)
  include(cmake/install.cmake)
endif()

if(LANEFOLD_BUILD_TESTS OR LANEFOLD_BUILD_EXAMPLES OR LANEFOLD_BUILD_BENCHMARKS)
  include(cmake/programs.cmake)
endif()
if(LANEFOLD_BUILD_TESTS)
  enable_testing()
  # GCC compiles a test fastest at -Og, and with memory to spare for its garbage.
  set(LANEFOLD_QUICK_COMPILE -Og)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    list(APPEND LANEFOLD_QUICK_COMPILE --param=ggc-min-heapsize=786432)
  endif()
  if(CMAKE_CROSSCOMPILING)
    add_subdirectory(tests/aarch64)
  else()
    include(cmake/testing.cmake)
    add_subdirectory(tests)
  endif()
endif()
if(LANEFOLD_BUILD_EXAMPLES)
  lanefold_add_subdirectories(examples examples/demo)
endif()
if(LANEFOLD_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(LANEFOLD_BUILD_PYTHON)
  add_subdirectory(python)
endif()
