// The true sum, rounded once, and the operators that are built on it.
#pragma once

#include <lanefold/ops/fixed_point.hpp>
#include <lanefold/ops/statistics.hpp>

namespace lanefold {
namespace detail {

/// The limbs of its states are below 2^53.
template <class T>
struct exact_leaf {
  using value = T;
  using state = fixed_point<T>;
  static constexpr unsigned properties = exact_arithmetic;

  LF_INLINE state lift(T x, int64_t index) const { return tile(array<T, 1>{x}, index); }
  LF_INLINE state combine(const state& a, const state& b) const {
    state total = a;
    LF_DETAIL_UNROLL_7
    for (int k = 0; k < state::size; ++k) total.limbs[k] += b.limbs[k];
    total.special = ieee::add(a.special, b.special);
    total.carry();
    return total;
  }
  LF_INLINE T finish(const state& s) const { return s.rounded(); }
  LF_INLINE state identity() const { return {}; }
  LF_INLINE T neutral() const { return 0; }
  template <class Init>
  LF_INLINE state lift_init(const Init& init) const {
    return lift(detail::convert<T>(init), 0);
  }
  template <int N>
    requires(N <= 512)
  LF_INLINE state tile(const array<T, N>& values, int64_t /*first*/) const {
    state total{};
    for (int i = 0; i < N; ++i) total.add(values[i]);
    total.carry();
    return total;
  }
};

/// Finishes the exact sums of both components, and splits an init between them.
template <class T>
struct rejoin_components {
  LF_INLINE complex<T> operator()(const tuple<T, T>& parts) const { return {parts._0, parts._1}; }
  template <class Inner, class Init>
  LF_INLINE static typename Inner::state lift(const Inner& inner, const Init& init) {
    const auto z = convert<complex<T>>(init);
    return {inner.parts._0.lift_init(z.re), inner.parts._1.lift_init(z.im)};
  }
};

/// Finishes an exact sum so that rounding it again, to a narrower type, gives what rounding the
/// true sum would.
struct rounded_to_odd {
  static constexpr bool _sees_state = true;
  template <class State>
  LF_INLINE auto operator()(const State& total) const {
    return total.rounded(true);
  }
};

struct exact_sum_op : builtin<exact_sum_op> {
  template <class T>
  LF_INLINE auto _over() const {
    static_assert(number<T>, "lanefold: exact_sum needs numbers");
    using real = real_t<sum_t<T>>;
    if constexpr (integer_or_bool<T>) {
      return sum_op<>{};
    } else if constexpr (complex_number<T>) {
      const auto parts = on_both_components(exact_leaf<real>{});
      using rejoin = rejoin_components<real>;
      return then_op<plain_t<decltype(parts)>, rejoin, rejoin>{{}, parts, {}};
    } else {
      return if_valid<number<T>, T>(converting<real, T>(exact_leaf<real>{}));
    }
  }
};

struct exact_mean_op : builtin<exact_mean_op> {
  template <class T>
  LF_INLINE auto _over() const {
    return mean_by<T>(converting<mean_t<T>, T>(exact_sum_op{}));
  }
};

}  // namespace detail

/// In the type that `sum` gives, whatever the order or the cancellation, with no overflow on the
/// way.
LF_DETAIL_CONSTANT detail::exact_sum_op exact_sum{};
/// The exact sum of the rounded products.
LF_DETAIL_CONSTANT detail::dot_op<detail::exact_sum_op> exact_dot{};
/// The exact sum over the count, in the type that `mean` gives.
LF_DETAIL_CONSTANT detail::exact_mean_op exact_mean{};

}  // namespace lanefold
