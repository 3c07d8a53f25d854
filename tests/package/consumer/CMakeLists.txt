# A user's project. MANUAL is a folder with the CMake of the manual's pages, which fetches lanefold
# if FETCHED is set, and else finds the installed one.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()

macro(link_as_in page target)
  set(app ${target})
  include(${MANUAL}/${page}.cmake)
endmacro()

add_executable(on_cpu on_cpu.cpp)
link_as_in(README on_cpu)
add_test(NAME on_cpu COMMAND on_cpu)

# A plug-in needs the static library to be position-independent.
add_library(plug_in MODULE on_cpu.cpp)

if(FETCHED)
  target_link_libraries(plug_in PRIVATE lanefold::lanefold)

  get_directory_property(targets DIRECTORY ${lanefold_SOURCE_DIR} BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY ${lanefold_SOURCE_DIR} SUBDIRECTORIES)
  list(FILTER folders EXCLUDE REGEX "highway-src$")
  if(NOT targets STREQUAL "lanefold" OR folders OR CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "lanefold added more than its library: ${targets} ${folders}")
  endif()
  return()
endif()

link_as_in(guide plug_in)

find_package(lanefold 0.1 REQUIRED COMPONENTS sim)
add_executable(on_sim on_sim.cpp)
target_link_libraries(on_sim PRIVATE lanefold::sim)
add_test(NAME on_sim COMMAND on_sim)

find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(on_mpi on_mpi.cpp)
  link_as_in(mpi on_mpi)
endif()
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_library(on_gpu STATIC on_gpu.cu)
  target_link_libraries(on_gpu PRIVATE lanefold::lanefold)
endif()
