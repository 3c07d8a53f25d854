// The least and greatest values, and where they are. Which end is sought is a run-time matter: an
// XOR turns the order round.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/extremes.cpp"
#include <hwy/foreach_target.h>

#include "cpu/fold-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

template <class T>
using signed_t = hwy::MakeSigned<bits_t<T>>;

/// The XOR that makes the sought end of `T`, widened to `Key`, the greatest signed integer or
/// float.
template <class T, class Key>
signed_t<Key> flip_for(bool greatest) {
  const auto sign = lowest<signed_t<Key>>();
  if (floating<T>) return greatest ? 0 : sign;
  return static_cast<signed_t<Key>>((greatest ? 0 : -1) ^ (signed_integer<Key> ? 0 : sign));
}

/// The extreme of values `T` widened to `Key`, as the greatest of signed integers.
template <class T, class Key>
struct extreme_fold {
  using value = T;
  using lane = signed_t<Key>;
  using state = Key;
  using V = vector<lane>;
  static constexpr lane identity = hwy::LimitsMin<lane>();

  lane flip;

  explicit extreme_fold(bool greatest) : flip(flip_for<T, Key>(greatest)) {}
  HWY_INLINE V flipped(const T* from) const {
    using loaded = conditional_t<same<Key, bool>, uint8_t, Key>;
    return hn::Xor(hn::BitCast(tag<lane>(), load<loaded>(from)), splat(flip));
  }
  HWY_INLINE V lift(const T* from) const {
    if constexpr (floating<T>) {
      // Negative NaNs start below -inf, and wrap round to the top.
      return wrapping_sub(_ordered(flipped(from)), splat<lane>(format<Key>::fraction));
    } else {
      return flipped(from);
    }
  }
  static HWY_INLINE V combine(V a, V b) { return hn::Max(a, b); }
  HWY_INLINE void store(V all, Key* to) const {
    if constexpr (floating<T>)
      all = _ordered(wrapping_add(all, splat<lane>(format<Key>::fraction)));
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

/// Three ends of floating-point bits give both extremes and any NaN. The signed greatest is the
/// largest positive value, the unsigned greatest the most negative, and the unsigned least the one
/// nearest to zero where all have one sign.
template <class T>
HWY_NOINLINE bounds<T> float_bounds(const T* from, int count, lookahead& shared) {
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
    auto mosts = load<bits>(raw + count - width), leasts = mosts;
    auto tops = hn::BitCast(as_signed, mosts);
    lookahead ahead = shared;
    const four_ways ways = share_out<T>(count, width);
    for (const bits* at = raw; at != raw + ways.passes * ways.step; at += ways.step) {
      advance<bits, T, 4>(ahead);
      widen_ends<bits>(at, ways.apart, mosts, leasts, tops);
      widen_ends<bits>(at + 2 * ways.apart, ways.apart, mosts, leasts, tops);
    }
    for (int64_t i = ways.covered(width); i + width < count; i += width) {
      advance<bits, T>(ahead);
      widen_ends<bits>(raw + i, 0, mosts, leasts, tops);
    }
    shared = ahead;
    most = fold_lanes<end_of<bits, true>, bits>(mosts);
    least = fold_lanes<end_of<bits, false>, bits>(leasts);
    top = fold_lanes<end_of<signed_bits, true>, signed_bits>(tops);
  }
  constexpr bits infinity = format<T>::infinity, sign = format<T>::sign;
  if (top > static_cast<signed_bits>(infinity) || most > (infinity | sign)) {
    return {quiet_nan<T>(), quiet_nan<T>()};
  }
  return {bit_cast<T>(most >= sign ? most : least),
          bit_cast<T>(top >= 0 ? static_cast<bits>(top) : least)};
}

template <class T>
HWY_NOINLINE T line_extreme(const T* from, int count, bool greatest, lookahead& shared) {
  if constexpr (floating<T>) {
    const bounds<T> ends = float_bounds(from, count, shared);
    return greatest ? ends.max : ends.min;
  } else {
    const extreme_fold<T, T> op(greatest);
    lookahead ahead = shared;
    const auto found = fold_line(op, from, count, ahead);
    shared = ahead;
    return static_cast<T>(static_cast<bits_t<T>>(found ^ op.flip));
  }
}

/// The index of the first of `count` values whose `bits & mask` lie in [low, low + range]. There is
/// one.
template <class Bits>
HWY_NOINLINE int find_first(const Bits* from, int count, Bits mask, Bits low, Bits range) {
  using lane = signed_t<Bits>;
  const int width = lanes<lane>();
  if (count < width) {
    int i = 0;
    while (static_cast<Bits>((copy_from(from + i) & mask) - low) > range) ++i;
    return i;
  }
  const auto sign = static_cast<Bits>(lowest<lane>());
  const auto masks = splat(static_cast<lane>(mask));
  const auto lows = splat(static_cast<lane>(low ^ sign));
  const auto limits = splat(static_cast<lane>((range + 1) ^ sign));
  int i = 0;
  for (; i + 4 * width <= count; i += 4 * width) {
    auto nearest = splat(hwy::LimitsMax<lane>());
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      nearest =
          hn::Min(nearest, wrapping_sub(hn::And(load<lane>(from + i + k * width), masks), lows));
    }
    if (!hn::AllFalse(tag<lane>(), hn::Lt(nearest, limits))) break;
  }
  for (;; i += width) {
    i = lesser(i, count - width);
    const auto hits = hn::Lt(wrapping_sub(hn::And(load<lane>(from + i), masks), lows), limits);
    if (!hn::AllFalse(tag<lane>(), hits)) {
      return i + static_cast<int>(hn::FindFirstTrue(tag<lane>(), hits));
    }
  }
}

/// The index of the first value that ties with `sought`.
template <class T>
HWY_INLINE int find_tie(const T* from, int count, T sought) {
  using bits = bits_t<T>;
  const auto* const raw = reinterpret_cast<const bits*>(from);
  const auto pattern = bit_cast<bits>(sought);
  if constexpr (floating<T>) {
    constexpr bits magnitude = format<T>::sign - 1, nans = format<T>::infinity + 1;
    if (is_nan(sought)) return find_first<bits>(raw, count, magnitude, nans, magnitude - nans);
    if ((pattern & magnitude) == 0) return find_first<bits>(raw, count, magnitude, 0, 0);
  }
  const bits range = same<T, bool> && pattern != 0 ? 254 : 0;
  return find_first<bits>(raw, count, static_cast<bits>(-1), pattern, range);
}

/// Strictly. NaN beats every number.
template <class T>
HWY_INLINE bool beats(T a, T b, bool greatest) {
  return !(greatest ? a <= b : a >= b) && !is_nan(b);
}

/// Finds the block that holds a line's extreme, and searches only that.
template <class T>
void position_along(const kernel_call& call, bool greatest) {
  using key = comparable_t<T>;
  const int length = call.shape.length;
  const planes<indexed<key>> out(call.out);
  const int block = greater(divide_up(length, 256) * 64, 2048 / int{sizeof(T)});
  for (int l = 0; l < call.shape.lines; ++l) {
    const T* const from = line_of<T>(call, l);
    T best{};
    int start = 0;
    for (int i = 0; i < length; i += block) {
      const T found = line_extreme(from + i, lesser(block, length - i), greatest, call.shape.ahead);
      const bool better = i == 0 || beats(found, best, greatest);
      best = better ? found : best;
      start = better ? i : start;
    }
    const int at = start + find_tie(from + start, lesser(block, length - start), best);
    out.set(l, {static_cast<key>(array_source<T>{from, 1}[at]), call.shape.first + at});
  }
}

/// Keeps in `best` and `at` the later value where it is strictly better. NaN beats every number.
template <class Key, class Lane>
HWY_INLINE void keep_better(vector<Lane>& best, vector<Lane>& at, vector<Lane> later,
                            vector<Lane> later_at) {
  auto better = hn::Gt(later, best);
  if constexpr (floating<Key>) {
    const tag<Key> d;
    const auto a = hn::BitCast(d, best);
    better =
        hn::RebindMask(tag<Lane>(), hn::AndNot(hn::Le(hn::BitCast(d, later), a), hn::Eq(a, a)));
  }
  best = hn::IfThenElse(better, later, best);
  at = hn::IfThenElse(better, later_at, at);
}

template <class T>
HWY_NOINLINE void position_across(const kernel_call& call, bool greatest) {
  using key = comparable_t<T>;
  using lane = signed_t<key>;
  const extreme_fold<T, key> op(greatest);
  const tile shape = call.shape;
  const int64_t pitch = call.values.pitch;
  const T* const data = line_of<T>(call, 0);
  const planes<indexed<key>> out(call.out);
  lookahead ahead = shape.ahead;
  for (int next = 0; next < shape.length; next += lanes<lane>()) {
    const int k = vector_start<lane>(next, shape.length);
    auto best = op.flipped(data + k);
    auto at = hn::Zero(tag<lane>());
    // Line 0 may come twice, which does no harm.
    auto line = splat<lane>(shape.lines % 2);
    for (int l = shape.lines % 2; l < shape.lines; l += 2) {
      advance<lane, T, 2>(ahead);
      auto pair = op.flipped(data + l * pitch + k);
      auto pair_at = line;
      keep_better<key, lane>(pair, pair_at, op.flipped(data + (l + 1) * pitch + k),
                             hn::Add(line, splat<lane>(1)));
      keep_better<key, lane>(best, at, pair, pair_at);
      line = hn::Add(line, splat<lane>(2));
    }
    store<lane>(hn::Xor(best, splat(op.flip)), out.value + k);
    store<lane>(at, out.index + k);
    for (int i = k; i < k + lanes<lane>(); i += lanes<int64_t>()) {
      store<int64_t>(hn::Add(load<int64_t>(out.index + i), splat(shape.first)), out.index + i);
    }
  }
  call.shape.ahead = ahead;
}

template <class T>
void order(const kernel_call& call, bool greatest, bool positions) {
  using key = comparable_t<T>;
  if (positions) {
    return call.shape.across ? position_across<T>(call, greatest)
                             : position_along<T>(call, greatest);
  }
  if (call.shape.across) return fold_across(extreme_fold<T, key>(greatest), call);
  for (int l = 0; l < call.shape.lines; ++l) {
    call.out.as<key>()[l] = static_cast<key>(
        line_extreme(line_of<T>(call, l), call.shape.length, greatest, call.shape.ahead));
  }
}

template <class T>
void bounds_along(const kernel_call& call, states greatest) {
  for (int l = 0; l < call.shape.lines; ++l) {
    const bounds<T> ends = float_bounds(line_of<T>(call, l), call.shape.length, call.shape.ahead);
    call.out.as<comparable_t<T>>()[l] = ends.min;
    greatest.as<comparable_t<T>>()[l] = ends.max;
  }
}

void bounds_tile(const kernel_call& call, states greatest) {
  if (call.type == element::float16) return bounds_along<float16>(call, greatest);
  if (call.type == element::bfloat16) return bounds_along<bfloat16>(call, greatest);
  if (call.type == element::float32) return bounds_along<float>(call, greatest);
  bounds_along<double>(call, greatest);
}

void order_tile(const kernel_call& call, bool greatest, bool positions) {
  // In the order of `element`.
  static constexpr void (*kernels[])(const kernel_call&, bool, bool) = {
      order<int8_t>,   order<int16_t>,  order<int32_t>,  order<int64_t>, order<uint8_t>,
      order<uint16_t>, order<uint32_t>, order<uint64_t>, order<bool>,    order<float16>,
      order<bfloat16>, order<float>,    order<double>};
  kernels[static_cast<int>(call.type)](call, greatest, positions);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(order_tile);
HWY_EXPORT(bounds_tile);

void extreme_kernel(const kernel_call& call, bool greatest) {
  HWY_DYNAMIC_DISPATCH(order_tile)(call, greatest, false);
}
void bounds_kernel(const kernel_call& call, states greatest) {
  if (!call.shape.across) return HWY_DYNAMIC_DISPATCH(bounds_tile)(call, greatest);
  extreme_kernel(call, false);
  extreme_kernel({call.type, call.shape, call.values, greatest}, true);
}
void position_kernel(const kernel_call& call, bool greatest) {
  HWY_DYNAMIC_DISPATCH(order_tile)(call, greatest, true);
}

}  // namespace lanefold::detail::on_cpu
#endif
