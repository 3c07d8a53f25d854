// `hardware_port`: the port of the GPU that the file is compiled for, if any.
#pragma once

#include <lanefold/port/compiler.hpp>

#if defined(LF_DETAIL_HIP)
#include <lanefold/port/hip.hpp>
#elif defined(LF_DETAIL_CUDA)
#include <lanefold/port/cuda.hpp>
#endif
