// Bits and truth: bit_and, bit_or, bit_xor, any, all, count_nonzero.
#pragma once

#include <lanefold/ops/arithmetic.hpp>

namespace lanefold {
namespace detail {

template <class T, word_op Operation>
struct bitwise_leaf {
  using value = T;
  using state = T;
  static constexpr unsigned properties = exact_arithmetic;

  LF_INLINE T lift(T x, int64_t /*index*/) const { return x; }
  LF_INLINE T combine(T a, T b) const { return static_cast<T>(_apply(a, b)); }
  LF_INLINE T finish(T s) const { return s; }
  LF_INLINE T identity() const { return static_cast<T>(Operation == word_op::bit_and ? -1 : 0); }
  LF_INLINE T neutral() const { return identity(); }
  template <class Init>
  LF_INLINE T lift_init(const Init& init) const {
    return detail::convert<T>(init);
  }

  static constexpr word_op word_operation = Operation;
  LF_INLINE auto to_words(T s) const {
    return make_array<(sizeof(T) + 3) / 4>(
        [&](int i) { return static_cast<uint32_t>(uint64_t{bit_cast<bits_t<T>>(s)} >> 32 * i); });
  }
  template <int N>
  LF_INLINE T from_words(const array<uint32_t, N>& words) const {
    return static_cast<T>(words[0] | (N == 2 ? uint64_t{words[N - 1]} << 32 : 0));
  }

 private:
  LF_INLINE static auto _apply(T a, T b) {
    if constexpr (Operation == word_op::bit_and) return a & b;
    if constexpr (Operation == word_op::bit_or) return a | b;
    if constexpr (Operation == word_op::bit_xor) return a ^ b;
  }
};

template <word_op Operation>
struct bitwise_op : builtin<bitwise_op<Operation>> {
  template <class T>
  LF_INLINE auto _over() const {
    static_assert(integer_or_bool<T>, "lanefold: bit operations need integers or bools");
    return if_valid<integer_or_bool<T>, T>(bitwise_leaf<T, Operation>{});
  }
};

struct is_nonzero {
  static constexpr bool _total = true;
  template <class T>
  LF_INLINE bool operator()(const T& x) const {
    if constexpr (complex_number<T>) {
      const bool re = (*this)(x.re), im = (*this)(x.im);
      return re | im;
    } else if constexpr (floating<T>) {
      return (bit_cast<bits_t<T>>(x) & (format<T>::sign - 1)) != 0;
    } else {
      return x != T{0};
    }
  }
};

/// `Op` over whether each value is non-zero.
template <class Op>
struct truth_op : builtin<truth_op<Op>> {
  template <class T>
  LF_INLINE auto _over() const {
    static_assert(number<T>, "lanefold: any, all and count_nonzero need numbers; try lf::map");
    if constexpr (same<T, bool>) {
      return conclude(Op{});
    } else {
      return if_valid<number<T>, T>(conclude(lanefold::map(is_nonzero{}, Op{})));
    }
  }
};

}  // namespace detail

LF_DETAIL_CONSTANT detail::bitwise_op<detail::word_op::bit_and> bit_and{};
LF_DETAIL_CONSTANT detail::bitwise_op<detail::word_op::bit_or> bit_or{};
LF_DETAIL_CONSTANT detail::bitwise_op<detail::word_op::bit_xor> bit_xor{};

/// NaN is non-zero, and so is any non-zero byte of a bool.
LF_DETAIL_CONSTANT detail::truth_op<detail::bitwise_op<detail::word_op::bit_or>> any{};
LF_DETAIL_CONSTANT detail::truth_op<detail::bitwise_op<detail::word_op::bit_and>> all{};
LF_DETAIL_CONSTANT detail::truth_op<detail::sum_op<>> count_nonzero{};

}  // namespace lanefold
