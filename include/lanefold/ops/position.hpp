// Where the least and greatest values are: argmin, argmax.
#pragma once

#include <lanefold/ops/extrema.hpp>

namespace lanefold {
namespace detail {

template <class T, bool Greatest>
struct position_leaf {
  using value = T;
  using comparable = comparable_t<T>;
  using state = indexed<comparable>;
  static constexpr unsigned properties = exact_arithmetic & ~follows_layout;

  LF_INLINE state lift(const T& x, int64_t index) const {
    return {static_cast<comparable>(x), index};
  }
  LF_INLINE state combine(const state& a, const state& b) const {
    // As unsigned, the identity's -1 comes after every index.
    const bool b_is_first = static_cast<uint64_t>(b.index) < static_cast<uint64_t>(a.index);
    const bool take_b = b_is_first ? !_beats(a.value, b.value) : _beats(b.value, a.value);
    return {take_b ? b.value : a.value, take_b ? b.index : a.index};
  }
  LF_INLINE indexed<T> finish(const state& s) const {
    return {canonical_nan(static_cast<T>(s.value)), s.index};
  }
  LF_INLINE state identity() const { return {static_cast<comparable>(_worst()), -1}; }
  LF_INLINE void shift(state& s, int64_t distance) const { s.index += s.index < 0 ? 0 : distance; }

  /// Inside a tile the order is known and the positions are small.
  template <int N>
    requires(N <= 256)
  LF_INLINE state tile(const array<T, N>& values, int64_t first) const {
    if constexpr (integer_or_bool<T> && sizeof(T) <= 2) {
      // The position rides in the low byte, where it breaks ties.
      const int32_t best = extreme_of<Greatest, N>(
          [&](int i) { return static_cast<int32_t>(values[i]) * 256 + (Greatest ? 255 - i : i); });
      return {best >> 8, first + (Greatest ? 255 - (best & 255) : best & 255)};
    } else {
      auto best = static_cast<comparable>(values[0]);
      int at = 0;
      LF_DETAIL_UNROLL
      for (int i = 1; i < N; ++i) {
        const auto x = static_cast<comparable>(values[i]);
        const bool better = _beats(x, best);
        best = better ? x : best;
        at = better ? i : at;
      }
      return {best, first + at};
    }
  }
  /// Padding on the right cannot win: it ties at best, and has the higher index.
  template <int N>
  LF_INLINE state partial_tile(const array<T, N>& values, int64_t first, int count) const {
    const state found = reduce_tile(*this, padded(values, count, _worst()), first);
    return {found.value, count > 0 ? found.index : -1};
  }

 private:
  LF_INLINE static T _worst() { return extreme_leaf<T, Greatest>{}.neutral(); }
  /// Strictly better. NaN beats every number.
  LF_INLINE static bool _beats(comparable a, comparable b) {
    const bool holds = Greatest ? ieee::less_equal(a, b) : ieee::less_equal(b, a);
    return !holds & !is_nan(b);
  }
};

template <bool Greatest>
struct position_op : builtin<position_op<Greatest>> {
  template <class T>
  LF_INLINE auto _over() const {
    return if_ordered<T>(position_leaf<T, Greatest>{});
  }
};

}  // namespace detail

/// Give `{value, index}`. The first NaN wins; ties, and zeros of either sign, go to the lowest
/// index. Of nothing, the index is -1.
LF_DETAIL_CONSTANT detail::position_op<false> argmin{};
LF_DETAIL_CONSTANT detail::position_op<true> argmax{};

}  // namespace lanefold
