// The HIP port, for AMD GPUs. A wave runs in lockstep there, so `members` only trims a ballot.
#pragma once

#include <lanefold/port/common.hpp>

// HIP's second launch bound counts waves, not blocks, and is left to the compiler.
#define LF_DETAIL_KERNEL(threads, blocks) __global__ __launch_bounds__(threads)
#define LF_DETAIL_PARAMETER const

namespace lanefold::detail {

struct hardware_port : common_port {
  // The host pass only checks kernels, so it takes the width that allows most. That may be wrong,
  // so a width is never a kernel's template argument.
#if !defined(LF_DETAIL_DEVICE_PASS)
  static constexpr int wave_size = max_wave_size;
#elif defined(__AMDGCN_WAVEFRONT_SIZE)
  // Deprecated before it was dropped, yet older compilers have no other way to tell.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-pragma"
  static constexpr int wave_size = __AMDGCN_WAVEFRONT_SIZE;
#pragma clang diagnostic pop
#else
  // A target has this built-in only if its waves have 32 lanes.
  static constexpr int wave_size = __has_builtin(__builtin_amdgcn_ballot_w32) ? 32 : 64;
#endif
  /// Whether the runtime reports that size to the host. It knows nothing of -mwavefrontsize64.
#if defined(LF_DETAIL_DEVICE_PASS) && !defined(__GFX8__) && !defined(__GFX9__)
  static constexpr bool has_reported_wave_size = wave_size == 32;
#else
  static constexpr bool has_reported_wave_size = true;
#endif
  static constexpr bool reduces_words = false;

  LF_DEVICE static uint32_t shuffle(uint64_t /*members*/, uint32_t word, int lane, site /*at*/) {
    return __shfl(word, lane, wave_size);
  }
  LF_DEVICE static uint32_t shuffle_xor(uint64_t /*members*/, uint32_t word, int flip,
                                        site /*at*/) {
    return __shfl_xor(word, flip, wave_size);
  }
  LF_DEVICE static uint64_t ballot(uint64_t members, bool vote, site /*at*/) {
    return __ballot(vote) & members;
  }
  LF_DEVICE static void wave_sync(uint64_t /*members*/, site /*at*/) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }

  LF_DEVICE static granule read(const granule* from) { return copy_from(from); }

  LF_DEVICE static void prefetch(const void* /*address*/) {}
  LF_DEVICE static uint32_t opaque(uint32_t word) { return word; }

  LF_DEVICE static bool arrive(uint32_t* ticket, uint32_t count) {
    __threadfence();
    const bool last = arrive_unordered(ticket, count);
    __threadfence();
    return last;
  }

  LF_DEVICE static void post(uint64_t* to, uint64_t letter) {
    __atomic_store_n(to, letter, __ATOMIC_RELAXED);
  }
  LF_DEVICE static uint64_t peek(const uint64_t* at) {
    return __atomic_load_n(at, __ATOMIC_RELAXED);
  }
};

}  // namespace lanefold::detail
