// `logsumexp_leaf` in vectors. It rounds as the leaf does, so that a tail has the same bits.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/logsumexp.cpp"
#include <hwy/foreach_target.h>

#include "cpu/short_trees-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct scaled_sums {
  using lane = T;
  using leaf = logsumexp_leaf<T>;
  using V = vector<T>;
  using terms = exp_terms<T>;
  static constexpr int height = 1;

  template <int Power = 0>
  static HWY_INLINE V series(V r) {
    const V coefficient = splat(terms::coefficient(Power));
    if constexpr (Power == terms::degree) {
      return coefficient;
    } else {
      return hn::Add(hn::Mul(series<Power + 1>(r), r), coefficient);
    }
  }
  /// As `exp_of_negative`.
  static HWY_INLINE V decay(V x) {
    const tag<bits_t<T>> bits;
    const V shifted = hn::Add(hn::Mul(x, splat(terms::log2_e)), splat(terms::shifter));
    const V k = hn::Sub(shifted, splat(terms::shifter));
    // The product with the high part is exact, so fusing it changes nothing.
    const V r = hn::Sub(hn::NegMulAdd(k, splat(ln2_high<T>), x), hn::Mul(k, splat(ln2_low<T>)));
    const auto exponent = hn::ShiftLeft<format<T>::fraction_bits>(hn::BitCast(bits, shifted));
    const V scaled = hn::BitCast(tag<T>(), hn::Add(hn::BitCast(bits, series(r)), exponent));
    return hn::IfThenElseZero(hn::Gt(x, splat(terms::least)), scaled);
  }

  static HWY_INLINE void lift(const T* from, V& max, V& others) {
    max = load<T>(from);
    others = hn::Zero(tag<T>());
  }
  /// A zero `max` may have either sign, which no result shows.
  template <bool Lifted>
  static HWY_INLINE void combine(T /*size*/, V /*share*/, V& max, V& others, V b_max, V b_others) {
    const auto rises = hn::Lt(max, b_max);
    const V scale = decay(hn::Or(hn::Sub(max, b_max), hn::SignBit(tag<T>())));
    const V all_of_lower = hn::Add(splat<T>(1), hn::IfThenElse(rises, others, b_others));
    others = Lifted
                 ? scale
                 : hn::Add(hn::IfThenElse(rises, b_others, others), hn::Mul(all_of_lower, scale));
    max = hn::IfThenElse(hn::Or(rises, hn::IsNaN(b_max)), b_max, max);
  }
  static HWY_INLINE void store(states out, V /*size*/, V max, V others) {
    store_fields<T>(out, max, others);
  }
  static HWY_INLINE scaled_sum<T> first(int /*size*/, V max, V others) {
    return {hn::GetLane(max), hn::GetLane(others)};
  }

  static void reduce(const kernel_call& call) {
    reduce_trees<scaled_sums, scaled_sums, V, V>(call);
  }
};

void logsumexp_tile(const kernel_call& call) {
  if (call.type == element::float32) return scaled_sums<float>::reduce(call);
  scaled_sums<double>::reduce(call);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(logsumexp_tile);

void logsumexp_kernel(const kernel_call& call) { HWY_DYNAMIC_DISPATCH(logsumexp_tile)(call); }

}  // namespace lanefold::detail::on_cpu
#endif
