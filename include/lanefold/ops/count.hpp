// The number of values that are not masked out.
#pragma once

#include <lanefold/ops/arithmetic.hpp>

namespace lanefold {
namespace detail {

template <class T>
struct count_leaf {
  using value = T;
  using state = int64_t;
  static constexpr unsigned properties = exact_arithmetic;

  LF_INLINE state lift(const T& /*x*/, int64_t /*index*/) const { return 1; }
  LF_INLINE state combine(state a, state b) const { return a + b; }
  LF_INLINE state finish(state s) const { return s; }
  LF_INLINE state identity() const { return 0; }
  LF_INLINE state of_count(int64_t count) const { return count; }
  template <int N>
  LF_INLINE state tile(const array<T, N>& /*values*/, int64_t /*first*/) const {
    return N;
  }
  template <int N>
  LF_INLINE state partial_tile(const array<T, N>& /*values*/, int64_t /*first*/, int count) const {
    return at_most(count, N);
  }
};

struct is_kept {
  static constexpr bool _total = true;
  static constexpr bool _sees_mask = true;
  template <class T>
  LF_INLINE bool operator()(const masked<T>& x) const {
    return x.keep;
  }
};

struct count_op : operator_base<count_op> {
  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    if constexpr (is_masked<T>) {
      return detail::bind<T>(lanefold::map(is_kept{}, sum_op<>{}));
    } else {
      return count_leaf<T>{};
    }
  }
};

}  // namespace detail

/// The number of values of any type that are not masked out.
LF_DETAIL_CONSTANT detail::then_op<detail::count_op, detail::unchanged, detail::refuses_init>
    count{};

}  // namespace lanefold
