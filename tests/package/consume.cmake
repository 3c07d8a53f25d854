# cmake -DWAY=installed|fetched -DSOURCE=... -DBUILD=... -DWORK=... -DCXX=... [-DCUDA=...] -P consume.cmake
#
# Builds and runs consumer/ in WORK, against the project in SOURCE or its build in BUILD. It
# finds and links lanefold with the manual's own CMake.
include(${CMAKE_CURRENT_LIST_DIR}/manual.cmake)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})

# Each page's CMake goes in a file, with a variable in place of the target `app`.
foreach(page IN LISTS pages)
  read_blocks(code ${page} cmake)
  cmake_path(GET page STEM name)
  if(WAY STREQUAL fetched AND name STREQUAL README)
    # That way stands in comments.
    string(REGEX REPLACE "^find_package[^\n]*" "" code "${code}")
    string(REPLACE "\n# " "\n" code "${code}")
    string(REPLACE " URL " " file://${WORK}/repository " code "${code}")
  endif()
  string(REPLACE "(app " "(\${app} " code "${code}")
  if(code)
    file(WRITE ${WORK}/manual/${name}.cmake "${code}")
    list(APPEND written ${name})
  endif()
endforeach()
if(NOT written STREQUAL "README;guide;mpi")
  message(FATAL_ERROR "the pages with CMake, ${written}, are not those that consumer/ uses")
endif()

if(WAY STREQUAL installed)
  # A package must work from wherever it is moved to.
  run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/staged)
  file(RENAME ${WORK}/staged ${WORK}/prefix)
  set(options -DCMAKE_PREFIX_PATH=${WORK}/prefix)
  if(CUDA)
    list(APPEND options -DCMAKE_CUDA_COMPILER=${CUDA})
  endif()
else()
  # A repository of the files as they are now, used with no Boost.
  foreach(entry IN ITEMS CMakeLists.txt benchmarks cmake examples include src tests)
    file(COPY ${SOURCE}/${entry} DESTINATION ${WORK}/repository)
  endforeach()
  run(git init --quiet --initial-branch=main repository)
  run(git -C repository add .)
  run(git -C repository -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false
      commit --quiet --message=snapshot)
  set(ENV{CMAKE_CXX_COMPILER_LAUNCHER} "${CMAKE_CURRENT_LIST_DIR}/reuse-object;${BUILD}")
  set(options -DFETCHED=ON -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON)
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B build -DCMAKE_CXX_COMPILER=${CXX}
    -DMANUAL=${WORK}/manual ${options})
run(${CMAKE_COMMAND} --build build)
run(${CMAKE_CTEST_COMMAND} --test-dir build --output-on-failure --no-tests=error)
