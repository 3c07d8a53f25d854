// What code inside a kernel needs: operators, groups, atomics and SIMD lanes. It compiles under
// NVRTC.
#pragma once

#include <lanefold/group/reduce.hpp>
#include <lanefold/group/scan.hpp>
#include <lanefold/operators.hpp>
#include <lanefold/port/atomic.hpp>
#include <lanefold/simd/reduce.hpp>
#include <lanefold/simd/scan.hpp>
