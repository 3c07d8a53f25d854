// The least and greatest values: min, max, minmax, max_abs.
#pragma once

#include <lanefold/ops/count.hpp>

namespace lanefold {
namespace detail {

/// The type in which `T` compares fastest. Every `T` converts to it and back exactly.
template <class T>
using comparable_t = conditional_t<half_type<T>, float, conditional_t<(sizeof(T) < 4), int32_t, T>>;

/// The greater or lesser of two comparables: NaN wins, and -0 is below +0.
template <bool Greatest, class T>
LF_INLINE T extreme(T a, T b) {
  if constexpr (float_or_double<T>) {
    return Greatest ? ieee::maximum(a, b) : ieee::minimum(a, b);
  } else {
    return Greatest ? greater(a, b) : lesser(a, b);
  }
}

/// The extreme of `value_at(start)`, ..., `value_at(start + N - 1)`.
template <bool Greatest, int N, class ValueAt>
LF_INLINE auto extreme_of(const ValueAt& value_at, int start = 0) {
  if constexpr (N == 1) {
    return value_at(start);
  } else {
    return extreme<Greatest>(extreme_of<Greatest, N / 2>(value_at, start),
                             extreme_of<Greatest, N / 2>(value_at, start + N / 2));
  }
}

/// The `T` nearest to `init`. An integer that wrapped could win where it should lose.
template <class T, class Init>
LF_INLINE T saturated(const Init& init) {
  if constexpr (same<T, bool> && real_number<Init>) {
    return !ieee::less_equal(detail::convert<double>(init), 0.0);
  } else if constexpr (integer<T> && integer<Init>) {
    const bool negative = signed_integer<Init> && static_cast<int64_t>(init) < 0;
    return negative ? static_cast<T>(greater<int64_t>(init, lowest<T>()))
                    : static_cast<T>(lesser<uint64_t>(init, highest<T>()));
  } else {
    return detail::convert<T>(init);
  }
}

/// The state is the comparable, so that narrow types convert once on the way in and once out.
template <class T, bool Greatest>
struct extreme_leaf {
  using value = T;
  using state = comparable_t<T>;
  static constexpr unsigned properties = exact_arithmetic;

  LF_INLINE state lift(const T& x, int64_t /*index*/) const { return static_cast<state>(x); }
  LF_INLINE state combine(state a, state b) const { return extreme<Greatest>(a, b); }
  LF_INLINE T finish(state s) const { return canonical_nan(static_cast<T>(s)); }
  LF_INLINE state identity() const { return static_cast<state>(neutral()); }
  LF_INLINE T neutral() const { return Greatest ? lowest<T>() : highest<T>(); }
  template <class Init>
  LF_INLINE state lift_init(const Init& init) const {
    return static_cast<state>(detail::saturated<T>(init));
  }

  // A word whose unsigned order is the values' order, with NaN at the winning end.
  static constexpr word_op word_operation = Greatest ? word_op::max : word_op::min;
  LF_INLINE array<uint32_t, 1> to_words(state s) const
    requires(sizeof(state) == 4)
  {
    const auto bits = bit_cast<uint32_t>(s);
    if constexpr (floating<state>) {
      return {is_nan(s) ? (Greatest ? ~0U : 0U) : bits ^ _flips(bits >> 31 != 0)};
    } else {
      return {signed_integer<state> ? bits ^ _flips(false) : bits};
    }
  }
  LF_INLINE state from_words(const array<uint32_t, 1>& words) const {
    if constexpr (floating<state>) {
      return bit_cast<state>(words[0] ^ _flips(words[0] >> 31 == 0));
    } else {
      return static_cast<state>(signed_integer<state> ? words[0] ^ _flips(false) : words[0]);
    }
  }

 private:
  LF_INLINE static uint32_t _flips(bool negative) { return negative ? ~0U : 1U << 31; }
};

/// Finishes `fuse(extreme, count)` under `skip_nan`. An init counts as a value, so a NaN is
/// skipped.
struct nan_if_none {
  template <class T>
  LF_INLINE T operator()(const tuple<T, int64_t>& found) const {
    return found._1 == 0 ? quiet_nan<T>() : found._0;
  }
  template <class Inner, class Init>
  LF_INLINE static typename Inner::state lift(const Inner& inner, const Init& init) {
    const auto start = inner.parts._0.lift_init(init);
    return is_nan(start) ? inner.identity() : typename Inner::state{start, 1};
  }
};

/// `op`, which compares values `T`.
template <class T, class Op>
LF_INLINE auto if_ordered(const Op& op) {
  static_assert(!complex_number<T>, "lanefold: complex numbers have no order, so no min or max");
  static_assert(number<T>, "lanefold: min, max and their kin need real numbers; try lf::fold");
  return if_valid<real_number<T>, T>(op);
}

template <bool Greatest>
struct extreme_op : builtin<extreme_op<Greatest>> {
  template <class T>
  LF_INLINE auto _over() const {
    return if_ordered<T>(extreme_leaf<T, Greatest>{});
  }

  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    if constexpr ((Context & skipping_nan) != 0 && floating<native_t<unmasked_t<T>>>) {
      const auto counted = lanefold::fuse(*this, count_op{});
      using checked = then_op<plain_t<decltype(counted)>, nan_if_none, nan_if_none>;
      return detail::bind<T, (Context & ~skipping_nan)>(checked{{}, counted, {}});
    } else {
      return builtin<extreme_op>::template _bind<T, Context>();
    }
  }
};

struct to_bounds {
  template <class T>
  LF_INLINE bounds<T> operator()(const tuple<T, T>& ends) const {
    return {ends._0, ends._1};
  }
};

struct minmax_op : builtin<minmax_op> {
  template <class T>
  LF_INLINE auto _over() const {
    return if_ordered<T>(
        conclude(lanefold::fuse(extreme_op<false>{}, extreme_op<true>{}), to_bounds{}));
  }
};

/// The bits of |x|. Their unsigned order is that of the magnitudes, with NaN on top.
struct magnitude_bits {
  static constexpr bool _total = true;
  template <class T>
  LF_INLINE bits_t<T> operator()(const T& x) const {
    const auto bits = bit_cast<bits_t<T>>(x);
    if constexpr (floating<T>) {
      return bits & (format<T>::sign - 1);
    } else if constexpr (signed_integer<T>) {
      return x < 0 ? static_cast<bits_t<T>>(0U - bits) : bits;
    } else {
      return bits;
    }
  }
};

template <class T>
struct from_bits {
  LF_INLINE T operator()(bits_t<T> bits) const { return canonical_nan(detail::bit_cast<T>(bits)); }
};

struct max_abs_op : builtin<max_abs_op> {
  template <class T>
  LF_INLINE auto _over() const {
    return if_ordered<T>(
        conclude(lanefold::map(magnitude_bits{}, extreme_op<true>{}), from_bits<T>{}));
  }
};

}  // namespace detail

/// NaN wins, and -0 is below +0. Of nothing: +inf and -inf, or the integer limits.
LF_DETAIL_CONSTANT detail::extreme_op<false> min{};
LF_DETAIL_CONSTANT detail::extreme_op<true> max{};
/// Gives `{min, max}`.
LF_DETAIL_CONSTANT detail::minmax_op minmax{};
/// The greatest magnitude. That of the least signed integer wraps to itself.
LF_DETAIL_CONSTANT detail::max_abs_op max_abs{};

}  // namespace lanefold
