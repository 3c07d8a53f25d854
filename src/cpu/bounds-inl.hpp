// The least and greatest values of a line. Which end is sought is a run-time matter: an XOR turns
// the order round.
#if defined(LF_DETAIL_BOUNDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_BOUNDS_INL
#undef LF_DETAIL_BOUNDS_INL
#else
#define LF_DETAIL_BOUNDS_INL
#endif

#include "cpu/order_free-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

template <class T>
using signed_t = hwy::MakeSigned<bits_t<T>>;

/// The XOR that makes the sought end of `T`, widened to `Comparable`, the greatest signed integer
/// or float.
template <class T, class Comparable>
signed_t<Comparable> flip_for(bool greatest) {
  const auto sign = lowest<signed_t<Comparable>>();
  if (floating<T>) return greatest ? 0 : sign;
  return static_cast<signed_t<Comparable>>((greatest ? 0 : -1) ^
                                           (signed_integer<Comparable> ? 0 : sign));
}

/// The extreme of values `T` widened to `Comparable`, as the greatest of signed integers.
template <class T, class Comparable>
struct extreme_lanes {
  using value = T;
  using lane = signed_t<Comparable>;
  using state = Comparable;
  using V = vector<lane>;
  static constexpr lane identity = hwy::LimitsMin<lane>();

  lane flip;

  explicit extreme_lanes(bool greatest) : flip(flip_for<T, Comparable>(greatest)) {}
  HWY_INLINE V flipped(const T* from) const {
    using loaded = conditional_t<same<Comparable, bool>, uint8_t, Comparable>;
    return hn::Xor(hn::BitCast(tag<lane>(), load<loaded>(from)), splat(flip));
  }
  HWY_INLINE V lift(const T* from) const {
    if constexpr (floating<T>) {
      // Negative NaNs start below -inf, and wrap round to the top.
      return wrapping_sub(_ordered(flipped(from)), splat<lane>(format<Comparable>::fraction));
    } else {
      return flipped(from);
    }
  }
  static HWY_INLINE V combine(V a, V b) { return hn::Max(a, b); }
  HWY_INLINE void store(V all, Comparable* to) const {
    if constexpr (floating<T>)
      all = _ordered(wrapping_add(all, splat<lane>(format<Comparable>::fraction)));
    HWY_NAMESPACE::store<lane>(hn::Xor(all, splat(flip)), to);
  }

 private:
  static HWY_INLINE V _ordered(V bits) {
    return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), splat(hwy::LimitsMax<lane>())));
  }
};

template <class Bits>
HWY_INLINE void widen_ends(const Bits* from, int64_t stride, vector<Bits>& most,
                           vector<Bits>& least, vector<signed_t<Bits>>& top) {
  const tag<signed_t<Bits>> as_signed;
  const auto a = load<Bits>(from), b = load<Bits>(from + stride);
  most = hn::Max(most, hn::Max(a, b));
  least = hn::Min(least, hn::Min(a, b));
  top = hn::Max(top, hn::Max(hn::BitCast(as_signed, a), hn::BitCast(as_signed, b)));
}

struct ends_pass {
  template <class Bits, class... V>
  HWY_INLINE void operator()(const Bits* from, int64_t apart, V&... ends) const {
#pragma GCC unroll 4
    for (int way = 0; way < 4; ++way) widen_ends<Bits>(from + way * apart, lanes<Bits>(), ends...);
  }
};

/// Three ends of floating-point bits give both extremes and any NaN. The signed greatest is the
/// largest positive value, the unsigned greatest the most negative, and the unsigned least the one
/// nearest to zero where all have one sign.
template <class T>
HWY_NOINLINE bounds<T> float_bounds(const T* from, int count, lookahead& shared,
                                    int64_t apart = 0) {
  using bits = bits_t<T>;
  using signed_bits = signed_t<T>;
  const tag<signed_bits> as_signed;
  const int64_t width = lanes<bits>();
  const auto* const raw = reinterpret_cast<const bits*>(from);
  auto most = static_cast<bits>(0), least = static_cast<bits>(-1);
  auto top = lowest<signed_bits>();
  if (count < width) {
    for (int i = 0; i < count; ++i) {
      const auto x = bit_cast<bits>(from[i]);
      most = greater(most, x), least = lesser(least, x);
      top = greater(top, static_cast<signed_bits>(x));
    }
  } else {
    auto mosts = load<bits>(apart != 0 ? raw : raw + count - width), leasts = mosts;
    auto tops = hn::BitCast(as_signed, mosts);
    const four_ways ways = share_out<T>(count, 2 * width, apart);
    ways.execute<2 * most_lanes<bits>>(raw, shared, ends_pass{}, mosts, leasts, tops);
    for (int64_t i = ways.covered(2 * width); i + width < count; i += width) {
      advance<bits, T>(shared);
      widen_ends<bits>(raw + i, 0, mosts, leasts, tops);
    }
    most = join_lanes<end_of<bits, true>, bits>(mosts);
    least = join_lanes<end_of<bits, false>, bits>(leasts);
    top = join_lanes<end_of<signed_bits, true>, signed_bits>(tops);
  }
  constexpr bits infinity = format<T>::infinity, sign = format<T>::sign;
  if (top > static_cast<signed_bits>(infinity) || most > (infinity | sign)) {
    return {quiet_nan<T>(), quiet_nan<T>()};
  }
  return {bit_cast<T>(most >= sign ? most : least),
          bit_cast<T>(top >= 0 ? static_cast<bits>(top) : least)};
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
/// One end of floats or doubles. AVX2 compares 64-bit integers slowly, and AVX-512 has one port for
/// their maxima. The processor's own maximum loses NaNs and the sign of a zero, so those are kept
/// beside it: a greatest that is 0 is negative only if every value is, and a least if any is.
template <class T, bool Greatest>
struct native_end {
  using V = vector<T>;
  using end = end_of<T, Greatest>;

  static HWY_NOINLINE T of(const T* from, int count, lookahead& ahead, int64_t apart) {
    const int64_t width = lanes<T>();
    V best = load<T>(apart != 0 ? from : from + count - width), signs = best;
    auto nans = _unordered(best, best);
    const four_ways ways = share_out<T>(count, 2 * width, apart);
    ways.execute<2 * most_lanes<T>>(from, ahead, native_end{}, best, signs, nans);
    for (int64_t i = ways.covered(2 * width); i + width < count; i += width) {
      advance<T, T>(ahead);
      best = end::combine(best, _pair(from + i, 0, signs, nans));
    }
    if (!hn::AllFalse(tag<T>(), nans)) return quiet_nan<T>();
    const T found = join_lanes<end, T>(best);
    if (found != 0) return found;
    const tag<signed_t<T>> bits;
    const auto negative = hn::Lt(hn::BitCast(bits, signs), hn::Zero(bits));
    return (Greatest ? hn::AllTrue(bits, negative) : !hn::AllFalse(bits, negative)) ? -T{0} : T{0};
  }

  HWY_INLINE void operator()(const T* from, int64_t apart, V& best, V& signs,
                             hn::Mask<tag<T>>& nans) const {
    const V a = _pair(from, lanes<T>(), signs, nans);
    const V b = _pair(from + apart, lanes<T>(), signs, nans);
    const V c = _pair(from + 2 * apart, lanes<T>(), signs, nans);
    const V d = _pair(from + 3 * apart, lanes<T>(), signs, nans);
    best = end::combine(best, end::combine(end::combine(a, b), end::combine(c, d)));
  }

 private:
  static HWY_INLINE V _pair(const T* from, int64_t stride, V& signs, hn::Mask<tag<T>>& nans) {
    V a = load<T>(from), b = load<T>(from + stride);
    asm("" : "+v"(a.raw), "+v"(b.raw));  // Or GCC loads them once for each use.
    signs = Greatest ? hn::And(signs, hn::And(a, b)) : hn::Or3(signs, a, b);
    nans = hn::Or(nans, _unordered(a, b));
    return end::combine(a, b);
  }

  static HWY_INLINE hn::Mask<tag<T>> _unordered(V a, V b) {
#if HWY_TARGET == HWY_AVX2
    if constexpr (same<T, float>) return {_mm256_cmp_ps(a.raw, b.raw, _CMP_UNORD_Q)};
    if constexpr (same<T, double>) return {_mm256_cmp_pd(a.raw, b.raw, _CMP_UNORD_Q)};
#else
    if constexpr (same<T, float>) return {_mm512_cmp_ps_mask(a.raw, b.raw, _CMP_UNORD_Q)};
    if constexpr (same<T, double>) return {_mm512_cmp_pd_mask(a.raw, b.raw, _CMP_UNORD_Q)};
#endif
  }
};
#endif

template <class T>
HWY_NOINLINE T line_extreme(const T* from, int count, bool greatest, lookahead& shared,
                            int64_t apart = 0) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if constexpr (float_or_double<T>) {
    if (count >= lanes<T>()) {
      return (greatest ? native_end<T, true>::of : native_end<T, false>::of)(from, count, shared,
                                                                             apart);
    }
  }
#endif
  if constexpr (floating<T>) {
    const bounds<T> ends = float_bounds(from, count, shared, apart);
    return greatest ? ends.max : ends.min;
  } else {
    const extreme_lanes<T, T> op(greatest);
    lookahead ahead = shared;
    const auto found = order_free_line(op, from, count, ahead, apart);
    shared = ahead;
    return static_cast<T>(static_cast<bits_t<T>>(found ^ op.flip));
  }
}

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
