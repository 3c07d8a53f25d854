# The CPU's tests in a cross build: one program, which runs once on each emulated processor.
if(NOT CMAKE_CROSSCOMPILING)
  return()
endif()

set(googletest /usr/src/googletest/googletest)
add_library(googletest STATIC ${googletest}/src/gtest-all.cc)
target_include_directories(googletest SYSTEM PUBLIC ${googletest}/include PRIVATE ${googletest})
target_compile_options(googletest PRIVATE -O0)

file(GLOB cpu_sources CONFIGURE_DEPENDS ../cpu/*.cpp)
lanefold_add_program(aarch64_test FOR host LIBRARIES googletest hwy::hwy
                     SOURCES main.cpp ${cpu_sources} ../whole/known_bits.cpp ../whole/hard_cases.cpp
                             ../simd/lanes.cpp ../simd/loads.cpp)
target_include_directories(aarch64_test PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(aarch64_test PRIVATE TEST_WITHOUT_SIMULATOR)
target_compile_options(aarch64_test PRIVATE ${LANEFOLD_QUICK_COMPILE})
# Below -O2 GCC fuses no multiplication into an addition, which here it may do anywhere. The second
# file's operators multiply and add, so it has the flag that the manual asks of their authors.
set_source_files_properties(../whole/known_bits.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(../cpu/portable.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off")
# Under the emulator, these take longer to run than to compile.
set_source_files_properties(../cpu/kernels.cpp ../whole/hard_cases.cpp PROPERTIES COMPILE_OPTIONS -O1)

# qemu 7.2 aborts when a forked child of a program with threads starts one. The huge arrays would
# take it many minutes.
function(add_processor target bits processor filter)
  add_test(NAME aarch64.${target}.${bits}
           COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu ${processor} $<TARGET_FILE:aarch64_test>
                   ${target} ${bits} --gtest_filter=${filter}-Huge*:*forked*)
endfunction()
function(add_sve bits filter)
  math(EXPR bytes "${bits} / 8")
  add_processor(SVE ${bits} max,pauth=off,sve-default-vector-length=${bytes} ${filter})
endfunction()

add_processor(NEON 128 neoverse-n1 *)
# Every length of SVE runs the same instructions, so each tries the kernels on other types. A kernel
# uses 512 bits at most, which leaves the last length with lanes to spare.
set(always processor.*:KnownBits.*:*.join_subtrees*)
add_sve(128 ${always}:float_kernels/1.*:integer_kernels/1.*:*pairs*doubles:exact_kernel.*doubles*)
string(JOIN : others complex* copies.* norm* position* streams.* sum_kernel.* summary*gives* *pairs*floats)
add_sve(256 ${always}:float_kernels/3.*:integer_kernels/7.*:${others})
add_sve(1024 ${always}:float_kernels/2.*:integer_kernels/3.*:exact_kernel.*floats*:*skip_nans*)
