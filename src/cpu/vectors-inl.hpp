// What every kernel needs of vectors. Like each -inl.hpp, it is included once for each target.
#if defined(LF_DETAIL_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_VECTORS_INL
#undef LF_DETAIL_VECTORS_INL
#else
#define LF_DETAIL_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <bit>
#include <cmath>

#include "cpu/access.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Vectors of `Lane`, no wider than a tile allows.
template <class Lane>
using tag = hn::CappedTag<Lane, cache_line_bytes / sizeof(Lane)>;
template <class Lane>
using vector = hn::Vec<tag<Lane>>;
/// It calls no function template: g++ 13 may not have instantiated one by the time that it is used.
template <class Lane>
inline constexpr int most_lanes = HWY_MIN(HWY_LANES(Lane), cache_line_bytes / sizeof(Lane));

template <class Lane>
HWY_INLINE int lanes() {
  return static_cast<int>(hn::Lanes(tag<Lane>()));
}

template <class Lane>
HWY_INLINE vector<Lane> splat(Lane x) {
  return hn::Set(tag<Lane>(), x);
}

// For signed lanes that may overflow. GCC's NEON functions are C's operators, so it assumes that
// they do not.
template <class V, class D = hn::DFromV<V>, class U = hn::RebindToUnsigned<D>>
HWY_INLINE V wrapping_add(V a, V b) {
  return hn::BitCast(D(), hn::Add(hn::BitCast(U(), a), hn::BitCast(U(), b)));
}
template <class V, class D = hn::DFromV<V>, class U = hn::RebindToUnsigned<D>>
HWY_INLINE V wrapping_sub(V a, V b) {
  return hn::BitCast(D(), hn::Sub(hn::BitCast(U(), a), hn::BitCast(U(), b)));
}

template <class D, half_type T>
HWY_INLINE hn::Vec<D> load_as_floats(D d, const T* from) {
  using theirs = conditional_t<same<T, float16>, hwy::float16_t, hwy::bfloat16_t>;
  const hn::Rebind<theirs, D> narrow;
  const auto wide = hn::PromoteTo(d, hn::LoadU(narrow, reinterpret_cast<const theirs*>(from)));
  if constexpr (same<T, float16> && HWY_TARGET != HWY_AVX2 && HWY_TARGET != HWY_AVX3) {
    // Where Highway converts in software, it takes infinities and NaNs for 2^16 and more.
    const auto special = hn::Gt(hn::Abs(wide), hn::Set(d, 65504.0F));
    return hn::Or(wide, hn::IfThenElseZero(special, hn::Set(d, highest<float>())));
  } else {
    return wide;
  }
}

/// A vector of values `T`, each widened to a `Lane`. A bool comes as 0 or 1.
template <class Lane, class T>
HWY_INLINE vector<Lane> load(const T* from) {
  const tag<Lane> d;
  if constexpr (same<T, bool>) {
    return hn::Min(load<Lane>(reinterpret_cast<const uint8_t*>(from)), splat<Lane>(1));
  } else if constexpr (half_type<T> && same<Lane, double>) {
    return hn::PromoteTo(d, load_as_floats(hn::Rebind<float, tag<Lane>>(), from));
  } else if constexpr (half_type<T>) {
    return load_as_floats(d, from);
  } else if constexpr (sizeof(T) == sizeof(Lane)) {
    return hn::LoadU(d, reinterpret_cast<const Lane*>(from));
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, tag<Lane>>(), from));
  }
}

/// Widens the two bfloat16 in each lane of `even`, with no shuffle.
HWY_INLINE void split_pairs(vector<float>& even, vector<float>& odd) {
  const auto both = hn::BitCast(tag<uint32_t>(), even);
  even = hn::BitCast(tag<float>(), hn::ShiftLeft<16>(both));
  odd = hn::BitCast(tag<float>(), hn::And(both, splat(0xffff0000U)));
}
/// The even and the odd ones of two vectors of values.
HWY_INLINE void load_pairs(const bfloat16* from, vector<float>& even, vector<float>& odd) {
  even = load<float>(reinterpret_cast<const float*>(from));
  split_pairs(even, odd);
}

/// Stores each lane as a `To`, which is as wide or twice as wide.
template <class Lane, class To>
HWY_INLINE void store(vector<Lane> v, To* to) {
  if constexpr (sizeof(To) == sizeof(Lane)) {
    hn::StoreU(v, tag<Lane>(), reinterpret_cast<Lane*>(to));
  } else {
    alignas(cache_line_bytes) Lane narrow[most_lanes<Lane>];
    hn::Store(v, tag<Lane>(), narrow);
    for (int i = 0; i < lanes<Lane>(); i += lanes<To>()) store<To>(load<To>(narrow + i), to + i);
  }
}

/// Stores lanes that hold whole numbers, from 0 to below 2^23.
template <class Lane>
HWY_INLINE void store_integers(vector<Lane> v, int64_t* to) {
  using word = hwy::MakeSigned<Lane>;
  const auto shifter = splat(static_cast<Lane>(word{1} << format<Lane>::fraction_bits));
  store<word>(hn::BitCast(tag<word>(), hn::Xor(hn::Add(v, shifter), shifter)), to);
}

/// Stores states whose fields are all of type `Lane`, with a vector for each field in turn.
template <class Lane, class... Fields>
HWY_INLINE void store_fields(states out, Fields... fields) {
  ((store<Lane>(fields, out.as<Lane>()), out = out.field(sizeof(Lane))), ...);
}

/// `moments_leaf` takes an infinite value as NaN, and the vector loops save that step. Where it
/// would have mattered they leave an infinity in the state, so only those outputs are read again.
template <class T, class Value = T>
void mark_infinite_values(const kernel_call& call) {
  const planes<moments<T>> found(call.out);
  const auto is_suspect = [&](int k) {
    // Both loads come first, so that a search needs no branch.
    const T squares = found.squares[k];
    const T first = std::abs(found.first[k]);
    return squares == highest<T>() || first == highest<T>();
  };
  const int outputs = call.shape.outputs();
  if (!any_below(outputs, is_suspect)) return;
  for (int k = 0; k < outputs; ++k) {
    for (int i = 0; is_suspect(k) && i < call.shape.values(k); ++i) {
      const T x = value_at<Value>(call, k, i);
      if (std::isinf(x)) found.first[k] = found.squares[k] = quiet_nan<T>();
    }
  }
}

template <class Lane, bool Commutes = false>
inline constexpr int unzip_cycle = HWY_TARGET == HWY_AVX2 || (HWY_TARGET == HWY_AVX3 && Commutes)
                                       ? std::countr_zero(unsigned{most_lanes<Lane>})
                                       : 1;

#if HWY_TARGET == HWY_AVX3
/// In each aligned run of 2 * `Words` words, the second half of `a` and the first of `b` go to `b`,
/// and the others stay where they are, in `a`.
template <int Words, int... I>
HWY_INLINE void trade_halves(__m512& a, __m512& b, indices<I...> /*words*/) {
  alignas(cache_line_bytes) static constexpr int32_t partners[] = {(I ^ Words) +
                                                                   (I & Words ? 16 : 0)...};
  __m512 left = a;
  asm("" : "+v"(left));
  a = _mm512_mask_blend_ps(((I & Words ? 1 << I : 0) | ...), left, b);
  asm("" : "+v"(left), "+v"(a));  // The shuffle overwrites `left`, so it must come second.
  b = _mm512_permutex2var_ps(left, _mm512_load_si512(partners), b);
}
#endif

/// Regroups the lanes of `a` and then `b`: the even ones go to `a`, and the odd ones to `b`.
///
/// AVX2 crosses its 128-bit halves slowly. So levels of a tree go in cycles, where there is room
/// for one: from `Step` 0 on, lanes pair up inside the halves, and the last step mends the order.
/// If the operator `Commutes`, half of the lanes stay in place. A blend then does for one of the
/// two shuffles, for which AVX-512 has only one port.
template <class Lane, int Step = -1, bool Commutes = false>
HWY_INLINE void unzip([[maybe_unused]] vector<Lane>& a, [[maybe_unused]] vector<Lane>& b) {
#if HWY_TARGET != HWY_SCALAR
  const tag<Lane> d;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if constexpr (Commutes) asm("" : "+v"(b.raw));  // Or GCC loads it once for each use.
#endif
  const vector<Lane> left = a;
#if HWY_TARGET == HWY_AVX2
  constexpr int last = unzip_cycle<Lane> - 1;
  if constexpr (Step == last && Commutes) {
    a = hn::ConcatUpperLower(d, b, left);
    b = hn::ConcatLowerUpper(d, b, left);
    return;
  } else if constexpr (Step == last) {
    a = hn::ConcatLowerLower(d, b, left);
    b = hn::ConcatUpperUpper(d, b, left);
    return;
  } else if constexpr (Step >= 0 && Step < last && same<Lane, float>) {
    a.raw = _mm256_shuffle_ps(left.raw, b.raw, 0x88);
    b.raw = _mm256_shuffle_ps(left.raw, b.raw, 0xdd);
    return;
  } else if constexpr (Step >= 0 && Step < last) {
    a = hn::InterleaveLower(d, left, b);
    b = hn::InterleaveUpper(d, left, b);
    return;
  }
#elif HWY_TARGET == HWY_AVX3
  if constexpr (Step >= 0 && Commutes) {
    auto x = hn::BitCast(tag<float>(), a), y = hn::BitCast(tag<float>(), b);
    trade_halves<(sizeof(Lane) / 4 << Step)>(x.raw, y.raw, indices_below<16>{});
    a = hn::BitCast(d, x);
    b = hn::BitCast(d, y);
    return;
  }
#endif
  a = hn::ConcatEven(d, b, left);
  b = hn::ConcatOdd(d, b, left);
#endif
}

/// `Op::combine` over all the lanes of `v`, in any order.
template <class Op, class Lane>
HWY_INLINE Lane join_lanes(vector<Lane> v) {
  for (int left = lanes<Lane>(); left > 1; left /= 2) {
    vector<Lane> odd = v;
    unzip<Lane>(v, odd);
    v = Op::combine(v, odd);
  }
  return hn::GetLane(v);
}

template <class Lane, bool Greatest>
struct end_of {
  static HWY_INLINE vector<Lane> combine(vector<Lane> a, vector<Lane> b) {
    return Greatest ? hn::Max(a, b) : hn::Min(a, b);
  }
};

/// Advances `ahead` for `Vectors` loads of values `T` into lanes `Lane`.
template <class Lane, class T, int Vectors = 1>
HWY_INLINE void advance(lookahead& ahead) {
  ahead.advance_by<Vectors * most_lanes<Lane> * sizeof(T)>();
}

/// Where the vector for outputs from `next` on starts: the last overlaps the one before.
template <class Lane>
HWY_INLINE int vector_start(int next, int length) {
  return lesser(next, greater(length - lanes<Lane>(), 0));
}

/// How a loop with four accumulators covers the start of a line, `width` values at a time each.
struct four_ways {
  /// From an accumulator's values to the next one's, and from a pass of the loop to the next.
  int64_t apart;
  int64_t step;
  int64_t passes;

  int64_t covered(int64_t width) const { return 4 * width * passes; }

  /// Calls `pass(at, apart, states...)` for each, and prefetches. `Width` is the most `width`.
  template <int Width, class T, class Pass, class... V>
  HWY_INLINE void execute(const T* from, lookahead& shared, const Pass& pass, V&... states) const {
    const T* const end = from + passes * step;
    if (shared.is_idle()) {
      for (; from != end; from += step) pass(from, apart, states...);
      return;
    }
    lookahead ahead = shared;
    // Tracks that we follow are fastest if each has a turn of many cache lines.
    for (; ahead.follows && apart > step && end - from >= 8 * step; from += 8 * step) {
#pragma GCC unroll 1
      for (int way = 0; way < 4; ++way) {
        ahead.follow<8 * Width * sizeof(T)>(from + way * apart);
        pass(from + way * apart, step, states...);
        pass(from + way * apart + 4 * step, step, states...);
      }
    }
    for (; from != end; from += step) {
      ahead.advance_by<4 * Width * sizeof(T)>();
      pass(from, apart, states...);
    }
    shared = ahead;
  }
};
/// Unless `apart` is 0, the values are four equal strips that start so far apart, and fill the
/// loop.
template <class T>
HWY_INLINE four_ways share_out(int count, int64_t width, int64_t apart) {
  const int64_t passes = count / (4 * width);
  if (apart != 0) return {apart, width, passes};
  if (count * int64_t{sizeof(T)} >= split_bytes) return {passes * width, width, passes};
  return {width, 4 * width, passes};
}

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
