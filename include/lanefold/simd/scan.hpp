// `scan` and `exclusive_scan` over the lanes of a simd.
#pragma once

#include <lanefold/core/prefixes.hpp>
#include <lanefold/simd/reduce.hpp>

namespace lanefold {
namespace detail {

/// The prefixes within one register.
template <class Leaf, class Register, int Count, int Half = 1>
LF_INLINE typename Register::type scan_register(typename Register::type x,
                                                typename Register::type neutral) {
  if constexpr (Half >= Count) {
    return x;
  } else {
    const auto carries = Register::template left_totals<Half>(x, neutral);
    return scan_register<Leaf, Register, Count, 2 * Half>(vector_form<Leaf>::combine(carries, x),
                                                          neutral);
  }
}

/// `scan_tile`, for a leaf whose `combine` has a vector form.
template <class Leaf, class T, int N>
LF_DETAIL_STRICT LF_INLINE simd<T, N> vector_prefixes(simd<T, N> values, T neutral) {
  LF_DETAIL_STAY_STRICT
  using lanes = simd<T, N>;
  using one = typename lanes::_register;
  constexpr int step = lanes::_step;
  lanes::_each([&](int i) {
    values._set(i,
                scan_register<Leaf, one, lesser(step, N)>(values._get(i), one::broadcast(neutral)));
  });
  LF_DETAIL_UNROLL_REGISTERS
  for (int half = step; half < N; half *= 2) {
    lanes::_each([&](int i) {
      if ((i & half) == 0) return;
      const auto carry = one::broadcast(values[(i & -half) - 1]);
      values._set(i, vector_form<Leaf>::combine(carry, values._get(i)));
    });
  }
  return values;
}

/// The states of the lanes' prefixes. `keep` counts only if `R` takes masked values.
template <class R, class T, int N>
LF_INLINE array<typename R::state, N> simd_prefixes(const R& reducer, const simd<T, N>& values,
                                                    mask<N> keep) {
  using state = typename R::state;
  if constexpr (is_finished<R>) {
    return simd_prefixes(reducer.inner, values, keep);
  } else if constexpr (fills_masked<R>) {
    return simd_prefixes(reducer.inner, select(keep, values, reducer.inner.neutral()), keep);
  } else if constexpr (simd<T, N>::_step > 1 && has_vector_form<R>) {
    // A sum of integers wraps in lanes as wide as its state.
    using lane = conditional_t<integer<state>&& requires { vector_form<R>::widens; }, bits_t<state>,
                               typename vector_form<R>::lane>;
    const auto prefixes =
        vector_prefixes<R>(simd<lane, N>::generate([&](int i) { return values[i]; }),
                           static_cast<lane>(reducer.neutral()));
    return make_array<N>([&](int i) { return static_cast<state>(prefixes[i]); });
  } else {
    return scan_tile(reducer, lane_values<R, N>(values, keep), 0);
  }
}

template <bool Exclusive, class Value, class T, int N, class Op, class Init>
LF_INLINE auto simd_scan(const simd<T, N>& values, mask<N> keep, const Op& op, const Init& init) {
  const auto task = make_task<Value>(op, init);
  require_first_output<Exclusive>(task);
  probe_on_device<Op>(task.reducer);
  using task_type = decltype(task);
  const tile_prefixes<typename task_type::reducer_type, N, Exclusive> prefixes(
      simd_prefixes(task.reducer, values, keep));
  const auto results = prefixes.finish(task);
  if constexpr (lane_type<typename task_type::result>) {
    return simd<typename task_type::result, N>::load(results.items);
  } else {
    return results;
  }
}

}  // namespace detail

/// Lane k gets the reduction of lanes 0 to k. The result is a simd if a lane can hold the
/// operator's result, and else an `lf::array`.
template <class T, int N, class Op, class Init = detail::no_init>
LF_INLINE auto scan(const simd<T, N>& values, const Op& op, const Init& init = {}) {
  return detail::simd_scan<false, T>(values, mask<N>(true), op, init);
}
template <class T, int N, class Op, class Init = detail::no_init>
LF_INLINE auto scan(const detail::masked_simd<T, N>& input, const Op& op, const Init& init = {}) {
  return detail::simd_scan<false, masked<T>>(input._values, input._keep, op, init);
}

/// The same, of lanes 0 to k - 1. Lane 0 gets the result of nothing, or the init.
template <class T, int N, class Op, class Init = detail::no_init>
LF_INLINE auto exclusive_scan(const simd<T, N>& values, const Op& op, const Init& init = {}) {
  return detail::simd_scan<true, T>(values, mask<N>(true), op, init);
}
template <class T, int N, class Op, class Init = detail::no_init>
LF_INLINE auto exclusive_scan(const detail::masked_simd<T, N>& input, const Op& op,
                              const Init& init = {}) {
  return detail::simd_scan<true, masked<T>>(input._values, input._keep, op, init);
}

}  // namespace lanefold
