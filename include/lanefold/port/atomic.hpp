// Atomic updates of integers, in a kernel's global or shared memory or on the host.
#pragma once

#include <lanefold/core/traits.hpp>
#include <lanefold/port/port.hpp>

namespace lanefold {
namespace detail {

template <word_op Operation, class T>
LF_INLINE T fetch_and_update(T* target, T value) {
  constexpr bool is_word = integer<T> && (sizeof(T) == 4 || sizeof(T) == 8);
  static_assert(is_word,
                "lanefold: atomics take integers of 32 or 64 bits; a floating-point one "
                "would change its bits from run to run");
  if constexpr (!is_word) {
    return value;
  } else {
#if defined(__CUDA_ARCH__)
    // CUDA spells each size in one way, and has no signed 64-bit sum.
    constexpr bool is_signed = signed_integer<T> && Operation != word_op::add;
    using word = conditional_t<sizeof(T) == 4, conditional_t<is_signed, int, unsigned>,
                               conditional_t<is_signed, long long, unsigned long long>>;
    auto* const at = reinterpret_cast<word*>(target);
    const auto operand = static_cast<word>(value);
    if constexpr (Operation == word_op::add) {
      return static_cast<T>(atomicAdd(at, operand));
    } else {
      return static_cast<T>(Operation == word_op::min ? atomicMin(at, operand)
                                                      : atomicMax(at, operand));
    }
#elif defined(__HIP_DEVICE_COMPILE__)
    constexpr int scope = __HIP_MEMORY_SCOPE_AGENT;
    if (Operation == word_op::add)
      return __hip_atomic_fetch_add(target, value, __ATOMIC_RELAXED, scope);
    return Operation == word_op::min
               ? __hip_atomic_fetch_min(target, value, __ATOMIC_RELAXED, scope)
               : __hip_atomic_fetch_max(target, value, __ATOMIC_RELAXED, scope);
#else
    if (Operation == word_op::add) return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
    T seen = __atomic_load_n(target, __ATOMIC_RELAXED);
    while ((Operation == word_op::min ? value < seen : seen < value) &&
           !__atomic_compare_exchange_n(target, &seen, value, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
    return seen;
#endif
  }
}

}  // namespace detail

// Each returns what `target` held before, and orders no other access to memory.

/// The sum wraps.
template <class T>
LF_INLINE T atomic_add(T* target, detail::plain_t<T> value) {
  return detail::fetch_and_update<detail::word_op::add>(target, value);
}
template <class T>
LF_INLINE T atomic_min(T* target, detail::plain_t<T> value) {
  return detail::fetch_and_update<detail::word_op::min>(target, value);
}
template <class T>
LF_INLINE T atomic_max(T* target, detail::plain_t<T> value) {
  return detail::fetch_and_update<detail::word_op::max>(target, value);
}

}  // namespace lanefold
