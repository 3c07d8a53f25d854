# A user's project. With REPOSITORY it fetches lanefold, and else it finds the installed one.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(lanefold GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(lanefold)

  get_directory_property(targets DIRECTORY ${lanefold_SOURCE_DIR} BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY ${lanefold_SOURCE_DIR} SUBDIRECTORIES)
  list(FILTER folders EXCLUDE REGEX "highway-src$")
  if(NOT targets STREQUAL "lanefold" OR folders OR CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "lanefold added more than its library: ${targets} ${folders}")
  endif()
else()
  find_package(lanefold 0.1 REQUIRED COMPONENTS sim)
endif()

enable_testing()

function(add_consumer name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_consumer(on_cpu on_cpu.cpp lanefold::lanefold)
# A plug-in needs the static library to be position-independent.
add_library(plug_in MODULE on_cpu.cpp)
target_link_libraries(plug_in PRIVATE lanefold::lanefold)

if(NOT REPOSITORY)
  add_consumer(on_sim on_sim.cpp lanefold::sim)
endif()
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_library(on_gpu STATIC on_gpu.cu)
  target_link_libraries(on_gpu PRIVATE lanefold::lanefold)
endif()
