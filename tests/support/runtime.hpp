// The GPU runtime under one spelling: `GPU_API(Malloc)` is cudaMalloc or hipMalloc.
#pragma once

#include <stdexcept>

#include <lanefold/port/compiler.hpp>

#if defined(LF_DETAIL_HIP)
#define GPU_API(name) hip##name
#elif defined(LF_DETAIL_CUDA)
#define GPU_API(name) cuda##name
#endif

#if defined(LF_HAS_GPU)
namespace test {

inline void check(GPU_API(Error_t) status) {
  if (status != GPU_API(Success)) throw std::runtime_error(GPU_API(GetErrorString)(status));
}

}  // namespace test
#endif
