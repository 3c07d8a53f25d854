# Builds the project's own programs, each from one source for the host, CUDA and HIP.
include(CheckLanguage)

option(LANEFOLD_CUDA "Build the CUDA programs if nvcc is found" ON)
if(LANEFOLD_CUDA)
  check_language(CUDA)
endif()
if(LANEFOLD_CUDA AND CMAKE_CUDA_COMPILER)
  execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    if(no_gpu)
      set(CMAKE_CUDA_ARCHITECTURES 90-real CACHE STRING "The NVIDIA GPUs to build for")
    else()
      set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "The NVIDIA GPUs to build for")
    endif()
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(LANEFOLD_HAS_CUDA ON)
  if(NOT no_gpu)
    set(LANEFOLD_HAS_GPU ON)
  endif()
  add_custom_target(cuda_suites)
else()
  message(STATUS "lanefold: building no CUDA programs")
endif()

find_program(LANEFOLD_HIPCC hipcc)
find_library(LANEFOLD_HIP_RUNTIME amdhip64 HINTS /opt/rocm/lib)
set(LANEFOLD_HIP_ARCHITECTURES gfx90a gfx1030 CACHE STRING "The AMD GPUs to build for")
if(LANEFOLD_HIPCC AND LANEFOLD_HIP_RUNTIME)
  add_custom_target(hip)
  add_custom_target(hip_suites)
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
function(_lanefold_compile_hip target source)
  set(includes $<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>)
  set(definitions $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  list(TRANSFORM LANEFOLD_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  add_custom_command(
    OUTPUT ${source}.o DEPENDS ${source} DEPFILE ${source}.d
    COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd
            ${LANEFOLD_HIPCC} ${architectures} -O1 -std=c++20 -fPIC -Wall -Wextra
            $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror>
            "-I$<JOIN:${includes},;-I>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
            -MD -MF ${source}.d -c ${source} -o ${source}.o
    COMMAND_EXPAND_LISTS VERBATIM COMMENT "Building HIP object ${source}.o")
  target_sources(${target} PRIVATE ${source}.o)
endfunction()

# lanefold_add_program(<name> SOURCES <file>... [FOR host|cuda|hip...] [LIBRARIES <target>...]
#                      [UNITY] [WITHOUT_A_GPU] [TARGETS <variable>] [BUILT <variable>])
#
# Makes bin/<name> with the host compiler (and lanefold::sim), bin/<name>_cuda with nvcc, and
# bin/<name>_hip with hipcc, as far as FOR asks (default: all) and those compilers exist. UNITY
# compiles the sources as one, so that they share their kernels.
#
# The targets `cuda_suites` and `hip_suites` build the GPU programs. The default target builds a CUDA
# one only where there is a GPU to run it. With WITHOUT_A_GPU it builds it anyway, and the target
# `hip` builds the HIP one. TARGETS receives the targets made, and BUILT those of the default target.
function(lanefold_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "UNITY;WITHOUT_A_GPU" "TARGETS;BUILT" "SOURCES;FOR;LIBRARIES")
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
  set(built)
  if(host IN_LIST arg_FOR)
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:lanefold::sim>)
    list(APPEND targets ${name})
    list(APPEND built ${name})
  endif()
  if(cuda IN_LIST arg_FOR AND LANEFOLD_HAS_CUDA)
    add_executable(${name}_cuda)
    foreach(source IN LISTS arg_SOURCES)
      cmake_path(GET source STEM stem)
      _lanefold_wrap(${folder}/${stem}.cu ${source})
      target_sources(${name}_cuda PRIVATE ${folder}/${stem}.cu)
    endforeach()
    add_dependencies(cuda_suites ${name}_cuda)
    list(APPEND targets ${name}_cuda)
    if(LANEFOLD_HAS_GPU OR arg_WITHOUT_A_GPU)
      list(APPEND built ${name}_cuda)
    else()
      set_target_properties(${name}_cuda PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endif()
  if(hip IN_LIST arg_FOR AND TARGET hip)
    add_executable(${name}_hip EXCLUDE_FROM_ALL)
    set_target_properties(${name}_hip PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${name}_hip PRIVATE ${LANEFOLD_HIP_RUNTIME})
    foreach(source IN LISTS arg_SOURCES)
      cmake_path(GET source STEM stem)
      _lanefold_wrap(${folder}/${stem}.hip ${source})
      _lanefold_compile_hip(${name}_hip ${folder}/${stem}.hip)
    endforeach()
    add_dependencies(hip_suites ${name}_hip)
    if(arg_WITHOUT_A_GPU)
      add_dependencies(hip ${name}_hip)
    endif()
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
  if(arg_BUILT)
    set(${arg_BUILT} ${built} PARENT_SCOPE)
  endif()
endfunction()
