# The build type Sanitize, for Clang. LANEFOLD_SANITIZER is `thread`, or `address`, which brings
# UndefinedBehaviorSanitizer with it.
set(CMAKE_CXX_FLAGS_SANITIZE -O1)
# Highway then forces no inlining, and the kernels compile with their checks in a quarter of the time.
add_compile_options(-U__OPTIMIZE__)

if(LANEFOLD_SANITIZER STREQUAL thread)
  set(sanitizers -fsanitize=thread)
  # The kernels share nothing between threads, so one target serves.
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC)
else()
  # The three left out check virtual calls, or repeat what AddressSanitizer does.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=function,vptr,object-size
                 -fno-sanitize-recover=all)
  # Checking the arithmetic of the tests and of other libraries would take longer than the rest.
  set(unchecked ${PROJECT_BINARY_DIR}/unchecked.txt)
  file(CONFIGURE OUTPUT ${unchecked} CONTENT [=[
[undefined]
src:@PROJECT_SOURCE_DIR@/tests/*
src:*/include/c++/*
src:*/include/gtest/*
src:*/include/hwy/*
]=] @ONLY)
  # Finding a use after return takes a second stack of a megabyte or more for each simulated thread.
  add_compile_options(-fsanitize-ignorelist=${unchecked} -fsanitize-address-use-after-return=never)
  # One target with vectors and one without.
  add_compile_definitions("HWY_BROKEN_TARGETS=(HWY_SSE4|HWY_AVX3)")
endif()

# The tests ask by GCC's macros.
string(TOUPPER __SANITIZE_${LANEFOLD_SANITIZER}__ macro)
add_compile_definitions(${macro})
add_compile_options(${sanitizers})
add_link_options(${sanitizers})
