// All the floating-point arithmetic of the built-in operators. It stays IEEE 754's when the user's
// file is compiled with fast-math, so no other header applies an operator to a float or a double.
//
//   g++     These functions have strict options of their own. Only a loop that has them too inlines
//           them, and elsewhere they are calls.
//   clang   A pragma makes each operation strict. It still believes that no function takes or gives
//           a NaN or an infinity, so values that may be one are hidden from it.
//   nvcc    Where it would flush subnormals or approximate, the instruction is written in PTX.
#pragma once

#include <lanefold/core/traits.hpp>

#if !defined(LF_DETAIL_DEVICE_PASS) && !defined(__clang__) &&                           \
    (__FINITE_MATH_ONLY__ || defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || \
     defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__))
/// More arguments for g++'s `optimize` attribute.
#define LF_DETAIL_STRICT_OPTIONS                                                \
  "no-unsafe-math-optimizations", "no-finite-math-only", "no-associative-math", \
      "no-reciprocal-math", "signed-zeros", "no-trapping-math",
/// Makes a function strict, with all that it calls.
#define LF_DETAIL_STRICT \
  __attribute__((flatten, optimize(LF_DETAIL_STRICT_OPTIONS "fp-contract=off")))
/// Opens a strict function that has no arithmetic of its own. g++ would give such a one the options
/// of the first function with a float that it inlines.
#define LF_DETAIL_STAY_STRICT   \
  volatile float own_float = 0; \
  own_float = -own_float;
#else
#define LF_DETAIL_STAY_STRICT
#define LF_DETAIL_STRICT_OPTIONS
#define LF_DETAIL_STRICT
#endif

#if defined(__clang__) && !defined(LF_DETAIL_DEVICE_PASS) && !defined(__NVCC__)
#define LF_DETAIL_CLANG_ON_HOST 1
#pragma float_control(precise, on, push)
#endif

#if defined(__CUDA_ARCH__) && (defined(__NVCC__) || defined(__CUDACC_RTC__))
// The compiler replaces a call with the value of one of its options.
extern "C" __device__ int __nvvm_reflect(const char*);  // NOLINT(bugprone-reserved-identifier)
namespace lanefold::detail::ieee {
LF_INLINE constexpr bool flushes_floats() {
  return !__builtin_is_constant_evaluated() && __nvvm_reflect("__CUDA_FTZ") != 0;
}
}  // namespace lanefold::detail::ieee
/// Where floats are flushed, returns the `Result` that the PTX leaves in %0.
#define LF_DETAIL_UNFLUSHED(condition, Result, constraint, ptx, ...) \
  if constexpr (condition) {                                         \
    if (flushes_floats()) {                                          \
      Result result{};                                               \
      asm(ptx : constraint(result) : __VA_ARGS__);                   \
      return result;                                                 \
    }                                                                \
  }
#else
#define LF_DETAIL_UNFLUSHED(...)
#endif
#define LF_DETAIL_BINARY(instruction) \
  LF_DETAIL_UNFLUSHED((same<T, float>), float, "=f", instruction " %0, %1, %2;", "f"(a), "f"(b))
#define LF_DETAIL_COMPARISON(relation)                                                            \
  LF_DETAIL_UNFLUSHED((same<T, float>), int, "=r",                                                \
                      "{ .reg .pred p; setp." relation ".f32 p, %1, %2; selp.s32 %0, 1, 0, p; }", \
                      "f"(a), "f"(b))

namespace lanefold::detail::ieee {

/// Under clang's fast-math, makes the compiler forget what it knows or assumes of `x`.
template <class T>
LF_INLINE constexpr void hide([[maybe_unused]] T& x) {
#if defined(LF_DETAIL_CLANG_ON_HOST) && __FINITE_MATH_ONLY__
  if constexpr (!integer_or_bool<T>) {
    if (!__builtin_is_constant_evaluated()) asm("" : "+m"(x));
  }
#endif
}

// `T` may also be an integer, a complex number or a vector register.

template <class T>
LF_DETAIL_STRICT LF_INLINE constexpr T add(T a, T b) {
  LF_DETAIL_BINARY("add.rn.f32")
  return a + b;
}
template <class T>
LF_DETAIL_STRICT LF_INLINE constexpr T subtract(T a, T b) {
  LF_DETAIL_BINARY("sub.rn.f32")
  return a - b;
}
/// A compiler may fuse it into a sum that follows; see `rounded_product`.
template <class T>
LF_DETAIL_STRICT LF_INLINE constexpr T multiply(T a, T b) {
  LF_DETAIL_BINARY("mul.rn.f32")
  return a * b;
}
template <class T>
LF_DETAIL_STRICT LF_INLINE constexpr T negate(T x) {
  LF_DETAIL_UNFLUSHED((same<T, float>), float, "=f", "neg.f32 %0, %1;", "f"(x))
  return -x;
}

/// What rounding takes from a + b, by Knuth's method. If the sum is not finite: NaN.
LF_INLINE double error_of_sum(double a, double b) {
  const double sum = add(a, b), b_part = subtract(sum, a);
  return add(subtract(a, subtract(sum, b_part)), subtract(b, b_part));
}

template <class T>
LF_DETAIL_STRICT LF_INLINE constexpr auto less(T a, T b) -> decltype(a < b) {
  LF_DETAIL_COMPARISON("lt")
  hide(a), hide(b);
  return a < b;
}
template <class T>
LF_DETAIL_STRICT LF_INLINE constexpr bool less_equal(T a, T b) {
  LF_DETAIL_COMPARISON("le")
  hide(a), hide(b);
  return a <= b;
}
template <class T>
LF_DETAIL_STRICT LF_INLINE constexpr bool equal(T a, T b) {
  LF_DETAIL_COMPARISON("eq")
  hide(a), hide(b);
  return a == b;
}

/// Not `!equal(x, x)`, which nvcc takes to be false for a constant 0.0 / 0.0.
template <float_or_double T>
LF_DETAIL_STRICT LF_INLINE bool is_nan(T x) {
  T a = x, b = x;
  LF_DETAIL_COMPARISON("nan")
  hide(a), hide(b);
  return a != b;
}

/// `x` if it is finite, and else NaN. Where a compiler fuses the two steps, it is one instruction.
template <float_or_double T>
LF_DETAIL_STRICT LF_INLINE T finite_or_nan(T x) {
#if defined(__CUDA_ARCH__)
  return add(multiply(x, T{0}), x);
#else
  hide(x);
  return x * 0 + x;
#endif
}

/// Between float and double.
template <float_or_double To, float_or_double From>
LF_DETAIL_STRICT LF_INLINE To cast(From x) {
  LF_DETAIL_UNFLUSHED(sizeof(To) > sizeof(From), double, "=d", "cvt.f64.f32 %0, %1;", "f"(x))
  LF_DETAIL_UNFLUSHED(sizeof(To) < sizeof(From), float, "=f", "cvt.rn.f32.f64 %0, %1;", "d"(x))
  return static_cast<To>(x);
}

/// The nearest `T` to a count. AVX2 has no vector instruction for that, so the host puts the
/// count's halves under the exponents of two doubles, and adds those.
template <float_or_double T>
LF_DETAIL_STRICT LF_INLINE T from_count(int64_t count) {
#if defined(LF_DETAIL_DEVICE_PASS)
  return static_cast<T>(count);
#else
  auto bits = static_cast<uint64_t>(count);
  if constexpr (same<T, float>) {
    // One bit stands for those that a double would round away, so that only the float is rounded.
    constexpr uint64_t lost = 0x7ff;
    bits = count >= int64_t{1} << 53 ? (bits | ((bits & lost) + lost)) & ~lost : bits;
  }
  const auto high = bit_cast<double>(bits >> 32 | bit_cast<uint64_t>(0x1p84));
  const auto low = bit_cast<double>((bits & 0xffffffffU) | bit_cast<uint64_t>(0x1p52));
  return cast<T>(add(subtract(high, 0x1p84 + 0x1p52), low));
#endif
}

/// `a * b`, rounded before any later addition. A zero may come out with either sign.
template <float_or_double T>
LF_DETAIL_STRICT LF_INLINE T rounded_product(T a, T b) {
#if defined(__CUDA_ARCH__)
  LF_DETAIL_BINARY("mul.rn.f32")
  if constexpr (same<T, float>) return __fmul_rn(a, b);
  if constexpr (same<T, double>) return __dmul_rn(a, b);
#else
  // Compilers fuse a product into the sum that uses it. Here that sum adds zero, so fused or not
  // gives the same value. LLVM can take the zero out of x - (0 - y), so it is also told outright.
#if defined(__clang__)
#pragma clang fp contract(off)
#endif
  T product = a * b + T(0);
  hide(product);
  return product;
#endif
}

template <float_or_double T>
LF_DETAIL_STRICT LF_INLINE T divide(T a, T b) {
#if defined(__CUDA_ARCH__)
  if constexpr (same<T, float>) asm("div.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return same<T, float> ? a : a / b;
#else
  return a / b;
#endif
}

/// `part / whole`, for whole numbers with 0 <= part <= whole, and `whole` at least 1. CUDA's own
/// division takes the same steps, after a test of the exponents that sends a zero to a slow call.
template <float_or_double T>
LF_DETAIL_STRICT LF_INLINE T divide_counts(T part, T whole) {
#if defined(__CUDA_ARCH__) && (defined(__NVCC__) || defined(__CUDACC_RTC__))
  if (flushes_floats()) return divide(part, whole);  // Fast-math would change the steps below.
  T inverse = whole;
  if constexpr (same<T, float>) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(inverse));
  } else {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(inverse));
    const T error = fma(-whole, inverse, T{1});
    inverse = fma(inverse, fma(error, error, error), inverse);
  }
  inverse = fma(inverse, fma(-whole, inverse, T{1}), inverse);
  const T quotient = rounded_product(part, inverse);
  return fma(inverse, fma(-whole, quotient, part), quotient);
#else
  return divide(part, whole);
#endif
}

/// The correctly rounded square root, from an `estimate` of it that has 14 good bits, and is right
/// for zeros, infinity and NaN.
template <class Estimate>
LF_INLINE double corrected_root(double x, const Estimate& estimate) {
  if (!(x > 0 && x <= 0x1.fffffffffffffp1023)) return estimate(x);
  // The products below must neither overflow nor lose bits to underflow.
  const double scale = x < 0x1p-500 ? 0x1p300 : (x > 0x1p500 ? 0x1p-300 : 1);
  x *= scale * scale;
  double root = estimate(x);
  for (int step = 0; step < 2; ++step) root = (root + x / root) / 2;
  // It is now within an ulp. By Tuckerman's test it is the nearest if root x below < x <= root x
  // above, and a fused multiply-add gives the signs of those differences exactly.
  const auto below = bit_cast<double>(bit_cast<uint64_t>(root) - 1);
  const auto above = bit_cast<double>(bit_cast<uint64_t>(root) + 1);
  if (__builtin_fma(root, above, -x) < 0) return above / scale;
  return (__builtin_fma(root, below, -x) < 0 ? root : below) / scale;
}

template <float_or_double T>
LF_DETAIL_STRICT LF_INLINE T square_root(T x) {
#if defined(__CUDA_ARCH__)
  if constexpr (same<T, float>) {
    asm("sqrt.rn.f32 %0, %0;" : "+f"(x));
    return x;
  } else {
    return sqrt(x);
  }
#elif defined(__HIP_DEVICE_COMPILE__)
  // AMD's instruction has 23 good bits, and before LLVM 17 nothing refines it. Rounding a double's
  // root to float is correct.
  return static_cast<T>(corrected_root(x, [](double y) { return __builtin_sqrt(y); }));
#else
  return static_cast<T>(__builtin_sqrt(x));
#endif
}

/// The lesser value: NaN wins, and -0 is below +0.
template <float_or_double T>
LF_INLINE T minimum(T a, T b) {
  // The two differ only for zeros of both signs or a NaN, and OR keeps the minus or the NaN.
  const T first = less(a, b) ? a : b;
  const T second = less(b, a) ? b : a;
  return bit_cast<T>(bit_cast<bits_t<T>>(first) | bit_cast<bits_t<T>>(second));
}

template <float_or_double T>
LF_INLINE T maximum(T a, T b) {
  return negate(minimum(negate(a), negate(b)));
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <>
LF_INLINE float minimum(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
template <>
LF_INLINE float maximum(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif

}  // namespace lanefold::detail::ieee

#if defined(LF_DETAIL_CLANG_ON_HOST)
#pragma float_control(pop)
#endif
#undef LF_DETAIL_CLANG_ON_HOST
#undef LF_DETAIL_UNFLUSHED
#undef LF_DETAIL_BINARY
#undef LF_DETAIL_COMPARISON
