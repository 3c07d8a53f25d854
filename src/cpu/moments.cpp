// The moments of values that all count, alone or with their sum and their bounds.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/moments.cpp"
#include <hwy/foreach_target.h>

#include "cpu/short_trees-inl.hpp"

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
    store_fields<T>(out, size, start, offset, squares);
  }
  static HWY_INLINE moments<T> first(int size, V start, V offset, V squares) {
    return {static_cast<T>(size), hn::GetLane(start), hn::GetLane(offset), hn::GetLane(squares)};
  }

  static void reduce(const kernel_call& call) {
    reduce_trees<dense_moments, dense_moments<T>, V, V, V>(call);
    mark_infinite_values<T, Value>(call);
  }
};

void moments_tile(const kernel_call& call) {
  with_floating(call.type, [&]<class T>(type_tag<T>) { dense_moments<sum_t<T>, T>::reduce(call); });
}

/// The sum shares the moments' shuffles, and the bounds need none. They are the processor's, which
/// may lose a NaN or the sign of a zero.
template <class T>
struct dense_summary {
  using lane = T;
  using leaf =
      fused<T, moments_leaf<T>, sum_leaf<T, T>, extreme_leaf<T, false>, extreme_leaf<T, true>>;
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
  static HWY_INLINE void store(states out, V size, V start, V offset, V squares, V sum, V min,
                               V max) {
    store_fields<T>(out, size, start, offset, squares, sum, min, max);
  }
  static HWY_INLINE typename leaf::state first(int size, V start, V offset, V squares, V sum, V min,
                                               V max) {
    return {spread::first(size, start, offset, squares), hn::GetLane(sum),
            join_lanes<end_of<T, false>, T>(min), join_lanes<end_of<T, true>, T>(max)};
  }

  /// The states of part `I` of `leaf`.
  template <int I>
  static HWY_INLINE T* plane(states all) {
    return all.field(part_offset<I, leaf>()).template as<T>();
  }

  /// Writes outputs from number `first` on, which `some` has. Returns whether a wanted bound is in
  /// doubt: if it is zero, or there is a NaN, which shows in the sum.
  static bool reduce(const kernel_call& call, const summary_places& also, tile& some, int first) {
    const borrowed<buffer<typename leaf::state, most_segments + most_lanes<T>>> room;
    const states found = room->as_states();
    const T* const values = some.across ? line_of<T>(call, 0) + first : line_of<T>(call, first);
    const kernel_call part{call.type, some, {values, call.values.pitch}, found};
    reduce_trees<dense_summary, dense_summary, V, V, V, V, V, V>(part);
    const int count = some.outputs();
    const auto copy = [&](const T* from, states to) {
      if (to.data != nullptr) std::copy_n(from, count, to.as<T>() + first);
    };
    for (std::size_t at = 0; at < sizeof(moments<T>); at += sizeof(T)) {
      copy(found.field(at).as<T>(), call.out.field(at));
    }
    copy(plane<1>(found), also.sum);
    copy(plane<2>(found), also.min);
    copy(plane<3>(found), also.max);
    const auto in_doubt = [&](const T* bounds, states wanted) {
      const T* const sums = plane<1>(found);
      return wanted.data != nullptr &&
             any_below(count, [=](int k) { return is_nan(sums[k]) | (bounds[k] == 0); });
    };
    return in_doubt(plane<2>(found), also.min) || in_doubt(plane<3>(found), also.max);
  }
};

template <class T>
void summarise(const kernel_call& call, const summary_places& also) {
  const int outputs = call.shape.outputs();
  tile some = call.shape;
  bool in_doubt = false;
  for (int next = 0; next < outputs; next += most_segments) {
    // A batch across is no narrower than a vector, unless the tile is.
    const int first = some.across ? vector_start<T>(next, outputs) : next;
    if (some.cuts == nullptr) {
      (some.across ? some.length : some.lines) = lesser(most_segments, outputs - first);
    }
    in_doubt |= dense_summary<T>::reduce(call, also, some, first);
  }
  call.shape.ahead = some.ahead;
  mark_infinite_values<T>(call);
  if (!in_doubt) return;
  tile again = call.shape;
  again.ahead = {};
  if (also.min.data != nullptr && also.max.data != nullptr) {
    return bounds_kernel({call.type, again, call.values, also.min}, also.max);
  }
  const bool greatest = also.max.data != nullptr;
  extreme_kernel({call.type, again, call.values, greatest ? also.max : also.min}, greatest);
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
  HWY_DYNAMIC_DISPATCH(summary_tile)(call, also);
}

}  // namespace lanefold::detail::on_cpu
#endif
