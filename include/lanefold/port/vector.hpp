// The host's vector registers, through the vector types that g++ and clang share. Device code has
// none: there a register is one lane, and the same operators apply to it.
#pragma once

#include <lanefold/core/traits.hpp>

// Unrolls a loop over registers, which g++ would leave rolled and so keep them in memory.
#if defined(LF_DETAIL_CUDA) || defined(__clang__)
#define LF_DETAIL_UNROLL_REGISTERS LF_DETAIL_UNROLL
#else
#define LF_DETAIL_UNROLL_REGISTERS _Pragma("GCC unroll 32")
#endif

namespace lanefold::detail {

/// The bytes of a `simd` whose width is left out. A GPU compiler's two passes must agree on it, and
/// only one of them need see the host's instruction set.
#if defined(LF_HAS_GPU) || !defined(__AVX2__)
inline constexpr int native_bytes = 16;
#elif defined(__AVX512BW__)
inline constexpr int native_bytes = 64;
#else
inline constexpr int native_bytes = 32;
#endif

/// The widest register in use, or 0. No layout depends on it.
#if defined(LF_DETAIL_DEVICE_PASS)
inline constexpr int register_bytes = 0;
#elif defined(__AVX2__)
inline constexpr int register_bytes = 32;
#else
inline constexpr int register_bytes = 16;
#endif

/// A register of `Lanes` values `T`: 16 or 32 bytes, or else one lane.
template <class T, int Lanes>
struct vector_register;

template <class T>
struct vector_register<T, 1> {
  using type = T;
  static constexpr bool loads_masked = false;

  LF_INLINE static type load(const T* from) { return *from; }
  LF_INLINE static void store(T* to, type x) { *to = x; }
  LF_INLINE static type broadcast(T x) { return x; }
  /// Bit k is the outcome of a comparison in lane k.
  LF_INLINE static uint64_t to_bits(bool outcome) { return outcome ? 1 : 0; }
  /// Lane k of `a` where bit k is set, and else of `b`.
  LF_INLINE static type select(uint64_t bits, type a, type b) { return (bits & 1) != 0 ? a : b; }
};

#if !defined(LF_DETAIL_DEVICE_PASS)

template <class T, int Bytes>
struct vector_of {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops a dependent attribute from an alias.
  typedef T type __attribute__((vector_size(Bytes)));
};

template <class T, int Lanes>
struct vector_register {
  static constexpr int bytes = Lanes * sizeof(T);
  template <class U>
  using as = typename vector_of<U, bytes>::type;
  using type = as<T>;

  LF_INLINE static type load(const T* from) {
    type x;
    __builtin_memcpy(&x, from, bytes);
    return x;
  }
  LF_INLINE static void store(T* to, type x) { __builtin_memcpy(to, &x, bytes); }
  LF_INLINE static type broadcast(T x) {
    return _make<T>([x](int /*lane*/) { return x; });
  }

  template <class Outcome>
  LF_INLINE static uint64_t to_bits(Outcome outcome) {
#if defined(__SSE2__)
    if constexpr (sizeof(T) == 2) {
      // Packing works inside each 16 bytes, and leaves their upper halves zero.
      const auto halves = bit_cast<as<short>>(outcome);
      const uint32_t bits = _byte_signs(_pack(halves, as<short>{}));
      return (bits & 0xff) | bits >> 8;
    } else if constexpr (sizeof(T) == 1) {
      return _byte_signs(bit_cast<as<char>>(outcome));
    } else {
      return _float_signs(bit_cast<as<conditional_t<sizeof(T) == 4, float, double>>>(outcome));
    }
#else
    uint64_t bits = 0;
    for (int lane = 0; lane < Lanes; ++lane) bits |= outcome[lane] & (uint64_t{1} << lane);
    return bits;
#endif
  }

  LF_INLINE static type select(uint64_t bits, type a, type b) {
    const auto keep = _from_bits(bits);
    return bit_cast<type>((bit_cast<as<int>>(a) & keep) | (bit_cast<as<int>>(b) & ~keep));
  }

  /// Lane k is lane k ^ `Flip` of `x`.
  template <int Flip>
  LF_INLINE static type partners(type x) {
    if constexpr (sizeof(T) * Flip == 1) {  // SSE2 cannot shuffle bytes.
      const auto pairs = bit_cast<as<uint16_t>>(x);
      return bit_cast<type>(pairs << 8 | pairs >> 8);
    } else if constexpr (sizeof(T) == 1) {
      using pairs = vector_register<uint16_t, Lanes / 2>;
      return bit_cast<type>(pairs::template partners<Flip / 2>(bit_cast<as<uint16_t>>(x)));
    } else {
      return _shuffle<1, 0, Flip>(x, x, indices_below<Lanes>{});
    }
  }
  /// In each run of 2 `Half` lanes, the right half gets the last lane of the left half of `x`, and
  /// the left half gets the lanes of `rest`.
  template <int Half>
  LF_INLINE static type left_totals(type x, type rest) {
    return _left_totals<Half>(x, rest, indices_below<Lanes>{});
  }
  /// Every second lane of `a` and then `b`, from lane `First`.
  template <int First>
  LF_INLINE static type alternate(type a, type b) {
    return _shuffle<2, First, 0>(a, b, indices_below<Lanes>{});
  }

#if defined(__AVX2__)
  static constexpr bool loads_masked = sizeof(T) >= 4;
  /// Lanes whose bit is clear are zero, and their memory is not touched.
  LF_INLINE static type load_masked(const T* from, uint64_t bits) {
    const auto* words = reinterpret_cast<const as<int>*>(from);
    if constexpr (bytes == 32) {
      return bit_cast<type>(__builtin_ia32_maskloadd256(words, _from_bits(bits)));
    } else {
      return bit_cast<type>(__builtin_ia32_maskloadd(words, _from_bits(bits)));
    }
  }
#else
  static constexpr bool loads_masked = false;
#endif

 private:
  template <class U, class F, int... I>
  LF_INLINE static as<U> _make(const F& function, indices<I...> /*lanes*/) {
    return as<U>{static_cast<U>(function(I))...};
  }
  template <class U, class F>
  LF_INLINE static as<U> _make(const F& function) {
    return _make<U>(function, indices_below<bytes / sizeof(U)>{});
  }
  template <int Step, int First, int Flip, int... I>
  LF_INLINE static type _shuffle(type a, type b, indices<I...> /*lanes*/) {
    return _pick<((First + Step * I) ^ Flip)...>(a, b);
  }
  template <int Half, int... I>
  LF_INLINE static type _left_totals(type x, type rest, indices<I...> /*lanes*/) {
    return _pick<((I & Half) != 0 ? (I & -Half) - 1 : Lanes + I)...>(x, rest);
  }
  /// Lanes `I` of `a` and then `b`.
  template <int... I>
  LF_INLINE static type _pick(type a, type b) {
    // nvcc loses a pack that is given to __builtin_shufflevector.
#if defined(__clang__) && !defined(LF_DETAIL_CUDA)
    return __builtin_shufflevector(a, b, I...);
#elif defined(__clang__)
    return type{(I < Lanes ? a : b)[I % Lanes]...};
#else
    return __builtin_shuffle(a, b, as<bits_t<T>>{I...});
#endif
  }

  /// All ones in the lanes whose bit is set. Each piece of a lane tests its bit in its own copy.
  LF_INLINE static as<int> _from_bits(uint64_t bits) {
    using piece = unsigned_of_size<sizeof(T) < 4 ? sizeof(T) : 4>;
    constexpr int pieces = sizeof(T) == 8 ? 2 : 1;
    const auto weights = _make<piece>([](int i) { return 1U << (i / pieces % (8 * sizeof(T))); });
    if constexpr (sizeof(T) == 1) {
      const auto copies = _make<uint64_t>(
          [bits](int i) { return (bits >> 8 * i & 0xff) * uint64_t{0x0101010101010101}; });
      return bit_cast<as<int>>((bit_cast<as<piece>>(copies) & weights) == weights);
    } else {
      return bit_cast<as<int>>((weights & static_cast<piece>(bits)) == weights);
    }
  }

#if defined(__SSE2__)
  template <class U>
  using _narrow = typename vector_of<U, 16>::type;
  LF_INLINE static auto _pack(_narrow<short> a, _narrow<short> b) {
    return __builtin_ia32_packsswb128(a, b);
  }
  LF_INLINE static uint32_t _byte_signs(_narrow<char> x) { return __builtin_ia32_pmovmskb128(x); }
  LF_INLINE static uint32_t _float_signs(_narrow<float> x) { return __builtin_ia32_movmskps(x); }
  LF_INLINE static uint32_t _float_signs(_narrow<double> x) { return __builtin_ia32_movmskpd(x); }
#endif
#if defined(__AVX2__)
  template <class U>
  using _wide = typename vector_of<U, 32>::type;
  LF_INLINE static auto _pack(_wide<short> a, _wide<short> b) {
    return __builtin_ia32_packsswb256(a, b);
  }
  LF_INLINE static uint32_t _byte_signs(_wide<char> x) { return __builtin_ia32_pmovmskb256(x); }
  LF_INLINE static uint32_t _float_signs(_wide<float> x) { return __builtin_ia32_movmskps256(x); }
  LF_INLINE static uint32_t _float_signs(_wide<double> x) { return __builtin_ia32_movmskpd256(x); }
#endif
};

#endif

}  // namespace lanefold::detail
