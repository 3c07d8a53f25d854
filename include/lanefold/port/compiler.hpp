// What the compilers spell differently. Every header that a kernel sees builds on this one and
// includes no standard header, because NVRTC has none.
#pragma once

#if __cplusplus <= 201703L
// A missing file stops the compiler at once, where #error would let a thousand errors follow.
#include "lanefold needs C++20: compile with -std=c++20"
#endif

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define LF_DETAIL_HIP 1
#elif defined(__CUDACC__)
#define LF_DETAIL_CUDA 1
#endif

#if defined(LF_DETAIL_HIP) || defined(LF_DETAIL_CUDA)
/// Defined when the file is compiled for a GPU, so that `lf::gpu` exists.
#define LF_HAS_GPU 1
#define LF_HOST_DEVICE __host__ __device__
#define LF_DEVICE __device__
#else
#define LF_HOST_DEVICE
#define LF_DEVICE
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define LF_DETAIL_DEVICE_PASS 1
/// Marks a function for the host and the device, and inlines it on the device.
#define LF_INLINE __host__ __device__ __forceinline__
#define LF_DETAIL_UNROLL_7 _Pragma("unroll 7")
#define LF_DETAIL_ROLLED _Pragma("unroll 1")
#else
#define LF_INLINE LF_HOST_DEVICE inline
#define LF_DETAIL_UNROLL_7
#define LF_DETAIL_ROLLED
#endif

// hipcc unrolls loops over a thread's arrays by itself, and warns of each request that it cannot
// meet.
#if defined(__CUDA_ARCH__)
#define LF_DETAIL_UNROLL _Pragma("unroll")
#else
#define LF_DETAIL_UNROLL
#endif

// Marks a deduction guide for the host and the device. From 22 on, clang takes it so and objects.
#if defined(__clang__) && __clang_major__ >= 22
#define LF_DETAIL_GUIDE
#else
#define LF_DETAIL_GUIDE LF_HOST_DEVICE
#endif

// A namespace-scope object that device code may take by reference.
#if defined(__CUDA_ARCH__)
#define LF_DETAIL_CONSTANT static __device__ constexpr
#else
#define LF_DETAIL_CONSTANT inline constexpr
#endif

// Lets the next template call host-only code when it runs on the host. ops/device_check.hpp makes
// the same call an error when it would run on the GPU.
#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
#define LF_DETAIL_CALLS_USER_CODE _Pragma("nv_exec_check_disable")
#else
#define LF_DETAIL_CALLS_USER_CODE
#endif

#if defined(__CUDACC_RTC__)
#define LF_DETAIL_FREESTANDING 1
namespace lanefold::detail {
using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
}  // namespace lanefold::detail
#else
#include <cstdint>
namespace lanefold::detail {
using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;
}  // namespace lanefold::detail
#endif

// The vendors' half types, named without their headers.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct __half;
struct __nv_bfloat16;
struct __hip_bfloat16;
struct hip_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)

namespace lanefold::detail {

/// Whether this pass takes a call of a host-only function from code for both host and device.
#if defined(LF_DETAIL_CUDA) && defined(LF_DETAIL_DEVICE_PASS)
inline constexpr bool lets_host_calls_pass = true;
#else
inline constexpr bool lets_host_calls_pass = false;
#endif

template <class T>
inline constexpr bool vendor_float16 = false;
template <>
inline constexpr bool vendor_float16<::__half> = true;

template <class T>
inline constexpr bool vendor_bfloat16 = false;
template <>
inline constexpr bool vendor_bfloat16<::__nv_bfloat16> = true;
template <>
inline constexpr bool vendor_bfloat16<::__hip_bfloat16> = true;
template <>
inline constexpr bool vendor_bfloat16<::hip_bfloat16> = true;

template <class To, class From>
LF_INLINE constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

/// The `T` in memory that holds another type. A host compiler must be told that the two alias, and
/// a GPU compiler must see the alignment of `T`.
template <class T>
LF_INLINE T copy_from(const T* from) {
#if defined(__CUDA_ARCH__)
  return *from;
#else
  T value;
  __builtin_memcpy(&value, from, sizeof(T));
  return value;
#endif
}
/// Likewise, stores the bytes of `value` as a `T`.
template <class T, class From>
LF_INLINE void copy_to(T* to, const From& value) {
  static_assert(sizeof(T) == sizeof(From));
#if defined(__CUDA_ARCH__)
  *to = __builtin_bit_cast(T, value);
#else
  __builtin_memcpy(to, &value, sizeof(T));
#endif
}

}  // namespace lanefold::detail
