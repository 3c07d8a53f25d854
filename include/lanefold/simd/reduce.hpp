// `reduce` over the lanes of a simd.
#pragma once

#include <lanefold/core/task.hpp>
#include <lanefold/simd/device_probe.hpp>
#include <lanefold/simd/vector_tree.hpp>

namespace lanefold {
namespace detail {

template <class T, int N>
struct masked_simd {
  simd<T, N> _values;
  mask<N> _keep;
};

/// Whether `R` only puts a neutral value in place of each masked one.
template <class R>
inline constexpr bool fills_masked = false;
template <class T, class Leaf>
inline constexpr bool fills_masked<mapped<T, or_neutral<Leaf>, Leaf>> = true;

/// Whether `R` maps lanes to lanes, with a function that may see a masked-out one.
template <class R, class T>
concept maps_lanes =
    is_mapped<R> && total_function<decltype(R::function)> && !sees_mask<decltype(R::function)> &&
    lane_type<decltype(declared<R>().function(declared<T>()))>;

/// The first `Count` lanes, as the values of `R`.
template <class R, int Count, class T, int N>
LF_INLINE auto lane_values(const simd<T, N>& values, mask<N> keep) {
  return make_array<Count>([&](int i) {
    if constexpr (is_masked<typename R::value>) {
      return masked<T>{values[i], keep[i]};
    } else {
      return values[i];
    }
  });
}

/// The state of the lanes. `keep` counts only if `R` takes masked values.
template <class R, class T, int N>
LF_INLINE typename R::state simd_tree(const R& reducer, const simd<T, N>& values, mask<N> keep) {
  constexpr bool in_registers = simd<T, N>::_step > 1;
  if constexpr (is_finished<R>) {
    return simd_tree(reducer.inner, values, keep);
  } else if constexpr (is_fused<R>) {
    return make_tuple<R::count>(
        [&]<int I>(constant<I>) { return simd_tree(get<I>(reducer.parts), values, keep); });
  } else if constexpr (fills_masked<R>) {
    return simd_tree(reducer.inner, select(keep, values, reducer.inner.neutral()), keep);
  } else if constexpr (maps_lanes<R, T>) {
    const auto image = [&](int i) { return reducer.function(values[i]); };
    return simd_tree(reducer.inner, simd<decltype(image(0)), N>::generate(image), keep);
  } else if constexpr (in_registers && has_vector_form<R>) {
    using lane = typename vector_form<R>::lane;
    const auto neutral = static_cast<lane>(reducer.neutral());
    if constexpr (same<lane, T>) {
      return vector_tree<R>(values._padded_with(neutral), neutral);
    } else {
      const auto converted = simd<lane, N>::generate([&](int i) { return values[i]; });
      return vector_tree<R>(converted._padded_with(neutral), neutral);
    }
  } else {
    const auto leaves = lane_values<R, simd<T, N>::_leaves>(values, keep);
    if constexpr (is_power_of_two(N)) {
      return reduce_tile(reducer, leaves, 0);
    } else {
      return reduce_tile(reducer, leaves, 0, N);
    }
  }
}

}  // namespace detail

/// The lanes of `values`, less those that `keep` leaves out. Those keep their places in the tree.
template <class T, int N>
LF_INLINE detail::masked_simd<T, N> where(mask<N> keep, const simd<T, N>& values) {
  return {values, keep};
}

/// Reduces the lanes with any operator. An index is a lane's.
template <class T, int N, class Op, class Init = detail::no_init>
LF_INLINE auto reduce(const simd<T, N>& values, const Op& op, const Init& init = {}) {
  const auto task = detail::make_task<T>(op, init);
  detail::probe_on_device<Op>(task.reducer);
  return task.finish(detail::simd_tree(task.reducer, values, mask<N>(true)));
}

/// An empty mask gives the result of nothing.
template <class T, int N, class Op, class Init = detail::no_init>
LF_INLINE auto reduce(const detail::masked_simd<T, N>& input, const Op& op, const Init& init = {}) {
  const auto task = detail::make_task<masked<T>>(op, init);
  detail::probe_on_device<Op>(task.reducer);
  return task.finish(detail::simd_tree(task.reducer, input._values, input._keep));
}

}  // namespace lanefold
