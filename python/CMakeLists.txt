# The package: the native module, its Python, and the C++ library. NVRTC compiles the headers too.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The operators are most of the module, and are the same for every version of Python.
file(GLOB operator_sources CONFIGURE_DEPENDS src/cpu/*_part.cpp src/cpu/*_parts.cpp src/cpu/passes.cpp)
add_library(lanefold_operators OBJECT ${operator_sources})
set_target_properties(lanefold_operators PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                    CXX_VISIBILITY_PRESET hidden)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM sources ${operator_sources})
# From Python 3.12 on, a wheel's module has the stable ABI.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_compile_definitions(_core PRIVATE LF_DETAIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE lanefold_operators ${CMAKE_DL_LIBS})
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/_lib)

foreach(target IN ITEMS lanefold_operators _core)
  target_include_directories(${target} PRIVATE src ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE lanefold)
  target_compile_options(${target} PRIVATE -O2 -Wall -Wextra -fno-fast-math -ffp-contract=off
                                           -fno-trapping-math -fno-math-errno)
endforeach()
if(LANEFOLD_BUILD_TESTS AND NOT LANEFOLD_BUILD_BENCHMARKS)
  target_compile_options(_core PRIVATE ${LANEFOLD_QUICK_COMPILE} -DLF_DETAIL_ONE_CLONE)
  if(NOT LANEFOLD_ALL_TESTS)
    target_compile_options(lanefold_operators PRIVATE ${LANEFOLD_QUICK_COMPILE} -DLF_DETAIL_ONE_CLONE)
  endif()
endif()

set(into COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _core LIBRARY DESTINATION lanefold ${into})
install(DIRECTORY lanefold DESTINATION . ${into} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/lanefold src/kernel
        DESTINATION lanefold/_include ${into})
install(FILES $<TARGET_FILE:lanefold> DESTINATION lanefold/_lib ${into})
install(FILES lanefold-config.cmake ${PROJECT_BINARY_DIR}/lanefold-config-version.cmake
        DESTINATION lanefold/_cmake ${into})

# A wheel holds no links, so a shared Highway goes in under the name that the module asks for.
get_target_property(highway_type hwy::hwy TYPE)
if(highway_type STREQUAL SHARED_LIBRARY)
  set(highway_name RENAME $<TARGET_SONAME_FILE_NAME:hwy::hwy>)
endif()
install(FILES $<TARGET_FILE:hwy::hwy> DESTINATION lanefold/_lib ${highway_name} ${into})
install(FILES highway-license.txt DESTINATION lanefold/_lib ${into})

if(LANEFOLD_BUILD_TESTS OR LANEFOLD_BUILD_BENCHMARKS)
  set(site ${PROJECT_BINARY_DIR}/site)
  add_custom_target(site ALL DEPENDS _core
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${site}
    COMMAND ${CMAKE_COMMAND} --install ${CMAKE_CURRENT_BINARY_DIR} --component python
            --prefix ${site} > ${site}.log)
endif()
if(LANEFOLD_BUILD_TESTS)
  # Debian's static Boost.Context cannot go in a shared library.
  find_library(LANEFOLD_SHARED_CONTEXT libboost_context.so REQUIRED)
  add_library(simulated_driver SHARED tests/simulated_driver.cpp $<TARGET_OBJECTS:lanefold_sim>)
  target_link_libraries(simulated_driver PRIVATE lanefold ${LANEFOLD_SHARED_CONTEXT} ${CMAKE_DL_LIBS})
  set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY simulated)

  file(GLOB tests CONFIGURE_DEPENDS tests/test_*.py)
  foreach(test IN LISTS tests)
    cmake_path(GET test STEM name)
    add_test(NAME python.${name} COMMAND ${Python_EXECUTABLE} -m pytest -q ${test})
    # A file whose tests were all skipped counts as skipped.
    set_tests_properties(python.${name} PROPERTIES ENVIRONMENT PYTHONPATH=${site} TIMEOUT 900
                         SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
  endforeach()
  set_property(TEST python.test_simulated_gpu APPEND PROPERTY
               ENVIRONMENT LANEFOLD_SIMULATED_DRIVER=$<TARGET_SONAME_FILE:simulated_driver>)
endif()
