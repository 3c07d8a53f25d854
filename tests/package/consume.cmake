# cmake -DWAY=installed|fetched -DSOURCE=... -DBUILD=... -DWORK=... -DCXX=... [-DCUDA=...] -P consume.cmake
#
# Builds and runs consumer/ in WORK, against the project in SOURCE or its build in BUILD.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})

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
  # Compiling the kernels again for each of Highway's targets would prove no more.
  set(options -DREPOSITORY=file://${WORK}/repository -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON
              -DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC)
endif()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B build -DCMAKE_CXX_COMPILER=${CXX} ${options})
run(${CMAKE_COMMAND} --build build)
run(${CMAKE_CTEST_COMMAND} --test-dir build --output-on-failure --no-tests=error)
