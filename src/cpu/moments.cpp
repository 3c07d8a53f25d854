// The moments of values that all count.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/moments.cpp"
#include <hwy/foreach_target.h>

#include "cpu/tree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

/// `moments_leaf` where no value is missing: then the counts are the same in every lane.
template <class T>
struct dense_moments {
  using lane = T;
  using leaf = moments_leaf<T>;
  using V = vector<T>;
  static constexpr int height = most_lanes<T> > 8 ? 3 : 2;

  static HWY_INLINE void lift(const T* from, V& start, V& offset, V& squares) {
    start = load<T>(from);
    offset = squares = hn::Zero(tag<T>());
  }
  template <bool Lifted>
  static HWY_INLINE void combine(T size, T share, V& start, V& offset, V& squares, V b_start,
                                 V b_offset, V b_squares) {
    const V apart = hn::Sub(b_start, start);
    const V delta = Lifted ? apart : hn::Add(apart, hn::Sub(b_offset, offset));
    const V shift = hn::Mul(delta, splat(share));
    const V between = hn::Mul(delta, shift);
    offset = Lifted ? shift : hn::Add(offset, shift);
    // Scaling up by a power of two is exact, so fusing it changes nothing.
    squares = Lifted ? between : hn::MulAdd(between, splat(size), hn::Add(squares, b_squares));
  }
  static constexpr bool lifts_fours = true;
  static HWY_INLINE void lift_four(V a, V b, V c, V d, V& start, V& offset, V& squares) {
    const V zero = hn::Zero(tag<T>());
    V c_offset = zero, c_squares = zero;
    start = a;
    offset = squares = zero;
    combine<true>(1, 0.5, start, offset, squares, b, zero, zero);
    combine<true>(1, 0.5, c, c_offset, c_squares, d, zero, zero);
    combine<false>(2, 0.5, start, offset, squares, c, c_offset, c_squares);
  }
  static HWY_INLINE void store(states out, int size, V start, V offset, V squares) {
    const planes<moments<T>> to(out);
    hn::StoreU(splat(static_cast<T>(size)), tag<T>(), to.count);
    hn::StoreU(start, tag<T>(), to.first);
    hn::StoreU(offset, tag<T>(), to.offset);
    hn::StoreU(squares, tag<T>(), to.squares);
  }
  static HWY_INLINE moments<T> first(int size, V start, V offset, V squares) {
    return {static_cast<T>(size), hn::GetLane(start), hn::GetLane(offset), hn::GetLane(squares)};
  }

  static void reduce(const kernel_call& call) { tree<dense_moments, V, V, V>::reduce(call); }
};

void moments_tile(const kernel_call& call) {
  if (call.type == element::float32) return dense_moments<float>::reduce(call);
  dense_moments<double>::reduce(call);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(moments_tile);

void moments_kernel(const kernel_call& call) { HWY_DYNAMIC_DISPATCH(moments_tile)(call); }

}  // namespace lanefold::detail::on_cpu
#endif
