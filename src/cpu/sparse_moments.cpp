// The moments of the values that are not NaN. Each lane then has its own count.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sparse_moments.cpp"
#include <hwy/foreach_target.h>

#include "cpu/short_trees-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

/// `moments_leaf`, lane by lane. As there, nothing reads the `first` of an empty state.
template <class T>
struct sparse_moments {
  using lane = T;
  using leaf = moments_of_numbers<T>;
  using V = vector<T>;
  using mask = hn::Mask<tag<T>>;
  static constexpr int height = 2;

  static HWY_INLINE mask is_absent(V x) { return hn::IsNaN(x); }
  static HWY_INLINE V count_of(mask gone) { return hn::IfThenZeroElse(gone, splat<T>(1)); }

  static HWY_INLINE void lift(const T* from, V& count, V& start, V& offset, V& squares) {
    start = load<T>(from);
    count = count_of(is_absent(start));
    offset = squares = hn::Zero(tag<T>());
  }
  static HWY_INLINE void lift_two(V a, V b, V& count, V& start, V& offset, V& squares) {
    const mask no_a = is_absent(a), no_b = is_absent(b);
    const V delta = hn::IfThenZeroElse(hn::Or(no_a, no_b), hn::Sub(b, a));
    count = hn::Add(count_of(no_a), count_of(no_b));
    start = hn::IfThenElse(no_a, b, a);
    offset = hn::Mul(delta, splat<T>(0.5));
    squares = hn::Mul(delta, offset);
  }
  static constexpr bool lifts_fours = true;
  static HWY_INLINE void lift_four(V a, V b, V c, V d, V& count, V& start, V& offset, V& squares) {
    V c_count = c, c_offset = c, c_squares = c;
    lift_two(a, b, count, start, offset, squares);
    lift_two(c, d, c_count, c, c_offset, c_squares);
    combine<false>(0, count, count, start, offset, squares, c_count, c, c_offset, c_squares);
  }
  template <bool Lifted>
  static HWY_INLINE void combine(T /*size*/, V /*share*/, V& count, V& start, V& offset, V& squares,
                                 V b_count, V b_start, V b_offset, V b_squares) {
    if constexpr (Lifted) {
      lift_two(start, b_start, count, start, offset, squares);
    } else {
      const V zero = hn::Zero(tag<T>());
      const V both = hn::Add(count, b_count);
      const mask only_b = hn::Eq(count, zero);
      const V apart = hn::Add(hn::Sub(b_start, start), hn::Sub(b_offset, offset));
      const V delta = hn::IfThenZeroElse(hn::Or(only_b, hn::Eq(b_count, zero)), apart);
      const V shift = hn::Mul(delta, hn::Div(b_count, hn::Max(both, splat<T>(1))));
      squares = hn::Add(hn::Add(squares, b_squares), hn::Mul(hn::Mul(delta, shift), count));
      offset = hn::IfThenElse(only_b, b_offset, hn::Add(offset, shift));
      start = hn::IfThenElse(only_b, b_start, start);
      count = both;
    }
  }
  static HWY_INLINE void store(states out, V /*size*/, V count, V start, V offset, V squares) {
    store_fields<T>(out, count, start, offset, squares);
  }
  static HWY_INLINE moments<T> first(int /*size*/, V count, V start, V offset, V squares) {
    return {hn::GetLane(count), hn::GetLane(start), hn::GetLane(offset), hn::GetLane(squares)};
  }

  static HWY_INLINE bool has_all(const T* from, int count) {
    int i = 0;
    for (; i + lanes<T>() <= count; i += lanes<T>()) {
      if (!hn::AllFalse(tag<T>(), is_absent(load<T>(from + i)))) return false;
    }
    while (i < count && !is_nan(from[i])) ++i;
    return i == count;
  }

  static void reduce(const kernel_call& call) {
    const int length = call.shape.length;
    const int runs = call.values.pitch == length ? 1 : call.shape.lines;
    int full = 0;
    while (full < runs && has_all(line_of<T>(call, full), call.shape.lines / runs * length)) ++full;
    if (full == runs) return moments_kernel(call);
    reduce_trees<sparse_moments, sparse_moments, V, V, V, V>(call);
    mark_infinite_values<T>(call);
  }
};

void sparse_moments_tile(const kernel_call& call) {
  if (call.type == element::float32) return sparse_moments<float>::reduce(call);
  sparse_moments<double>::reduce(call);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(sparse_moments_tile);

void sparse_moments_kernel(const kernel_call& call) {
  HWY_DYNAMIC_DISPATCH(sparse_moments_tile)(call);
}

}  // namespace lanefold::detail::on_cpu
#endif
