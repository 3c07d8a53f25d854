# cmake -DSOURCE=... -DWORK=... -DCXX=... -P commands.cmake
#
# Runs the manual's shell commands in a copy of the project; each must install the package. Those of
# ./run, which is what runs this test, only have to exist.
include(${CMAKE_CURRENT_LIST_DIR}/manual.cmake)

file(REMOVE_RECURSE ${WORK})
foreach(entry IN ITEMS CMakeLists.txt CMakePresets.json cmake include src)
  file(COPY ${SOURCE}/${entry} DESTINATION ${WORK})
endforeach()
file(READ ${SOURCE}/run script)

set(ENV{CXX} ${CXX})
set(ENV{DESTDIR} ${WORK}/root)
# Optimising the kernels again, for each of Highway's targets, would prove no more.
set(ENV{CMAKE_TOOLCHAIN_FILE} ${WORK}/quick.cmake)
file(WRITE ${WORK}/quick.cmake [[set(CMAKE_CXX_FLAGS_RELEASE -DHWY_COMPILE_ONLY_STATIC CACHE STRING "")]])

set(ran OFF)
foreach(page IN LISTS pages)
  read_blocks(text ${page} sh)
  string(REGEX MATCHALL "[^\n]+" commands "${text}")
  foreach(command IN LISTS commands)
    if(command MATCHES "^\\./run ([a-z0-9]+)")
      if(NOT script MATCHES "\n  ([a-z0-9]+ \\| )*${CMAKE_MATCH_1}( \\| [a-z0-9]+)*\\)\n")
        message(FATAL_ERROR "${page} has a command that ./run lacks: ${command}")
      endif()
    elseif(command MATCHES "^cmake ")
      file(REMOVE_RECURSE $ENV{DESTDIR})
      execute_process(COMMAND sh -c "${command}" WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)
      file(GLOB_RECURSE package $ENV{DESTDIR}/lanefold-config.cmake)
      if(NOT package)
        message(FATAL_ERROR "${page} has a command that installs no package: ${command}")
      endif()
      set(ran ON)
    else()
      message(FATAL_ERROR "${page} has a command that no test runs: ${command}")
    endif()
  endforeach()
endforeach()
if(NOT ran)
  message(FATAL_ERROR "the manual does not say how to install")
endif()
