// One-pass statistics: mean, variance, stddev.
#pragma once

#include <lanefold/ops/components.hpp>
#include <lanefold/ops/count.hpp>

namespace lanefold {
namespace detail {

/// What `variance` and `stddev` keep of a subtree. The mean is `first + offset`: held that way, it
/// loses no digits to a large common part of the values.
template <class T>
struct moments {
  /// In floating point, since it only ever weighs: exact for a power of two, and else within the
  /// rounding of the rest.
  T count;
  T first;
  T offset;
  /// The sum of the squared distances from the mean.
  T squares;
};

/// The type of a mean: double for integers, and else that of the sum.
template <class T>
using mean_t = conditional_t<integer_or_bool<T>, double, sum_t<T>>;

/// Finishes a sum that is fused with a count, or with a sum of weights. If that is zero: NaN.
struct divide_by_count {
  template <class T, class Count>
  LF_INLINE T operator()(const tuple<T, Count>& total) const {
    real_t<T> count{};
    if constexpr (integer<Count>) {
      count = ieee::from_count<real_t<T>>(total._1);
    } else {
      count = detail::convert<real_t<T>>(total._1);
      count = ieee::equal(count, Count{0}) ? quiet_nan<Count>() : count;
    }
    if constexpr (complex_number<T>) {
      return canonical_nan(T{ieee::divide(total._0.re, count), ieee::divide(total._0.im, count)});
    } else {
      return canonical_nan(ieee::divide(total._0, count));
    }
  }
};

/// Finishes the state of a mean as what it divides by, in the mean's type.
struct divisor_of {
  static constexpr bool _sees_state = true;
  template <class T, class Count>
  LF_INLINE T operator()(const tuple<T, Count>& total) const {
    return canonical_sum(detail::convert<T>(total._1));
  }
};

/// The mean of values `T`, which `total` adds up.
template <class T, class Sum>
LF_INLINE auto mean_by(Sum total) {
  static_assert(number<T>, "lanefold: mean needs numbers");
  return if_valid<number<T>, T>(conclude(lanefold::fuse(total, count_op{}), divide_by_count{}));
}

struct mean_op : builtin<mean_op> {
  template <class T>
  LF_INLINE auto _over() const {
    return mean_by<T>(sum_op<mean_t<T>>{});
  }
};

/// The share of the right subtree in two. Most siblings are of one size, and a division is the
/// dearest step of an update. `Weights` may be any numbers, and counts are whole ones.
template <bool Weights = false, class T>
LF_INLINE T share_of_right(T left, T right) {
  using namespace ieee;
  if constexpr (Weights) {
    return equal(left, right) ? T(0.5) : divide(right, add(left, right));
  } else {
    return equal(left, right) ? T(0.5) : divide_counts(right, add(left, right));
  }
}

/// Zero if `x` is finite, and else NaN.
template <class T>
LF_INLINE T zero_or_nan(T x) {
  ieee::hide(x);
  return ieee::subtract(x, x);
}

/// A sum of squares or of products, over its degrees of freedom. Of nothing: NaN.
template <class T>
LF_INLINE T per_freedom(T total, T count, double correction) {
  using namespace ieee;
  const T freedom = subtract(count, cast<T>(correction));
  return equal(count, T{0}) ? quiet_nan<T>() : divide(total, less(freedom, T{0}) ? T{0} : freedom);
}

/// The pairwise update of Chan, Golub and LeVeque. Zeros inside the state may have either sign. An
/// infinite value is taken as NaN, since in the update it would look like a difference that has
/// overflowed. Only a subtree's first value may stay infinite: the next update or `finish` sees it.
template <class T>
struct moments_leaf {
  using value = T;
  using state = moments<T>;
  static constexpr unsigned properties = rounding_arithmetic & ~commutative;

  LF_INLINE state lift(T x, int64_t /*index*/) const { return {1, ieee::finite_or_nan(x), 0, 0}; }
  LF_INLINE state combine(const state& a, const state& b) const {
    return update(a, b, share_of_right(a.count, b.count));
  }
  /// `share` is that of `b` in the two counts.
  LF_INLINE static state update(const state& a, const state& b, T share) {
    using namespace ieee;
    const T apart = add(subtract(b.first, a.first), subtract(b.offset, a.offset));
    const bool only_b = equal(a.count, T{0}), only_a = equal(b.count, T{0});
    const T delta = (only_b | only_a) ? 0 : apart;
    const T shift = rounded_product(delta, share);
    return {add(a.count, b.count), only_b ? b.first : a.first,
            only_b ? b.offset : add(a.offset, shift),
            add(add(a.squares, b.squares), rounded_product(multiply(delta, shift), a.count))};
  }
  /// The first level of a tile, less the terms that are zero there.
  template <int N>
  LF_INLINE state tile(const array<T, N>& values, int64_t /*first*/) const {
    return balanced_tree<N / 2>(*this, [&](int i) {
      const T delta = ieee::subtract(ieee::finite_or_nan(values[2 * i + 1]), values[2 * i]);
      const T shift = ieee::rounded_product(delta, T(0.5));
      return state{2, values[2 * i], shift, ieee::rounded_product(delta, shift)};
    });
  }
  template <int N>
  LF_INLINE state masked_tile(const array<masked<T>, N>& values) const {
    return balanced_tree<N / 2>(*this, [&](int i) {
      const masked<T> a = values[2 * i], b = values[2 * i + 1];
      const T second = b.keep ? ieee::finite_or_nan(b.value) : 0;
      const T first = a.keep ? ieee::finite_or_nan(a.value) : second;
      const T delta = (a.keep & b.keep) ? ieee::subtract(second, first) : 0;
      const T shift = ieee::rounded_product(delta, T(0.5));
      const T count = a.keep ? (b.keep ? T{2} : T{1}) : (b.keep ? T{1} : T{0});
      return state{count, first, shift, ieee::rounded_product(delta, shift)};
    });
  }
  LF_INLINE state finish(const state& s) const { return s; }
  LF_INLINE state identity() const { return {}; }
};

template <bool Root>
struct spread_of {
  double correction;

  template <class T>
  LF_INLINE T operator()(const moments<T>& m) const {
    return _scale(_squares(m), m.count);
  }
  template <class T>
  LF_INLINE T operator()(const tuple<moments<T>, moments<T>>& parts) const {
    return _scale(ieee::add(_squares(parts._0), _squares(parts._1)), parts._0.count);
  }

 private:
  /// A first value that is not finite may have left no trace in the squares.
  template <class T>
  LF_INLINE static T _squares(const moments<T>& m) {
    return is_nan(ieee::finite_or_nan(m.first)) ? quiet_nan<T>() : m.squares;
  }
  template <class T>
  LF_INLINE T _scale(T squares, T count) const {
    const T variance = per_freedom(squares, count, correction);
    return canonical_sum(Root ? ieee::square_root(variance) : variance);
  }
};

/// Finishes the state of a variance as whether it has no degree of freedom.
struct lacks_freedom {
  static constexpr bool _sees_state = true;
  double correction;

  template <class T>
  LF_INLINE bool operator()(const moments<T>& m) const {
    return ieee::less_equal(ieee::cast<double>(m.count), correction);
  }
  template <class State>
  LF_INLINE bool operator()(const tuple<State, State>& components) const {
    return (*this)(components._0);
  }
};

template <bool Root>
struct spread_op : builtin<spread_op<Root>> {
  double _correction = 0;

  /// Divides by `count - correction`: 0 for a population, 1 for a sample.
  LF_INLINE constexpr spread_op operator()(double correction = 0) const { return {{}, correction}; }

  template <class T>
  LF_INLINE auto _over() const {
    static_assert(number<T>, "lanefold: variance and stddev need numbers");
    using real = real_t<mean_t<T>>;
    if constexpr (complex_number<T>) {
      return conclude(on_both_components(moments_leaf<real>{}), spread_of<Root>{_correction});
    } else {
      return if_valid<number<T>, T>(
          conclude(converting<real, T>(moments_leaf<real>{}), spread_of<Root>{_correction}));
    }
  }
};

}  // namespace detail

/// Integers give double, and others the type of their sum. Of nothing: NaN.
LF_DETAIL_CONSTANT detail::mean_op mean{};
/// Use them as they are, or call them with a correction: `lf::variance(1)`.
LF_DETAIL_CONSTANT detail::spread_op<false> variance{};
LF_DETAIL_CONSTANT detail::spread_op<true> stddev{};

}  // namespace lanefold
