// Exact sums of few values, in two doubles. The full state costs hundreds of instructions to join
// and to round, which a short output cannot pay for. So a wave first reduces with `two_word_leaf`
// in place of each `exact_leaf`, and only if that loses a bit does it start again with the full
// state.
#pragma once

#include <lanefold/gpu/team.hpp>
#include <lanefold/gpu/tuning.hpp>

namespace lanefold::detail {

/// A sum of values `T` that is exactly `high + low`, unless `low` is NaN.
template <class T>
struct two_words {
  double high;
  double low;

  /// As `fixed_point::rounded`.
  LF_INLINE T rounded(bool to_odd = false) const {
    const double sum = ieee::add(high, low);
    const double error = ieee::error_of_sum(high, low);
    if constexpr (same<T, double>) {
      return to_odd ? _made_odd(sum, error) : sum;
    } else {
      const double odd = _made_odd(sum, error);
      const auto nearest = ieee::cast<T>(odd);
      return to_odd ? _made_odd(nearest, ieee::subtract(odd, ieee::cast<double>(nearest)))
                    : nearest;
    }
  }

 private:
  /// Of the two neighbours of `nearest + error`, the one whose last bit is set.
  template <class U>
  LF_INLINE static U _made_odd(U nearest, double error) {
    const auto bits = bit_cast<bits_t<U>>(nearest);
    const bool inwards = ieee::less(error, 0.0) != ieee::less(nearest, U{0});
    return ieee::equal(error, 0.0) ? nearest : bit_cast<U>((bits - (inwards ? 1 : 0)) | 1);
  }
};

template <class T>
struct two_word_leaf {
  using value = T;
  using state = two_words<T>;
  static constexpr unsigned properties = exact_arithmetic;

  LF_INLINE state lift(T x, int64_t index) const { return tile(array<T, 1>{x}, index); }
  LF_INLINE state combine(const state& a, const state& b) const {
    bool exact = true;
    const double low = _add(_add(a.low, b.low, exact), ieee::error_of_sum(a.high, b.high), exact);
    return {ieee::add(a.high, b.high), exact ? low : quiet_nan<double>()};
  }
  LF_INLINE T finish(const state& s) const { return s.rounded(); }
  LF_INLINE state identity() const { return {}; }
  LF_INLINE T neutral() const { return 0; }
  template <int N>
  LF_INLINE state tile(const array<T, N>& values, int64_t /*first*/) const {
    auto high = ieee::cast<double>(values[0]);
    double low = zero_or_nan(high);
    bool exact = true;
    LF_DETAIL_UNROLL
    for (int i = 1; i < N; ++i) {
      const auto x = ieee::cast<double>(values[i]);
      low = _add(low, ieee::error_of_sum(high, x), exact);
      high = ieee::add(high, x);
    }
    return {high, exact ? low : quiet_nan<double>()};
  }

 private:
  /// a + b. It clears `exact` if that was rounded: taking the larger from the sum is always exact.
  LF_INLINE static double _add(double a, double b, bool& exact) {
    using namespace ieee;
    const double sum = add(a, b);
    exact &= equal(subtract(sum, a), b);
    exact &= equal(subtract(sum, b), a);
    return sum;
  }
};

/// `reducer`, with a `two_word_leaf` for each `exact_leaf`.
template <class R>
LF_INLINE auto in_two_words(const R& reducer) {
  if constexpr (bin_bytes<R> == 0) {
    return reducer;
  } else if constexpr (is_fused<R>) {
    return [&]<int... I>(indices<I...>) {
      return fused<typename R::value, decltype(in_two_words(get<I>(reducer.parts)))...>{
          {in_two_words(get<I>(reducer.parts))...}};
    }(indices_below<R::count>{});
  } else if constexpr (is_mapped<R>) {
    using inner = decltype(in_two_words(reducer.inner));
    return mapped<typename R::value, decltype(R::function), inner>{reducer.function,
                                                                   in_two_words(reducer.inner)};
  } else if constexpr (is_finished<R>) {
    using inner = decltype(in_two_words(reducer.inner));
    return finished<inner, decltype(R::function), refuses_init>{in_two_words(reducer.inner),
                                                                reducer.function};
  } else {
    return two_word_leaf<typename R::value>{};
  }
}

/// Whether every `two_words` in a state is exact, and will not round to infinity.
template <class State>
LF_INLINE bool is_exact(const State& /*s*/) {
  return true;
}
template <class T>
LF_INLINE bool is_exact(const two_words<T>& s) {
  constexpr double limit = same<T, float> ? 0x1p127 : 0x1p1023;
  const double sum = ieee::add(s.high, s.low);
  return ieee::less(-limit, sum) && ieee::less(sum, limit);
}
template <class... Parts>
LF_INLINE bool is_exact(const tuple<Parts...>& s) {
  bool all = true;
  for_each_index<sizeof...(Parts)>([&]<int I>(constant<I>) { all &= detail::is_exact(get<I>(s)); });
  return all;
}

/// Tries a wave's outputs in two words, and returns whether they are now written. `reduce(reducer)`
/// gives the state of this lane's output if it `has_output`, and `write(result)` stores that.
template <class Task, class Port, class Reduce, class Write>
LF_INLINE bool settle_in_two_words(const whole_wave<Port>& wave, const Task& task, bool has_output,
                                   const Reduce& reduce, const Write& write) {
  using R = typename Task::reducer_type;
  // A slice's task gives the full state.
  if constexpr (tries_two_words<R> && same<typename Task::result, result_of<R>>) {
    if (!task.finishes_as_reducer()) return false;
    const auto reducer = in_two_words(task.reducer);
    const auto s = reduce(reducer);
    if (ballot(wave, has_output && !detail::is_exact(s)) != 0) return false;
    if (has_output) write(reducer.finish(s));
    return true;
  } else {
    return false;
  }
}

}  // namespace lanefold::detail
