// Makes it a compile error to reduce a simd in device code with a host-only function.
//
// ops/device_check.hpp will not do here. The same `reduce` serves the host, and nvcc checks a
// function for both whether or not a kernel calls it. So this check is left to the assembler, which
// sees only code that a kernel reaches.
//
// nvcc takes a call of a host-only function as unreachable, or its result as undefined. The probe
// makes each call between a jump and its label, and in either case the label is optimised away.
// The assembler then reports the label's name. The probe never runs, and the assembler drops it.
#pragma once

#include <lanefold/core/reducer.hpp>

namespace lanefold::detail {

#if defined(__CUDA_ARCH__) && defined(__NVCC__)

/// True of any value. For an undefined one the optimiser picks the bits anew each time, and makes
/// it false.
template <class T>
LF_INLINE bool is_defined(const T& value) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(&value);
  unsigned seen = __is_empty(T);
  LF_DETAIL_UNROLL
  for (int k = 0; k < lesser<int>(sizeof(T), 16); ++k) seen |= (bytes[k] & 1U) | (~bytes[k] & 1U);
  return seen != 0;
}

/// Makes each call of a user's code in `reducer`, with arguments from `memory`.
template <class R>
LF_INLINE bool calls_are_defined(const R& reducer, const void* memory) {
  using state = typename R::state;
  if constexpr (is_fused<R>) {
    bool all = true;
    for_each_index<R::count>(
        [&]<int I>(constant<I>) { all &= calls_are_defined(get<I>(reducer.parts), memory); });
    return all;
  } else if constexpr (is_mapped<R>) {
    using T = conditional_t<sees_mask<decltype(R::function)>, typename R::value,
                            unmasked_t<typename R::value>>;
    return is_defined(detail::call(reducer.function, *static_cast<const T*>(memory))) &
           calls_are_defined(reducer.inner, memory);
  } else if constexpr (is_finished<R>) {
    return is_defined(reducer.finish(*static_cast<const state*>(memory))) &
           calls_are_defined(reducer.inner, memory);
  } else if constexpr (requires { reducer.leaf; }) {
    return calls_are_defined(reducer.leaf, memory);
  } else {
    const auto* states = static_cast<const state*>(memory);
    return is_defined(reducer.lift(*static_cast<const typename R::value*>(memory), 0)) &
           is_defined(reducer.combine(states[0], states[1])) &
           is_defined(reducer.finish(states[0]));
  }
}

template <class R>
__device__ __noinline__ void probe_calls(const void* memory) {
  asm volatile("bra lanefold_simd_reduce_needs_a_function_marked_LF_HOST_DEVICE;" ::: "memory");
  if (calls_are_defined(*static_cast<const R*>(memory), memory)) {
    asm volatile("lanefold_simd_reduce_needs_a_function_marked_LF_HOST_DEVICE:" ::: "memory");
  }
}

#endif

/// Built-ins need no probe.
template <class Op, class R>
LF_INLINE void probe_on_device(const R& /*reducer*/) {
#if defined(__CUDA_ARCH__) && defined(__NVCC__)
  if constexpr (!requires { requires Op::_is_builtin && number<result_of<R>>; }) {
    const void* never = nullptr;
    asm("mov.u64 %0, 0;" : "=l"(never));
    if (never != nullptr) probe_calls<R>(never);
  }
#endif
}

}  // namespace lanefold::detail
