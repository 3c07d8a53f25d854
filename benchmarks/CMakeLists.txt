# Makes bin/<name>, which runs <name>.py with the given options, and with the package just built.
function(lanefold_add_python_benchmark name)
  if(LANEFOLD_BUILD_PYTHON)
    find_package(Python REQUIRED COMPONENTS Interpreter)
    string(JOIN "' '" command ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py ${ARGN})
    file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}
         CONTENT "#!/bin/sh\nPYTHONPATH='${PROJECT_BINARY_DIR}/site' exec '${command}' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE WORLD_READ WORLD_EXECUTE)
  endif()
endfunction()

lanefold_add_subdirectories(*)
