// How two sequences vary together, in one pass: covariance, correlation.
#pragma once

#include <lanefold/ops/statistics.hpp>

namespace lanefold {
namespace detail {

/// What `covariance` keeps of a subtree. Each of the two means is `first + offset`, as in
/// `moments`. The `Sums` are over the distances dx and dy from those means: of dx dy, and for a
/// correlation also of dx dx and dy dy.
template <class T, int Sums>
struct comoments {
  T count;
  T first[2];
  T offset[2];
  T sums[Sums];
};

/// The update of `moments_leaf`, for two sequences: the covariance of x with x has the bits of its
/// variance.
template <class T, int Sums>
struct comoments_leaf {
  using value = pair<T, T>;
  using state = comoments<T, Sums>;
  static constexpr unsigned properties = rounding_arithmetic & ~commutative;

  LF_INLINE state lift(const value& v, int64_t /*index*/) const {
    return {1, {v.first, v.second}, {}, {ieee::add(zero_or_nan(v.first), zero_or_nan(v.second))}};
  }
  /// In a large file GCC would leave this a call, and the CPU's loops around it scalar.
  __attribute__((always_inline)) LF_INLINE state combine(const state& a, const state& b) const {
    using namespace ieee;
    const bool only_b = equal(a.count, T{0}), only_a = equal(b.count, T{0});
    const T share = share_of_right(a.count, b.count);
    state both;
    both.count = add(a.count, b.count);
    T delta[2], shift[2];
    for_each_index<2>([&]<int K>(constant<K>) {
      const T apart = add(subtract(b.first[K], a.first[K]), subtract(b.offset[K], a.offset[K]));
      delta[K] = (only_b | only_a) ? 0 : apart;
      shift[K] = rounded_product(delta[K], share);
      both.first[K] = only_b ? b.first[K] : a.first[K];
      both.offset[K] = only_b ? b.offset[K] : add(a.offset[K], shift[K]);
    });
    for_each_index<Sums>([&]<int K>(constant<K>) {
      const T between = multiply(delta[K == 2 ? 1 : 0], shift[K == 1 ? 0 : 1]);
      both.sums[K] = add(add(a.sums[K], b.sums[K]), rounded_product(between, a.count));
    });
    return both;
  }
  LF_INLINE state finish(const state& s) const { return s; }
  LF_INLINE state identity() const { return {}; }
};

/// Converts both values of a pair.
template <class T>
struct both_to {
  static constexpr bool _total = true;
  template <class A, class B>
  LF_INLINE pair<T, T> operator()(const pair<A, B>& v) const {
    return {detail::convert<T>(v.first), detail::convert<T>(v.second)};
  }
};

template <class T>
concept real_pair = requires(const T& v) {
  requires real_number<native_t<decltype(v.first)>> && real_number<native_t<decltype(v.second)>>;
};

/// `finish` of the comoments of pairs `Pair`.
template <class Pair, int Sums, class Finish>
LF_INLINE auto of_comoments([[maybe_unused]] Finish finish) {
  static_assert(real_pair<Pair>,
                "lanefold: covariance and correlation reduce pairs of real numbers: give them "
                "lf::zip(x, y)");
  if constexpr (!real_pair<Pair>) {
    return refused_leaf<Pair>{};
  } else {
    using T = decltype(mean_t<native_t<decltype(Pair::first)>>{} *
                       mean_t<native_t<decltype(Pair::second)>>{});
    if constexpr (same<Pair, pair<T, T>>) {
      return conclude(comoments_leaf<T, Sums>{}, finish);
    } else {
      return conclude(lanefold::map(both_to<T>{}, comoments_leaf<T, Sums>{}), finish);
    }
  }
}

struct covariance_of {
  double correction;

  template <class T>
  LF_INLINE T operator()(const comoments<T, 1>& m) const {
    return canonical_sum(per_freedom(m.sums[0], m.count, correction));
  }
};

struct correlation_of {
  template <class T>
  LF_INLINE T operator()(const comoments<T, 3>& m) const {
    using namespace ieee;
    const double xx = cast<double>(m.sums[1]), yy = cast<double>(m.sums[2]);
    // One root gives exactly 1 for equal sequences. Two cannot overflow or underflow.
    const double product = multiply(xx, yy);
    const bool in_range = less(0x1p-1000, product) && less(product, 0x1p1000);
    const double scale =
        in_range ? square_root(product) : multiply(square_root(xx), square_root(yy));
    const double ratio = divide(cast<double>(m.sums[0]), finite_or_nan(scale));
    return canonical_sum(cast<T>(maximum(-1.0, minimum(finite_or_nan(ratio), 1.0))));
  }
};

struct covariance_op : builtin<covariance_op> {
  double _correction = 0;

  /// Divides by `count - correction`: 0 for a population, 1 for a sample.
  LF_INLINE constexpr covariance_op operator()(double correction = 0) const {
    return {{}, correction};
  }

  template <class T>
  LF_INLINE auto _over() const {
    return of_comoments<T, 1>(covariance_of{_correction});
  }
};

struct correlation_op : builtin<correlation_op> {
  template <class T>
  LF_INLINE auto _over() const {
    return of_comoments<T, 3>(correlation_of{});
  }
};

}  // namespace detail

/// Over a `zip`. Use it as it is, or call it with a correction: `lf::covariance(1)`.
LF_DETAIL_CONSTANT detail::covariance_op covariance{};
/// Pearson's, from -1 to 1. It is NaN if either sequence is constant.
LF_DETAIL_CONSTANT detail::correlation_op correlation{};

}  // namespace lanefold
