// The range of the values, from peak to peak.
#pragma once

#include <lanefold/ops/ends.hpp>
#include <lanefold/ops/extrema.hpp>

namespace lanefold {
namespace detail {

struct width_of {
  template <class T>
  LF_INLINE T operator()(const bounds<T>& ends) const {
    const auto least = detail::convert<sum_t<T>>(ends.min);
    const auto greatest = detail::convert<sum_t<T>>(ends.max);
    // Only the bounds of nothing are in the wrong order.
    if constexpr (floating<T>) {
      if (ieee::less(greatest, least)) return no_value<T>();
      return canonical_nan(detail::convert<T>(canonical_sum(ieee::subtract(greatest, least))));
    } else {
      const uint64_t width = static_cast<uint64_t>(greatest) - static_cast<uint64_t>(least);
      return greatest < least ? no_value<T>() : static_cast<T>(width);
    }
  }
};

struct ptp_op : builtin<ptp_op> {
  template <class T>
  LF_INLINE auto _over() const {
    return conclude(minmax_op{}, width_of{});
  }
};

}  // namespace detail

/// The greatest value less the least, in their type. Integers wrap. Of nothing: NaN, or zero.
LF_DETAIL_CONSTANT detail::ptp_op ptp{};

}  // namespace lanefold
