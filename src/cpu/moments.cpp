// The moments of values that all count, alone or with their sum and their bounds.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/moments.cpp"
#include <hwy/foreach_target.h>

#include "cpu/short_trees-inl.hpp"
#include "cpu/tree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

/// `moments_leaf` where no value is missing: then the counts are the same in every lane.
template <class T, class Value = T>
struct dense_moments {
  using lane = T;
  using leaf = mapped<Value, convert_to<T>, moments_leaf<T>>;
  using V = vector<T>;
  static constexpr int height = 3;

  static HWY_INLINE void lift(const Value* from, V& start, V& offset, V& squares) {
    start = load<T>(from);
    offset = squares = hn::Zero(tag<T>());
  }
  template <bool Lifted>
  static HWY_INLINE void combine(T size, V share, V& start, V& offset, V& squares, V b_start,
                                 V b_offset, V b_squares) {
    const V apart = hn::Sub(b_start, start);
    const V delta = Lifted ? apart : hn::Add(apart, hn::Sub(b_offset, offset));
    const V shift = hn::Mul(delta, share);
    const V between = hn::Mul(delta, shift);
    offset = Lifted ? shift : hn::Add(offset, shift);
    // Scaling up by a power of two is exact, so fusing it changes nothing.
    squares = Lifted ? between : hn::MulAdd(between, splat(size), hn::Add(squares, b_squares));
  }
  static constexpr bool lifts_pairs = same<Value, bfloat16>;
  static HWY_INLINE void lift_pairs(const Value* from, V& start, V& offset, V& squares) {
    const V zero = hn::Zero(tag<T>());
    V odd = offset = squares = zero;
    load_pairs(from, start, odd);
    combine<true>(1, splat<T>(0.5), start, offset, squares, odd, zero, zero);
  }
  static constexpr bool lifts_fours = !lifts_pairs;
  static HWY_INLINE void lift_four(V a, V b, V c, V d, V& start, V& offset, V& squares) {
    const V zero = hn::Zero(tag<T>());
    V c_offset = zero, c_squares = zero;
    start = a;
    offset = squares = zero;
    combine<true>(1, splat<T>(0.5), start, offset, squares, b, zero, zero);
    combine<true>(1, splat<T>(0.5), c, c_offset, c_squares, d, zero, zero);
    combine<false>(2, splat<T>(0.5), start, offset, squares, c, c_offset, c_squares);
  }
  static HWY_INLINE void store(states out, V size, V start, V offset, V squares) {
    store_moments<T>(out, size, start, offset, squares);
  }
  static HWY_INLINE moments<T> first(int size, V start, V offset, V squares) {
    return {static_cast<T>(size), hn::GetLane(start), hn::GetLane(offset), hn::GetLane(squares)};
  }

  static void reduce(const kernel_call& call) {
    if (!short_trees<dense_moments<T>, V, V, V>::template reduce<Value>(call)) {
      tree<dense_moments, V, V, V>::reduce(call);
    }
    mark_infinite_values<T, Value>(call);
  }
};

void moments_tile(const kernel_call& call) {
  if (call.type == element::float32) return dense_moments<float>::reduce(call);
  if (call.type == element::float16) return dense_moments<float, float16>::reduce(call);
  if (call.type == element::bfloat16) return dense_moments<float, bfloat16>::reduce(call);
  dense_moments<double>::reduce(call);
}

/// The bounds are the processor's, which may lose a NaN or the sign of a zero.
template <class T>
struct summary_leaf {
  using value = T;
  struct state {
    moments<T> spread;
    T sum;
    T min;
    T max;
  };

  state lift(T x, int64_t index) const { return {moments_leaf<T>{}.lift(x, index), x, x, x}; }
  state combine(const state& a, const state& b) const {
    return {moments_leaf<T>{}.combine(a.spread, b.spread), a.sum + b.sum, lesser(a.min, b.min),
            greater(a.max, b.max)};
  }
};

/// The sum shares the moments' shuffles, and the bounds need none.
template <class T>
struct dense_summary {
  using lane = T;
  using leaf = summary_leaf<T>;
  using V = vector<T>;
  using spread = dense_moments<T>;
  static constexpr int height = spread::height;
  static constexpr int ordered = 4;

  static HWY_INLINE void lift(const T* from, V& start, V& offset, V& squares, V& sum, V& min,
                              V& max) {
    spread::lift(from, start, offset, squares);
    sum = min = max = start;
  }
  template <bool Lifted>
  static HWY_INLINE void combine(T size, V share, V& start, V& offset, V& squares, V& sum, V& min,
                                 V& max, V b_start, V b_offset, V b_squares, V b_sum, V b_min,
                                 V b_max) {
    spread::template combine<Lifted>(size, share, start, offset, squares, b_start, b_offset,
                                     b_squares);
    sum = hn::Add(sum, b_sum);
    min = hn::Min(min, b_min);
    max = hn::Max(max, b_max);
  }
  static constexpr bool lifts_fours = true;
  static HWY_INLINE void lift_four(V a, V b, V c, V d, V& start, V& offset, V& squares, V& sum,
                                   V& min, V& max) {
    spread::lift_four(a, b, c, d, start, offset, squares);
    sum = hn::Add(hn::Add(a, b), hn::Add(c, d));
    min = hn::Min(hn::Min(a, b), hn::Min(c, d));
    max = hn::Max(hn::Max(a, b), hn::Max(c, d));
  }
  static HWY_INLINE typename leaf::state first(int size, V start, V offset, V squares, V sum, V min,
                                               V max) {
    return {spread::first(size, start, offset, squares), hn::GetLane(sum),
            join_lanes<end_of<T, false>, T>(min), join_lanes<end_of<T, true>, T>(max)};
  }
};

template <class T>
void summarise(const kernel_call& call, const summary_places& also) {
  using V = vector<T>;
  constexpr int batch = 64;
  buffer<typename summary_leaf<T>::state, batch> found;
  tile some = call.shape;
  for (int done = 0; done < call.shape.lines; done += batch) {
    some.lines = lesser(batch, call.shape.lines - done);
    tree<dense_summary<T>, V, V, V, V, V, V>::reduce_along(
        {call.type, some, {line_of<T>(call, done), call.values.pitch}, found.as_states()});
    for (int k = 0, l = done; k < some.lines; ++k, ++l) {
      auto& all = found.data()[k];
      // Any NaN shows in the sum.
      if ((also.min.data != nullptr && (is_nan(all.sum) || all.min == 0)) ||
          (also.max.data != nullptr && (is_nan(all.sum) || all.max == 0))) {
        tile line{false, 1, some.length, 0, {}, {}};
        const auto place = [](T& x) { return states{reinterpret_cast<std::byte*>(&x), 1, 0}; };
        bounds_kernel({call.type, line, {line_of<T>(call, l), 0}, place(all.min)}, place(all.max));
      }
      planes<moments<T>>(call.out).set(l, all.spread);
      if (also.sum.data != nullptr) also.sum.as<T>()[l] = all.sum;
      if (also.min.data != nullptr) also.min.as<T>()[l] = all.min;
      if (also.max.data != nullptr) also.max.as<T>()[l] = all.max;
    }
  }
  call.shape.ahead = some.ahead;
  mark_infinite_values<T>(call);
}

void summary_tile(const kernel_call& call, const summary_places& also) {
  call.type == element::float32 ? summarise<float>(call, also) : summarise<double>(call, also);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(moments_tile);
HWY_EXPORT(summary_tile);

void moments_kernel(const kernel_call& call) { HWY_DYNAMIC_DISPATCH(moments_tile)(call); }

void summary_kernel(const kernel_call& call, const summary_places& also) {
  if (!call.shape.across && call.shape.cuts == nullptr)
    return HWY_DYNAMIC_DISPATCH(summary_tile)(call, also);
  // With no shuffles to share, a pass for each keeps its states in registers.
  const auto into = [&](states out) {
    return kernel_call{call.type, call.shape, call.values, out};
  };
  moments_kernel(call);
  if (also.sum.data != nullptr) sum_kernel(into(also.sum), false);
  if (also.min.data != nullptr) extreme_kernel(into(also.min), false);
  if (also.max.data != nullptr) extreme_kernel(into(also.max), true);
}

}  // namespace lanefold::detail::on_cpu
#endif
