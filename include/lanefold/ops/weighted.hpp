// `weighted(op)`: an operator over pairs of a value and its weight.
#pragma once

#include <lanefold/core/source.hpp>
#include <lanefold/ops/exact_sum.hpp>
#include <lanefold/ops/logsumexp.hpp>

namespace lanefold {
namespace detail {

/// The value times its weight, in type `T`.
template <class T>
struct times_weight {
  static constexpr bool _total = true;
  template <class V, class W>
  LF_INLINE T operator()(const pair<V, W>& x) const {
    const auto value = detail::convert<T>(x.first);
    const auto weight = detail::convert<real_t<T>>(x.second);
    if constexpr (complex_number<T>) {
      return {real_product(value.re, weight), real_product(value.im, weight)};
    } else {
      return real_product(value, weight);
    }
  }
};

template <class T>
struct weight_as {
  static constexpr bool _total = true;
  template <class V, class W>
  LF_INLINE T operator()(const pair<V, W>& x) const {
    return detail::convert<T>(x.second);
  }
};

/// x + log(weight), in type `T`. A value of no weight drops out, whatever it is.
template <class T>
struct plus_log_of_weight {
  static constexpr bool _total = true;
  template <class V, class W>
  LF_INLINE T operator()(const pair<V, W>& x) const {
    const auto weight = detail::convert<T>(x.second);
    const T term = ieee::add(detail::convert<T>(x.first), log_of_positive(weight));
    return ieee::equal(weight, T{0}) ? lowest<T>() : term;
  }
};

/// Applies `F` to the value of a pair. If that masks the value out, its weight goes with it.
template <class F>
struct on_value {
  static constexpr bool _total = total_function<F>;
  F _on_value;

  template <class V, class W>
  LF_INLINE auto operator()(const pair<V, W>& x) const {
    return zip_values{}(detail::call(_on_value, x.first), x.second);
  }
};

/// Converts a value to `T`, and its weight to the type of the components of `T`.
template <class T>
struct weighted_as {
  static constexpr bool _total = true;
  template <class V, class W>
  LF_INLINE pair<T, real_t<T>> operator()(const pair<V, W>& x) const {
    return {detail::convert<T>(x.first), detail::convert<real_t<T>>(x.second)};
  }
};

/// Moments whose count is a sum of weights. The heavier subtree gives the first value, so that a
/// far value of little weight costs no digits. Weights of both signs could cancel in a subtree,
/// which then has no mean, so a negative one makes the result NaN.
template <class T>
struct weighted_moments_leaf {
  using value = pair<T, T>;
  using state = moments<T>;
  static constexpr unsigned properties = moments_leaf<T>::properties;

  LF_INLINE state lift(const value& x, int64_t /*index*/) const {
    const T flaw = ieee::add(zero_or_nan(x.first), zero_or_nan(x.second));
    return {x.second, x.first, 0, ieee::less(x.second, T{0}) ? quiet_nan<T>() : flaw};
  }
  LF_INLINE state combine(const state& a, const state& b) const {
    const bool swaps = ieee::less(a.count, b.count);
    const state heavy = _choose(swaps, b, a), light = _choose(swaps, a, b);
    return moments_leaf<T>::update(heavy, light, share_of_right<true>(heavy.count, light.count));
  }
  LF_INLINE state finish(const state& s) const { return s; }
  LF_INLINE state identity() const { return {}; }
  LF_INLINE value neutral() const { return {}; }

 private:
  /// Field by field, so that loops vectorise.
  LF_INLINE static state _choose(bool takes_a, const state& a, const state& b) {
    return {takes_a ? a.count : b.count, takes_a ? a.first : b.first, takes_a ? a.offset : b.offset,
            takes_a ? a.squares : b.squares};
  }
};

// `weigh<V, W>(op)` gives the formula of `op` over values `V` with weights `W`.

template <class V, class W, class Op>
LF_INLINE auto weigh(const Op& /*op*/) {
  static_assert(sizeof(Op) == 0,
                "lanefold: weighted takes sums, means, variance, stddev and logsumexp, and those "
                "inside fuse, map, then, skip_nan and any_order");
  return refused_leaf<pair<V, W>>{};
}

template <class V, class W, class Accumulator>
LF_INLINE auto weigh(const sum_op<Accumulator>& op) {
  using T = conditional_t<number<native_t<Accumulator>>, product_t<product_t<V, W>, Accumulator>,
                          product_t<V, W>>;
  return lanefold::map(times_weight<T>{}, op);
}
template <class V, class W>
LF_INLINE auto weigh(const sum_op<>& op) {
  return lanefold::map(times_weight<product_t<V, W>>{}, op);
}
template <class V, class W>
LF_INLINE auto weigh(const exact_sum_op& op) {
  return lanefold::map(times_weight<product_t<V, W>>{}, op);
}

/// The type of a weighted mean.
template <class V, class W>
using weighted_mean_t = mean_t<product_t<mean_t<native_t<V>>, W>>;

template <class T, class Sum>
LF_INLINE auto weighted_mean_by(Sum total) {
  return conclude(lanefold::fuse(lanefold::map(times_weight<T>{}, total),
                                 lanefold::map(weight_as<real_t<T>>{}, total)),
                  divide_by_count{});
}
template <class V, class W>
LF_INLINE auto weigh(const mean_op& /*op*/) {
  return weighted_mean_by<weighted_mean_t<V, W>>(sum_op<>{});
}
template <class V, class W>
LF_INLINE auto weigh(const exact_mean_op& /*op*/) {
  return weighted_mean_by<weighted_mean_t<V, W>>(exact_sum_op{});
}

template <class V, class W, bool Root>
LF_INLINE auto weigh(const spread_op<Root>& op) {
  using T = weighted_mean_t<V, W>;
  const weighted_moments_leaf<real_t<T>> leaf;
  const spread_of<Root> finish{op._correction};
  if constexpr (complex_number<T>) {
    const auto components = lanefold::fuse(lanefold::map(on_value<component_of<false>>{}, leaf),
                                           lanefold::map(on_value<component_of<true>>{}, leaf));
    return conclude(lanefold::map(weighted_as<T>{}, components), finish);
  } else if constexpr (same<V, T> && same<W, T>) {
    return conclude(leaf, finish);
  } else {
    return conclude(lanefold::map(weighted_as<T>{}, leaf), finish);
  }
}

template <class V, class W>
LF_INLINE auto weigh(const logsumexp_op& op) {
  static_assert(real_number<native_t<V>>, "lanefold: logsumexp needs real numbers");
  return if_valid<real_number<native_t<V>>, pair<V, W>>(
      lanefold::map(plus_log_of_weight<weighted_mean_t<V, W>>{}, op));
}

template <class Op>
struct weighted_op;

// A combinator hands the weights on.

template <class V, class W, class F, class Op>
LF_INLINE auto weigh(const map_op<F, Op>& op) {
  return lanefold::map(on_value<F>{op._function}, weighted_op<Op>{{}, op._op});
}
template <class V, class W, class Op, class F, class Init>
LF_INLINE auto weigh(const then_op<Op, F, Init>& op) {
  return then_op<weighted_op<Op>, F, Init>{{}, {{}, op._op}, op._function};
}
template <class V, class W, class Op, unsigned More>
LF_INLINE auto weigh(const context_op<Op, More>& op) {
  return context_op<weighted_op<Op>, More>{{}, {{}, op._op}};
}
template <class V, class W, class... Ops>
LF_INLINE auto weigh(const fuse_op<Ops...>& op) {
  return fuse_op<weighted_op<Ops>...>{{}, make_tuple<sizeof...(Ops)>([&]<int I>(constant<I>) {
                                        return weighted_op<plain_t<decltype(get<I>(op._ops))>>{
                                            {}, get<I>(op._ops)};
                                      })};
}

template <class Op>
struct weighted_op : builtin<weighted_op<Op>> {
  Op _op;

  template <class T>
  LF_INLINE auto _over() const {
    constexpr bool has_weight =
        requires(const T& x) { requires real_number<native_t<decltype(x.second)>>; };
    static_assert(has_weight,
                  "lanefold: weighted reduces values with real weights: give it lf::zip(x, w)");
    if constexpr (has_weight) {
      return weigh<decltype(T::first), decltype(T::second)>(_op);
    } else {
      return refused_leaf<T>{};
    }
  }
};

}  // namespace detail

/// `op` over a `zip`, whose second input weighs its first.
template <class Op>
LF_INLINE constexpr detail::weighted_op<Op> weighted(Op op) {
  return {{}, op};
}

}  // namespace lanefold
