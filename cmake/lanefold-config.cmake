# Defines lanefold::lanefold, and lanefold::sim if it was installed and Boost.Context is found.
# `find_package(lanefold REQUIRED COMPONENTS sim)` insists on the latter.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(hwy CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/lanefold-targets.cmake)

if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/lanefold_sim-targets.cmake)
  find_package(Boost 1.74 CONFIG QUIET COMPONENTS context)
  if(TARGET Boost::context)
    include(${CMAKE_CURRENT_LIST_DIR}/lanefold_sim-targets.cmake)
  endif()
endif()

foreach(_lanefold_part IN LISTS lanefold_FIND_COMPONENTS)
  if(lanefold_FIND_REQUIRED_${_lanefold_part} AND NOT TARGET lanefold::${_lanefold_part})
    set(lanefold_FOUND FALSE)
    set(lanefold_NOT_FOUND_MESSAGE
        "lanefold::${_lanefold_part} is not available; the one component, sim, needs Boost.Context")
  endif()
endforeach()
