// The least and greatest floating-point values of a tile's segments, and where they are.
#include "cpu/cases.hpp"
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/segment_extremes.cpp"
#include <hwy/foreach_target.h>

#include "cpu/short_trees-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

/// A greatest value is kept as the least of the negated ones.
template <class T, bool Greatest>
struct extremes {
  using lane = T;
  using leaf = extreme_leaf<T, Greatest>;
  using V = vector<T>;
  static constexpr int height = 3;

  static HWY_INLINE V oriented(V x) { return Greatest ? hn::Neg(x) : x; }

  static HWY_INLINE void lift(const T* from, V& least) { least = oriented(load<T>(from)); }
  /// x86's minimum is its second operand if the two tie or either is NaN. So the bits of both
  /// orders together keep a NaN, and the sign of -0.
  template <bool Lifted>
  static HWY_INLINE void combine(T /*size*/, V /*share*/, V& a, V b) {
    a = hn::Or(hn::Min(a, b), hn::Min(b, a));
  }
  static HWY_INLINE void store(states out, V /*size*/, V least) {
    hn::StoreU(oriented(least), tag<T>(), out.as<T>());
  }
};

/// A place in a tile is exact in a float.
template <class T, bool Greatest>
struct positions {
  using lane = T;
  using leaf = position_leaf<T, Greatest>;
  using V = vector<T>;
  static constexpr int height = 3;

  static HWY_INLINE void lift(const T* from, V& best, V& place) {
    best = load<T>(from);
    place = hn::Zero(tag<T>());
  }
  template <bool Lifted>
  static HWY_INLINE void combine(T size, V /*share*/, V& best, V& place, V b_best, V b_place) {
    const auto holds = Greatest ? hn::Le(b_best, best) : hn::Le(best, b_best);
    const auto takes_b = hn::AndNot(holds, hn::Eq(best, best));
    best = hn::IfThenElse(takes_b, b_best, best);
    place = Lifted ? hn::IfThenElseZero(takes_b, splat(size))
                   : hn::IfThenElse(takes_b, hn::Add(b_place, splat(size)), place);
  }
  static HWY_INLINE void store(states out, V /*size*/, V best, V place) {
    const planes<indexed<T>> to(out);
    hn::StoreU(best, tag<T>(), to.value);
    store_integers<T>(place, to.index);
  }
};

template <class Value, bool Greatest>
void reduce_segments(const kernel_call& call, bool with_positions) {
  using T = comparable_t<Value>;
  using V = vector<T>;
  if (with_positions) {
    short_trees<positions<T, Greatest>, V, V>::template reduce<Value>(call);
  } else {
    short_trees<extremes<T, Greatest>, V>::template reduce<Value>(call);
  }
}

void segment_extremes_tile(const kernel_call& call, bool greatest, bool with_positions) {
  with_floating(call.type, [&]<class Value>(type_tag<Value>) {
    (greatest ? reduce_segments<Value, true> : reduce_segments<Value, false>)(call, with_positions);
  });
}

bool takes_segments() { return has_short_trees; }

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(segment_extremes_tile);
HWY_EXPORT(takes_segments);

void segment_extremes_kernel(const kernel_call& call, bool greatest, bool with_positions) {
  HWY_DYNAMIC_DISPATCH(segment_extremes_tile)(call, greatest, with_positions);
}
bool kernels_take_segments() { return HWY_DYNAMIC_DISPATCH(takes_segments)(); }

}  // namespace lanefold::detail::on_cpu
#endif
