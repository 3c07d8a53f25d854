// Every operator and combinator. Kernels may include it, under NVRTC too.
#pragma once

#include <lanefold/ops/arithmetic.hpp>
#include <lanefold/ops/combinators.hpp>
#include <lanefold/ops/covariance.hpp>
#include <lanefold/ops/ends.hpp>
#include <lanefold/ops/exact_sum.hpp>
#include <lanefold/ops/extrema.hpp>
#include <lanefold/ops/logical.hpp>
#include <lanefold/ops/logsumexp.hpp>
#include <lanefold/ops/norm.hpp>
#include <lanefold/ops/position.hpp>
#include <lanefold/ops/ptp.hpp>
#include <lanefold/ops/statistics.hpp>
#include <lanefold/ops/weighted.hpp>

// The table of the operators that Python has. Its functions' names, result types, checks and
// documentation all come from here. A row has a name, the operator (which may use the call's
// `correction`), its traits, a summary, and an example: the results for the two rows of
// [[1, 1, 7, 7], [4, 0, 0, 4]], to three places. A second array is [3, 1, 0, 4].

// clang-format off
#define LF_DETAIL_OPERATOR_TABLE(ROW) \
  ROW(sum, lanefold::sum, is_sum | nan_form | takes_dtype | takes_weights | narrow_kernel, \
      "The sum.", "16.0, 8.0") \
  ROW(prod, lanefold::prod, nan_form | takes_dtype, "The product.", "49.0, 0.0") \
  ROW(sum_squares, lanefold::sum_squares, takes_dtype, \
      "The sum of the squared magnitudes.", "100.0, 32.0") \
  ROW(min, lanefold::min, real_only | nan_form | needs_values | narrow_kernel, \
      "The least value. NaN wins, and -0 is below +0.", "1.0, 0.0") \
  ROW(max, lanefold::max, real_only | nan_form | needs_values | narrow_kernel, \
      "The greatest value. NaN wins, and +0 is above -0.", "7.0, 4.0") \
  ROW(max_abs, lanefold::max_abs, real_only, \
      "The greatest magnitude, in the array's type. NaN wins.", "7.0, 4.0") \
  ROW(ptp, lanefold::ptp, real_only | needs_values, "The greatest value less the least.", "6.0, 4.0") \
  ROW(argmin, lanefold::argmin, real_only | nan_form | needs_values | gives_position | narrow_kernel, \
      "The index of the first least value, or of the first NaN.", "0, 1") \
  ROW(argmax, lanefold::argmax, real_only | nan_form | needs_values | gives_position | narrow_kernel, \
      "The index of the first greatest value, or of the first NaN.", "2, 0") \
  ROW(first, lanefold::first, nan_form | needs_values, \
      "The first value that is not masked out.", "1.0, 4.0") \
  ROW(last, lanefold::last, nan_form | needs_values, \
      "The last value that is not masked out.", "7.0, 4.0") \
  ROW(count, lanefold::count, nan_form | never_masked | narrow_kernel, \
      "The number of values that are not masked out.", "4, 4") \
  ROW(any, lanefold::any, as_truth, "Whether some value is not zero.", "True, True") \
  ROW(all, lanefold::all, as_truth, "Whether no value is zero.", "True, False") \
  ROW(count_nonzero, lanefold::count_nonzero, never_masked | as_truth, \
      "The number of values that are not zero.", "4, 2") \
  ROW(bit_and, lanefold::bit_and, integers_only | narrow_kernel, \
      "The bits that every value has.", "1, 0") \
  ROW(bit_or, lanefold::bit_or, integers_only | narrow_kernel, \
      "The bits that some value has.", "7, 4") \
  ROW(bit_xor, lanefold::bit_xor, integers_only | narrow_kernel, \
      "The bits that an odd number of values have.", "0, 0") \
  ROW(mean, lanefold::mean, statistic | nan_form | takes_dtype | takes_weights | as_mean | narrow_kernel, \
      "The sum over the count.", "4.0, 2.0") \
  ROW(var, lanefold::variance(correction), \
      statistic | nan_form | takes_dtype | takes_weights | takes_correction | as_mean | narrow_kernel, \
      "The variance, in one pass.", "9.0, 4.0") \
  ROW(std, lanefold::stddev(correction), \
      statistic | nan_form | takes_dtype | takes_weights | takes_correction | as_mean | narrow_kernel, \
      "The square root of the variance.", "3.0, 2.0") \
  ROW(norm, lanefold::norm2, takes_dtype | as_mean | narrow_kernel, \
      "A vector norm, with no overflow or underflow on the way.", "10.0, 5.657") \
  ROW(logsumexp, lanefold::logsumexp, real_only | takes_dtype | takes_weights | as_mean, \
      "The logarithm of the sum of the exponentials, in one pass and with no overflow on the way.", \
      "7.696, 4.711") \
  ROW(vecdot, lanefold::dot, two_arrays | keeps_type | takes_dtype, \
      "The sum of the products. Each is rounded, and a complex `x` is conjugated.", "32.0, 28.0") \
  ROW(covariance, lanefold::covariance(correction), \
      two_arrays | real_only | takes_dtype | takes_correction | as_mean, \
      "The covariance of two arrays, in one pass.", "0.0, 3.0") \
  ROW(correlation, lanefold::correlation, two_arrays | real_only | takes_dtype | as_mean, \
      "Pearson's correlation of two arrays, in one pass.", "0.0, 0.949") \
  ROW(norm1, lanefold::norm1, unlisted | takes_dtype | as_mean, "", "") \
  ROW(norm_inf, lanefold::norm_inf, unlisted | takes_dtype | as_mean, "", "") \
  ROW(divisor, conclude(lanefold::mean, divisor_of{}), \
      unlisted | never_masked | takes_dtype | takes_weights | as_mean, "", "") \
  ROW(exact_sum, lanefold::exact_sum, unlisted | inexact_only | nan_form | takes_weights, "", "") \
  ROW(exact_sum_of_halves, lanefold::then(lanefold::exact_sum, rounded_to_odd{}), \
      unlisted | inexact_only | real_only | of_halves | nan_form | takes_weights, "", "") \
  ROW(exact_vecdot, lanefold::exact_dot, unlisted | two_arrays | inexact_only, "", "") \
  ROW(exact_vecdot_of_halves, lanefold::then(lanefold::exact_dot, rounded_to_odd{}), \
      unlisted | two_arrays | inexact_only | real_only | of_halves, "", "") \
  ROW(exact_mean, lanefold::exact_mean, unlisted | statistic | nan_form | takes_weights | as_mean, "", "") \
  ROW(lacks_freedom, conclude(lanefold::variance, lacks_freedom{correction}), \
      unlisted | never_masked | nan_form | takes_correction | as_mean, "", "")

#define LF_DETAIL_OPERATOR_TRAITS(TRAIT) \
  TRAIT(real_only)         /* It takes no complex values, */ \
  TRAIT(integers_only)     /* or only integers and bools, */ \
  TRAIT(inexact_only)      /* or none of those. */ \
  TRAIT(unlisted)          /* It has no function or name of its own: a keyword or the package chooses it. */ \
  TRAIT(of_halves)         /* It serves only values that are, or were, of a half type. */ \
  TRAIT(two_arrays)        /* It reduces pairs. */ \
  TRAIT(takes_weights)     /* It takes `weights`. */ \
  TRAIT(keeps_type)        /* Its result is rounded to the type of the values. */ \
  TRAIT(nan_form)          /* There is a function "nan" + name, which skips NaNs. */ \
  TRAIT(takes_dtype)       /* `dtype` and `out` choose the type in which it works, and `dtype` its result's. */ \
  TRAIT(takes_correction)  /* It takes `ddof`. */ \
  TRAIT(needs_values)      /* No values are an error, unless there is an `initial`. */ \
  TRAIT(gives_position)    /* Its result is the index of an `lf::indexed`. */ \
  TRAIT(never_masked)      /* Its result of a masked array is not masked. */ \
  TRAIT(is_sum)            /* A NaN that a cast turns into 0 is as good as skipped. */ \
  TRAIT(statistic)         /* It divides by a count, and has the checks of NumPy's mean and average. */ \
  TRAIT(as_mean)           /* The CPU widens narrow values as `mean` does, and not as `sum` does, */ \
  TRAIT(as_truth)          /* or takes every value as a bool. */ \
  TRAIT(narrow_kernel)     /* With no mask, the CPU has a kernel that reads narrow values as they lie. */
// clang-format on
