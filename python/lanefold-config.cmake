# Defines lanefold::lanefold from the files of the Python package, where this lies in _cmake/.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

if(lanefold_FIND_REQUIRED_sim)
  set(lanefold_FOUND FALSE)
  set(lanefold_NOT_FOUND_MESSAGE "the Python package has no simulator; install lanefold with CMake")
elseif(NOT TARGET lanefold::lanefold)
  get_filename_component(_lanefold_package ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
  file(GLOB _lanefold_highway ${_lanefold_package}/_lib/libhwy.*)
  add_library(lanefold::lanefold STATIC IMPORTED)
  set_target_properties(lanefold::lanefold PROPERTIES
    IMPORTED_LOCATION ${_lanefold_package}/_lib/liblanefold.a
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>
    INTERFACE_INCLUDE_DIRECTORIES ${_lanefold_package}/_include
    INTERFACE_LINK_LIBRARIES "Threads::Threads;${_lanefold_highway}")
endif()
