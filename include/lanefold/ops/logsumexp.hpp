// log(sum(exp(x))) in one pass.
#pragma once

#include <lanefold/ops/exp_log.hpp>
#include <lanefold/ops/statistics.hpp>

namespace lanefold {
namespace detail {

/// What `logsumexp` keeps of a subtree: its greatest value, and the sum of exp(x - max) over the
/// others. With the greatest's own 1 in that sum, small terms would be rounded away.
template <class T>
struct scaled_sum {
  T max;
  T others;
};

template <class T>
struct logsumexp_leaf {
  using value = T;
  using state = scaled_sum<T>;
  // Of two equal values, the left one counts as the greatest.
  static constexpr unsigned properties = rounding_arithmetic & ~commutative;

  LF_INLINE state lift(T x, int64_t /*index*/) const { return {x, 0}; }
  LF_INLINE state combine(const state& a, const state& b) const {
    using namespace ieee;
    const bool rises = less(a.max, b.max);
    const T all_of_lower = add(T{1}, rises ? a.others : b.others);
    return {maximum(a.max, b.max),
            add(rises ? b.others : a.others, rounded_product(all_of_lower, _scale(a.max, b.max)))};
  }
  /// The first level of a tile, less the terms that are 0 or 1 there.
  template <int N>
  LF_INLINE state tile(const array<T, N>& values, int64_t /*first*/) const {
    return balanced_tree<N / 2>(*this, [&](int i) {
      const T a = values[2 * i], b = values[2 * i + 1];
      return state{ieee::maximum(a, b), _scale(a, b)};
    });
  }
  LF_INLINE T finish(const state& s) const {
    return canonical_sum(ieee::add(s.max, log_of_one_plus(s.others)));
  }
  LF_INLINE state identity() const { return lift(neutral(), 0); }
  LF_INLINE T neutral() const { return lowest<T>(); }

 private:
  /// exp(-|a - b|). Equal infinities give 0, and they are the result whatever is added.
  LF_INLINE static T _scale(T a, T b) {
    return exp_of_negative(
        bit_cast<T>(bit_cast<bits_t<T>>(ieee::subtract(a, b)) | format<T>::sign));
  }
};

struct logsumexp_op : builtin<logsumexp_op> {
  template <class T>
  LF_INLINE auto _over() const {
    static_assert(real_number<T>, "lanefold: logsumexp needs real numbers");
    return if_valid<real_number<T>, T>(converting<mean_t<T>, T>(logsumexp_leaf<mean_t<T>>{}));
  }
};

}  // namespace detail

/// In the type that `mean` gives. Of nothing: -inf.
LF_DETAIL_CONSTANT detail::logsumexp_op logsumexp{};

}  // namespace lanefold
