// Norms, with no overflow or underflow on the way.
#pragma once

#include <lanefold/ops/extrema.hpp>
#include <lanefold/ops/statistics.hpp>

namespace lanefold {
namespace detail {

/// The square of anything narrower than a double is well inside a double's range.
struct square_as_double {
  static constexpr bool _total = true;
  template <class T>
  LF_INLINE double operator()(const T& x) const {
    if constexpr (complex_number<T>) {
      return ieee::add((*this)(x.re), (*this)(x.im));
    } else {
      return square{}(convert<double>(x));
    }
  }
};

template <class Result>
struct root_as {
  LF_INLINE Result operator()(double squares) const {
    return canonical_nan(ieee::cast<Result>(ieee::square_root(squares)));
  }
};

// Doubles go by Blue's method: small, middling and large magnitudes are summed apart, each class
// scaled so that 2^63 of its squares neither overflow nor lose a bit.
inline constexpr double norm_small = 0x1p-500;
inline constexpr double norm_large = 0x1p470;
inline constexpr double norm_scale = 0x1p600;

/// The scaled square of a value in its class (-1, 0 or 1), and 0 for the others. NaN is middling.
template <int Class>
struct square_in_class {
  static constexpr bool _total = true;
  LF_INLINE double operator()(double x) const {
    const auto magnitude = bit_cast<double>(bit_cast<uint64_t>(x) & ~format<double>::sign);
    const bool small = ieee::less(magnitude, norm_small);
    const bool large = ieee::less(norm_large, magnitude);
    const bool mine = Class < 0 ? small : (Class > 0 ? large : !(small | large));
    constexpr double scale = Class < 0 ? norm_scale : (Class > 0 ? 1 / norm_scale : 1);
    const double scaled = ieee::multiply(mine ? x : 0, scale);
    return ieee::rounded_product(scaled, scaled);
  }
  LF_INLINE double operator()(const complex<double>& z) const {
    return ieee::add((*this)(z.re), (*this)(z.im));
  }
};

struct root_of_classes {
  LF_INLINE double operator()(const tuple<double, double, double>& sums) const {
    using namespace ieee;
    const auto [small, middling, large] = sums;
    if (ieee::is_nan(middling)) return quiet_nan<double>();
    if (less(0.0, large)) return multiply(square_root(add(large, _shrink(middling))), norm_scale);
    if (less(0.0, middling)) return square_root(add(middling, _shrink(small)));
    return divide(square_root(small), norm_scale);
  }

 private:
  LF_INLINE static double _shrink(double squares) {
    return ieee::rounded_product(ieee::divide(squares, norm_scale), 1 / norm_scale);
  }
};

struct norm2_op : builtin<norm2_op> {
  template <class T>
  LF_INLINE auto _over() const {
    static_assert(number<T>, "lanefold: norm2 needs numbers");
    if constexpr (same<real_t<T>, double>) {
      return conclude(lanefold::fuse(lanefold::map(square_in_class<-1>{}, sum_op<>{}),
                                     lanefold::map(square_in_class<0>{}, sum_op<>{}),
                                     lanefold::map(square_in_class<1>{}, sum_op<>{})),
                      root_of_classes{});
    } else {
      return if_valid<number<T>, T>(
          conclude(lanefold::map(square_as_double{}, sum_op<>{}), root_as<real_t<mean_t<T>>>{}));
    }
  }
};

/// |x|, in the type of a norm.
struct magnitude_of {
  static constexpr bool _total = true;

  template <real_number T>
  LF_INLINE mean_t<T> operator()(const T& x) const {
    return bit_cast<mean_t<T>>(magnitude_bits{}(detail::convert<mean_t<T>>(x)));
  }
  LF_INLINE float operator()(const complex<float>& z) const {
    return root_as<float>{}(square_as_double{}(z));
  }
  LF_INLINE double operator()(const complex<double>& z) const {
    using namespace ieee;
    const double larger = maximum((*this)(z.re), (*this)(z.im));
    const bool small = less(larger, norm_small), large = less(norm_large, larger);
    const double scale = small ? norm_scale : (large ? 1 / norm_scale : 1);
    const double undo = small ? 1 / norm_scale : (large ? norm_scale : 1);
    const complex<double> scaled{multiply(z.re, scale), multiply(z.im, scale)};
    return rounded_product(square_root(square_as_double{}(scaled)), undo);
  }
};

/// `Op` over the magnitudes.
template <class Op>
struct of_magnitudes_op : builtin<of_magnitudes_op<Op>> {
  template <class T>
  LF_INLINE auto _over() const {
    static_assert(number<T>, "lanefold: norm1 and norm_inf need numbers");
    return if_valid<number<T>, T>(conclude(lanefold::map(magnitude_of{}, Op{})));
  }
};

}  // namespace detail

/// The square root of the sum of squared magnitudes, in the type that `stddev` gives.
LF_DETAIL_CONSTANT detail::norm2_op norm2{};
/// The sum of the magnitudes, and the greatest of them, in that type too.
LF_DETAIL_CONSTANT detail::of_magnitudes_op<detail::sum_op<>> norm1{};
LF_DETAIL_CONSTANT detail::of_magnitudes_op<detail::max_abs_op> norm_inf{};

}  // namespace lanefold
