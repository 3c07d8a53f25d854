// The CUDA port.
#pragma once

#include <lanefold/port/common.hpp>

/// Declares a kernel that is launched with at most `threads` threads, and keeps its registers low
/// enough for `blocks` blocks a processor.
#define LF_DETAIL_KERNEL(threads, blocks) __global__ __launch_bounds__(threads, blocks)
/// A kernel parameter that is indexed where it lies, not copied for each thread.
#define LF_DETAIL_PARAMETER const __grid_constant__

namespace lanefold::detail {

struct hardware_port : common_port {
  static constexpr int wave_size = 32;
  static constexpr bool has_reported_wave_size = true;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  static constexpr bool reduces_words = true;
#else
  static constexpr bool reduces_words = false;
#endif

  LF_DEVICE static uint32_t shuffle(uint64_t members, uint32_t word, int lane, site /*at*/) {
    return __shfl_sync(static_cast<unsigned>(members), word, lane);
  }
  LF_DEVICE static uint32_t shuffle_xor(uint64_t members, uint32_t word, int flip, site /*at*/) {
    return __shfl_xor_sync(static_cast<unsigned>(members), word, flip);
  }
  LF_DEVICE static uint64_t ballot(uint64_t members, bool vote, site /*at*/) {
    return __ballot_sync(static_cast<unsigned>(members), vote) & members;
  }
  LF_DEVICE static void wave_sync(uint64_t members, site /*at*/) {
    __syncwarp(static_cast<unsigned>(members));
  }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  template <word_op Operation>
  LF_DEVICE static uint32_t reduce_words(uint64_t members, uint32_t word, site /*at*/) {
    const auto mask = static_cast<unsigned>(members);
    if constexpr (Operation == word_op::add) return __reduce_add_sync(mask, word);
    if constexpr (Operation == word_op::min) return __reduce_min_sync(mask, word);
    if constexpr (Operation == word_op::max) return __reduce_max_sync(mask, word);
    if constexpr (Operation == word_op::bit_and) return __reduce_and_sync(mask, word);
    if constexpr (Operation == word_op::bit_or) return __reduce_or_sync(mask, word);
    if constexpr (Operation == word_op::bit_xor) return __reduce_xor_sync(mask, word);
  }
#endif

  LF_DEVICE static granule read(const granule* from) {
    return bit_cast<granule>(__ldg(reinterpret_cast<const uint4*>(from)));
  }

  LF_DEVICE static void prefetch(const void* address) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
  }

  LF_DEVICE static uint32_t opaque(uint32_t word) {
    asm volatile("" : "+r"(word));
    return word;
  }

  LF_DEVICE static bool arrive(uint32_t* ticket, uint32_t count) {
    uint32_t before = 0;
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(ticket), "r"(count - 1)
                 : "memory");
    return before == count - 1;
  }

  LF_DEVICE static void post(uint64_t* to, uint64_t letter) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(to), "l"(letter) : "memory");
  }
  LF_DEVICE static uint64_t peek(const uint64_t* at) {
    uint64_t letter = 0;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(letter) : "l"(at) : "memory");
    return letter;
  }
};

}  // namespace lanefold::detail
