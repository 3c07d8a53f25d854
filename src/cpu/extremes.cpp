// The least and greatest values of a tile, and where they are.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/extremes.cpp"
#include <hwy/foreach_target.h>

#include "cpu/bounds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

/// The index of the first of `count` values whose `bits & mask` lie in [low, low + range], or
/// `count`.
template <class Bits>
HWY_NOINLINE int find_first(const Bits* from, int count, Bits mask, Bits low, Bits range) {
  using lane = signed_t<Bits>;
  const int width = lanes<lane>();
  if (count < width) {
    int i = 0;
    while ((i < count) && static_cast<Bits>((copy_from(from + i) & mask) - low) > range) ++i;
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
  for (; i < count; i += width) {
    i = lesser(i, count - width);
    const auto hits = hn::Lt(wrapping_sub(hn::And(load<lane>(from + i), masks), lows), limits);
    if (!hn::AllFalse(tag<lane>(), hits)) {
      return i + static_cast<int>(hn::FindFirstTrue(tag<lane>(), hits));
    }
  }
  return count;
}

/// The index of the first value that ties with `sought`, or `count`.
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

/// Finds the block that holds the extreme of a line, and searches only that.
template <class T>
int first_extreme(const T* from, int count, bool greatest, lookahead& ahead) {
  const int block = greater(divide_up(count, 256) * 64, 2048 / int{sizeof(T)});
  T best{};
  int start = 0;
  for (int i = 0; i < count; i += block) {
    const T found = line_extreme(from + i, lesser(block, count - i), greatest, ahead);
    const bool better = i == 0 || beats(found, best, greatest);
    best = better ? found : best;
    start = better ? i : start;
  }
  return start + find_tie(from + start, lesser(block, count - start), best);
}

/// The same for a long line, whose quarters are read side by side: a block is a strip of each.
template <class T>
int first_extreme_of_quarters(const T* from, int count, bool greatest, lookahead& ahead) {
  constexpr int most_blocks = 32;
  const int strip =
      greater(1 << ceil_log2(divide_up(count, 4 * most_blocks)), 1024 / int{sizeof(T)});
  const int blocks = count / (4 * strip), quarter = blocks * strip;
  T found[most_blocks];
  T best{};
  for (int b = 0; b < blocks; ++b) {
    found[b] = line_extreme(from + b * strip, 4 * strip, greatest, ahead, quarter);
    if (b == 0 || beats(found[b], best, greatest)) best = found[b];
  }
  if (const int rest = 4 * quarter; rest != count) {
    const int at = rest + first_extreme(from + rest, count - rest, greatest, ahead);
    if (beats(array_source<T>{from, 1}[at], best, greatest)) return at;
  }
  for (int start = 0;;) {
    for (int b = 0; b < blocks; ++b, start += strip) {
      if (beats(best, found[b], greatest)) continue;
      if (const int at = find_tie(from + start, strip, best); at != strip) return start + at;
    }
  }
}

template <class T>
void position_along(const kernel_call& call, bool greatest) {
  using comparable = comparable_t<T>;
  const int length = call.shape.length;
  const planes<indexed<comparable>> out(call.out);
  for (int l = 0; l < call.shape.lines; ++l) {
    const T* const from = line_of<T>(call, l);
    const int at = length * int{sizeof(T)} >= split_bytes
                       ? first_extreme_of_quarters(from, length, greatest, call.shape.ahead)
                       : first_extreme(from, length, greatest, call.shape.ahead);
    out.set(l, {static_cast<comparable>(array_source<T>{from, 1}[at]), call.shape.first + at});
  }
}

/// Keeps in `best` and `at` the later value where it is strictly better. NaN beats every number.
template <class Comparable, class Lane>
HWY_INLINE void keep_better(vector<Lane>& best, vector<Lane>& at, vector<Lane> later,
                            vector<Lane> later_at) {
  auto better = hn::Gt(later, best);
  if constexpr (floating<Comparable>) {
    const tag<Comparable> d;
    const auto a = hn::BitCast(d, best);
    better =
        hn::RebindMask(tag<Lane>(), hn::AndNot(hn::Le(hn::BitCast(d, later), a), hn::Eq(a, a)));
  }
  best = hn::IfThenElse(better, later, best);
  at = hn::IfThenElse(better, later_at, at);
}

template <class T>
HWY_NOINLINE void position_across(const kernel_call& call, bool greatest) {
  using comparable = comparable_t<T>;
  using lane = signed_t<comparable>;
  const extreme_lanes<T, comparable> op(greatest);
  const tile shape = call.shape;
  const int64_t pitch = call.values.pitch;
  const T* const data = line_of<T>(call, 0);
  const planes<indexed<comparable>> out(call.out);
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
      keep_better<comparable, lane>(pair, pair_at, op.flipped(data + (l + 1) * pitch + k),
                                    hn::Add(line, splat<lane>(1)));
      keep_better<comparable, lane>(best, at, pair, pair_at);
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
  using comparable = comparable_t<T>;
  if (positions) {
    return call.shape.across ? position_across<T>(call, greatest)
                             : position_along<T>(call, greatest);
  }
  if (call.shape.across) return order_free_across(extreme_lanes<T, comparable>(greatest), call);
  for (int l = 0; l < call.shape.lines; ++l) {
    call.out.as<comparable>()[l] = static_cast<comparable>(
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
  with_floating(call.type, [&]<class T>(type_tag<T>) { bounds_along<T>(call, greatest); });
}

void order_tile(const kernel_call& call, bool greatest, bool positions) {
  if (call.shape.cuts != nullptr) return segment_extremes_kernel(call, greatest, positions);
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
  if (!call.shape.across && call.shape.cuts == nullptr)
    return HWY_DYNAMIC_DISPATCH(bounds_tile)(call, greatest);
  extreme_kernel(call, false);
  extreme_kernel({call.type, call.shape, call.values, greatest}, true);
}
void position_kernel(const kernel_call& call, bool greatest) {
  HWY_DYNAMIC_DISPATCH(order_tile)(call, greatest, true);
}

}  // namespace lanefold::detail::on_cpu
#endif
