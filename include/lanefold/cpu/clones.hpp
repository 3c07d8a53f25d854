// Loops in headers are compiled once for each width of vector, and one is chosen at run time.
#pragma once

#include <lanefold/port/ieee.hpp>

// GCC's -O2 vectorises only loops of known length, and with AVX-512 it would fuse a user's
// multiplications into additions. Without `noipa`, GCC 12 takes some optimised loops for reads of a
// null pointer, concludes that they write nothing, and drops the call.
#if defined(__clang__)
#define LF_DETAIL_VECTORISED __attribute__((flatten, noinline))
#define LF_DETAIL_INDEPENDENT
#define LF_DETAIL_ONE_VECTOR
#else
#define LF_DETAIL_VECTORISED                                                                    \
  __attribute__((flatten, noipa,                                                                \
                 optimize(LF_DETAIL_STRICT_OPTIONS "tree-vectorize", "vect-cost-model=dynamic", \
                          "fp-contract=off")))
#if defined(__NVCC__)
#define LF_DETAIL_INDEPENDENT
#define LF_DETAIL_ONE_VECTOR                                                             \
  _Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 1675") _Pragma("GCC unroll 1") \
      _Pragma("nv_diagnostic pop")
#else
/// No pass of the next loop reads what another writes.
#define LF_DETAIL_INDEPENDENT _Pragma("GCC ivdep")
/// The next loop is over the lanes of a vector. Once it is unrolled, GCC keeps its branches.
#define LF_DETAIL_ONE_VECTOR _Pragma("GCC unroll 1")
#endif
#endif

namespace lanefold::detail::on_cpu {

/// The compiler's own vector. None is passed by value, which depends on the instruction set.
template <class Lane, int Bytes>
struct vector_of {
  typedef Lane type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using)
};

/// Clang would take a shuffled vector apart into its lanes, and put it together again slowly.
template <class Vector>
void keep_whole(Vector& /*v*/) {}
#if defined(__clang__) && defined(__x86_64__) && !defined(LF_DETAIL_DEVICE_PASS)
template <class Vector>
  requires(sizeof(Vector) == 32)
__attribute__((target("avx2"))) void keep_whole(Vector& v) {
  asm("" : "+x"(v));
}
#endif

enum class clone { baseline, avx2, avx512 };
clone widest_clone();

template <class Loop>
LF_DETAIL_VECTORISED void baseline_clone(const Loop& loop) {
  LF_DETAIL_STAY_STRICT
  loop();
}

#if defined(__x86_64__) && !defined(LF_DETAIL_DEVICE_PASS)
template <class Loop>
LF_DETAIL_VECTORISED __attribute__((target("avx2"))) void avx2_clone(const Loop& loop) {
  LF_DETAIL_STAY_STRICT
  loop();
}

// AVX-512 brings fused multiply-add with it, and clang cannot keep that out of a function that it
// inlines: a user's result would depend on the machine.
#if !defined(__clang__)
template <class Loop>
LF_DETAIL_VECTORISED __attribute__((target("avx512f,avx512vl,avx512dq,avx512bw"))) void
avx512_clone(const Loop& loop) {
  LF_DETAIL_STAY_STRICT
  loop();
}
#endif
#endif

/// Runs `loop()` with the widest vectors that the machine has. Clang inlines only `loop` itself
/// into a clone, so a function that holds its inner loop must be `always_inline`. A file that
/// is compiled with no vectoriser would get equal clones, and may define LF_DETAIL_ONE_CLONE.
template <class Loop>
void vectorised(const Loop& loop) {
#if defined(__x86_64__) && !defined(LF_DETAIL_DEVICE_PASS) && !defined(LF_DETAIL_ONE_CLONE)
  const clone widest = widest_clone();
#if !defined(__clang__)
  if (widest == clone::avx512) return avx512_clone(loop);
#endif
  if (widest != clone::baseline) return avx2_clone(loop);
#endif
  baseline_clone(loop);
}

}  // namespace lanefold::detail::on_cpu
