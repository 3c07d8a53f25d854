// log(sum(exp(x))) in one pass.
#pragma once

#include <lanefold/ops/statistics.hpp>

namespace lanefold {
namespace detail {

/// What `logsumexp` keeps of a subtree: its greatest value, and the sum of exp(x - max).
template <class T>
struct scaled_sum {
  T max;
  T sum;
};

template <class T>
struct logsumexp_leaf {
  using value = T;
  using state = scaled_sum<T>;
  static constexpr unsigned properties = rounding_arithmetic;

  LF_INLINE state lift(T x, int64_t /*index*/) const { return {x, 1}; }
  LF_INLINE state combine(const state& a, const state& b) const {
    const bool rises = a.max < b.max;
    const T gap = (rises ? a.max : b.max) - (rises ? b.max : a.max);
    // Equal infinities are no distance apart.
    const T scale = exp_of_negative(a.max == b.max ? 0 : gap);
    return {maximum(a.max, b.max),
            (rises ? b.sum : a.sum) + rounded_product(rises ? a.sum : b.sum, scale)};
  }
  LF_INLINE T finish(const state& s) const { return canonical_sum(s.max + logarithm(s.sum)); }
  LF_INLINE state identity() const { return {lowest<T>(), 0}; }
  LF_INLINE T neutral() const { return lowest<T>(); }
};

struct logsumexp_op : builtin<logsumexp_op> {
  template <class T>
  LF_INLINE auto _over() const {
    static_assert(real_number<T>, "lanefold: logsumexp needs real numbers");
    return converting<mean_t<T>, T>(logsumexp_leaf<mean_t<T>>{});
  }
};

}  // namespace detail

/// In the type that `mean` gives. Of nothing: -inf.
LF_DETAIL_CONSTANT detail::logsumexp_op logsumexp{};

}  // namespace lanefold
