// lanefold: reductions with the same bits on any hardware. Under nvcc or hipcc this adds `lf::gpu`.
#pragma once

// First, since it checks the version of the language.
#include <lanefold/port/compiler.hpp>

#include <lanefold/core/accumulator.hpp>
#include <lanefold/core/axes_accumulator.hpp>
#include <lanefold/core/keys.hpp>
#include <lanefold/core/reduce.hpp>
#include <lanefold/core/scan.hpp>
#include <lanefold/cpu/cpu.hpp>
#include <lanefold/group/launch.hpp>
#include <lanefold/kernel.hpp>

#if defined(LF_HAS_GPU)
#include <lanefold/gpu/executor.hpp>
#endif
