# Builds the project's own programs, each from one source for the host, CUDA and HIP.
include(CheckLanguage)

option(LANEFOLD_CUDA "Build the CUDA programs if nvcc is found" ON)
if(LANEFOLD_CUDA)
  check_language(CUDA)
endif()
if(LANEFOLD_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
    if(no_gpu)
      set(CMAKE_CUDA_ARCHITECTURES 90-real CACHE STRING "The NVIDIA GPUs to build for")
    else()
      set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "The NVIDIA GPUs to build for")
    endif()
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(LANEFOLD_HAS_CUDA ON)
else()
  message(STATUS "lanefold: building no CUDA programs")
endif()

find_program(LANEFOLD_HIPCC hipcc)
find_library(LANEFOLD_HIP_RUNTIME amdhip64 HINTS /opt/rocm/lib)
set(LANEFOLD_HIP_ARCHITECTURES gfx90a gfx1030 CACHE STRING "The AMD GPUs to build for")
option(LANEFOLD_FULL_HIP "Make a program of every HIP test, the largest too" OFF)
if(LANEFOLD_HIPCC AND LANEFOLD_HIP_RUNTIME)
  add_custom_target(hip)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/mpi.cmake)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Adds each folder that matches a pattern and has a CMakeLists.txt.
function(lanefold_add_subdirectories)
  list(TRANSFORM ARGN APPEND /CMakeLists.txt OUTPUT_VARIABLE patterns)
  file(GLOB lists CONFIGURE_DEPENDS ${patterns})
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Writes a file that includes the given sources. It lets a .cpp be CUDA in one target only.
function(_lanefold_wrap wrapper)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
  string(JOIN "" content ${ARGN})
  file(CONFIGURE OUTPUT ${wrapper} CONTENT "${content}" @ONLY)
endfunction()

# CMake's HIP language does not know Debian's layout, so hipcc is called by hand.
function(_lanefold_run_hipcc target source output)
  set(includes $<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>)
  set(definitions $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  add_custom_command(
    OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.d
    COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd
            ${LANEFOLD_HIPCC} ${ARGN} -std=c++20 -fPIC -Wall -Wextra
            $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror>
            "-I$<JOIN:${includes},;-I>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
            -MD -MF ${output}.d -c ${source} -o ${output}
    COMMAND_EXPAND_LISTS VERBATIM COMMENT "Building HIP object ${output}")
  target_sources(${target} PRIVATE ${output})
endfunction()

function(_lanefold_compile_hip target source brief)
  if(brief)
    foreach(architecture IN LISTS LANEFOLD_HIP_ARCHITECTURES)
      string(MAKE_C_IDENTIFIER ${architecture} name)
      # CMake builds it only under an object's name.
      _lanefold_run_hipcc(${target} ${source} ${source}.${name}.o --offload-arch=${architecture}
                          -O0 --cuda-device-only -emit-llvm -Xclang -disable-llvm-passes)
    endforeach()
  else()
    list(TRANSFORM LANEFOLD_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
    _lanefold_run_hipcc(${target} ${source} ${source}.o ${architectures} -O1)
  endif()
endfunction()

# lanefold_add_program(<name> SOURCES <file>... [FOR host|cuda|hip...] [LIBRARIES <target>...]
#                      [UNITY] [BRIEF_HIP] [TARGETS <variable>])
#
# Makes bin/<name> with the host compiler (and lanefold::sim), bin/<name>_cuda with nvcc, and
# bin/<name>_hip with hipcc, as far as FOR asks (default: all) and those compilers exist. Only the
# target `hip` builds the last. UNITY compiles the sources as one, so that they share their kernels.
# With BRIEF_HIP, hipcc stops at LLVM's code for each architecture, which takes a fifth of the time
# and makes no program, unless LANEFOLD_FULL_HIP is on. The variable receives the targets made.
function(lanefold_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "UNITY;BRIEF_HIP" TARGETS "SOURCES;FOR;LIBRARIES")
  if(NOT arg_FOR)
    set(arg_FOR host cuda hip)
  endif()
  list(TRANSFORM arg_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.sources)
  if(arg_UNITY)
    _lanefold_wrap(${folder}/${name}.cpp ${arg_SOURCES})
    set(arg_SOURCES ${folder}/${name}.cpp)
  endif()

  set(targets)
  if(host IN_LIST arg_FOR)
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:lanefold::sim>)
    list(APPEND targets ${name})
  endif()
  if(cuda IN_LIST arg_FOR AND LANEFOLD_HAS_CUDA)
    add_executable(${name}_cuda)
    foreach(source IN LISTS arg_SOURCES)
      cmake_path(GET source STEM stem)
      _lanefold_wrap(${folder}/${stem}.cu ${source})
      target_sources(${name}_cuda PRIVATE ${folder}/${stem}.cu)
    endforeach()
    list(APPEND targets ${name}_cuda)
  endif()
  if(hip IN_LIST arg_FOR AND TARGET hip)
    if(arg_BRIEF_HIP AND NOT LANEFOLD_FULL_HIP)
      set(brief ON)
      add_library(${name}_hip STATIC EXCLUDE_FROM_ALL)
    else()
      set(brief OFF)
      add_executable(${name}_hip EXCLUDE_FROM_ALL)
    endif()
    set_target_properties(${name}_hip PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${name}_hip PRIVATE ${LANEFOLD_HIP_RUNTIME})
    foreach(source IN LISTS arg_SOURCES)
      cmake_path(GET source STEM stem)
      _lanefold_wrap(${folder}/${stem}.hip ${source})
      _lanefold_compile_hip(${name}_hip ${folder}/${stem}.hip ${brief})
    endforeach()
    add_dependencies(hip ${name}_hip)
    list(APPEND targets ${name}_hip)
  endif()

  foreach(target IN LISTS targets)
    target_link_libraries(${target} PRIVATE lanefold::lanefold ${arg_LIBRARIES})
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>"
      "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;-Xcompiler=-Wall,-Wextra>")
  endforeach()
  if(arg_TARGETS)
    set(${arg_TARGETS} ${targets} PARENT_SCOPE)
  endif()
endfunction()
