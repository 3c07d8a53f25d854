// What code inside a kernel needs: operators, groups and SIMD lanes. It compiles under NVRTC.
#pragma once

#include <lanefold/group/reduce.hpp>
#include <lanefold/operators.hpp>
#include <lanefold/simd/reduce.hpp>
