// The values at the ends of a sequence: first, last.
#pragma once

#include <lanefold/core/operator.hpp>

namespace lanefold {
namespace detail {

/// What stands for a result that no value gave: NaN if `T` has one, and else zero.
template <class T>
LF_INLINE T no_value() {
  if constexpr (floating<real_t<T>>) {
    return detail::convert<T>(quiet_nan<real_t<T>>());
  } else {
    return blank<T>();
  }
}

template <class T, bool Last>
struct end_leaf {
  using value = T;
  using state = T;
  static constexpr unsigned properties = has_identity;

  LF_INLINE T lift(const T& x, int64_t /*index*/) const { return x; }
  LF_INLINE T combine(const T& a, const T& b) const { return Last ? b : a; }
  LF_INLINE T finish(const T& s) const { return detail::canonical_nan(s); }
  LF_INLINE T identity() const { return no_value<T>(); }
};

template <bool Last>
struct end_op : builtin<end_op<Last>> {
  template <class T>
  LF_INLINE auto _over() const {
    return end_leaf<T, Last>{};
  }
};

}  // namespace detail

/// Of the values of any type that are not masked out. Of nothing: NaN, or zero if there is none.
LF_DETAIL_CONSTANT detail::end_op<false> first{};
LF_DETAIL_CONSTANT detail::end_op<true> last{};

}  // namespace lanefold
