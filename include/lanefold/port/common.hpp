// The part of a port that CUDA and HIP spell alike.
#pragma once

#include <lanefold/port/port.hpp>

namespace lanefold::detail {

struct common_port {
  static constexpr bool is_hardware = true;
  struct site {};

  LF_DEVICE static int thread_rank() {
    return static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
  }
  LF_DEVICE static int block_size() {
    return static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
  }
  LF_DEVICE static int64_t block_index() {
    return blockIdx.x + int64_t{gridDim.x} * (blockIdx.y + int64_t{gridDim.y} * blockIdx.z);
  }
  LF_DEVICE static int64_t block_count() { return int64_t{gridDim.x} * gridDim.y * gridDim.z; }

  LF_DEVICE static void block_sync(site /*at*/) { __syncthreads(); }

  template <class T, class Tag>
  LF_DEVICE static T& shared() {
    // Bytes, since a shared variable may not have a constructor.
    __shared__ __attribute__((aligned(alignof(T)))) unsigned char bytes[sizeof(T)];
    return *reinterpret_cast<T*>(bytes);
  }

  LF_DEVICE static bool arrive_unordered(uint32_t* ticket, uint32_t count) {
    return atomicInc(ticket, count - 1) == count - 1;
  }

  LF_INLINE static void require(bool /*condition*/, const char* /*message*/, site /*at*/) {}
};

}  // namespace lanefold::detail
