// Every operator and combinator. Kernels may include it, under NVRTC too.
#pragma once

#include <lanefold/ops/arithmetic.hpp>
#include <lanefold/ops/combinators.hpp>
#include <lanefold/ops/exact_sum.hpp>
#include <lanefold/ops/extrema.hpp>
#include <lanefold/ops/logical.hpp>
#include <lanefold/ops/logsumexp.hpp>
#include <lanefold/ops/norm.hpp>
#include <lanefold/ops/position.hpp>
#include <lanefold/ops/statistics.hpp>

// The table of the operators that Python has. Its functions' names, result types and checks all
// come from here. A row has a name, the operator (which may use the call's `correction`), its
// traits, and the first line of its function's documentation.

// clang-format off
#define LF_DETAIL_OPERATOR_TABLE(ROW) \
  ROW(sum, lanefold::sum, is_sum | nan_form | takes_dtype | narrow_kernel, "The sum.") \
  ROW(prod, lanefold::prod, nan_form | takes_dtype, "The product.") \
  ROW(min, lanefold::min, real_only | nan_form | needs_values | narrow_kernel, \
      "The least value. NaN wins, and -0 is below +0.") \
  ROW(max, lanefold::max, real_only | nan_form | needs_values | narrow_kernel, \
      "The greatest value. NaN wins, and +0 is above -0.") \
  ROW(argmin, lanefold::argmin, real_only | nan_form | needs_values | gives_position | narrow_kernel, \
      "The index of the first least value, or of the first NaN.") \
  ROW(argmax, lanefold::argmax, real_only | nan_form | needs_values | gives_position | narrow_kernel, \
      "The index of the first greatest value, or of the first NaN.") \
  ROW(any, lanefold::any, as_truth, "Whether some value is not zero.") \
  ROW(all, lanefold::all, as_truth, "Whether no value is zero.") \
  ROW(count_nonzero, lanefold::count_nonzero, never_masked | as_truth, \
      "The number of values that are not zero.") \
  ROW(mean, lanefold::mean, statistic | nan_form | takes_dtype | as_mean | narrow_kernel, \
      "The sum over the count.") \
  ROW(var, lanefold::variance(correction), statistic | nan_form | takes_dtype | takes_correction | as_mean, \
      "The variance, in one pass.") \
  ROW(std, lanefold::stddev(correction), statistic | nan_form | takes_dtype | takes_correction | as_mean, \
      "The square root of the variance.") \
  ROW(norm, lanefold::norm2, takes_dtype | as_mean, \
      "The root of the sum of squared magnitudes, with no overflow or underflow on the way.") \
  ROW(logsumexp, lanefold::logsumexp, real_only | takes_dtype | as_mean, \
      "The logarithm of the sum of the exponentials, in one pass and with no overflow on the way.") \
  ROW(exact_sum, lanefold::exact_sum, unlisted | inexact_only | is_sum | nan_form | takes_dtype, "") \
  ROW(exact_sum_of_halves, lanefold::then(lanefold::exact_sum, rounded_to_odd{}), \
      unlisted | inexact_only | real_only | nan_form, "") \
  ROW(lacks_freedom, conclude(lanefold::variance, lacks_freedom{correction}), \
      unlisted | never_masked | nan_form | takes_correction | as_mean, "")

#define LF_DETAIL_OPERATOR_TRAITS(TRAIT) \
  TRAIT(real_only)         /* It takes no complex values, */ \
  TRAIT(integers_only)     /* or only integers and bools, */ \
  TRAIT(inexact_only)      /* or none of those. */ \
  TRAIT(unlisted)          /* It has no function or name of its own: a keyword or the package chooses it. */ \
  TRAIT(nan_form)          /* There is a function "nan" + name, which skips NaNs. */ \
  TRAIT(takes_dtype)       /* `dtype` and `out` choose the type in which it works, and `dtype` its result's. */ \
  TRAIT(takes_correction)  /* It takes `ddof`. */ \
  TRAIT(needs_values)      /* No values are an error, unless there is an `initial`. */ \
  TRAIT(gives_position)    /* Its result is the index of an `lf::indexed`. */ \
  TRAIT(never_masked)      /* Its result of a masked array is not masked. */ \
  TRAIT(is_sum)            /* A NaN that a cast turns into 0 is as good as skipped. */ \
  TRAIT(statistic)         /* It has the stricter checks of NumPy's mean. */ \
  TRAIT(as_mean)           /* The CPU widens narrow values as `mean` does, and not as `sum` does, */ \
  TRAIT(as_truth)          /* or takes every value as a bool. */ \
  TRAIT(narrow_kernel)     /* With no mask, the CPU has a kernel that reads narrow values as they lie. */
// clang-format on
