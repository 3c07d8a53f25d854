// Sums and products: sum, prod, sum_as, prod_as, dot, sum_squares.
#pragma once

#include <lanefold/ops/combinators.hpp>

namespace lanefold {
namespace detail {

template <class T>
using wide_integer_t = conditional_t<signed_integer<T> || same<T, bool>, int64_t, uint64_t>;
/// The accumulator that `sum` and `prod` choose.
template <class T>
using sum_t =
    conditional_t<integer_or_bool<T>, wide_integer_t<T>, conditional_t<half_type<T>, float, T>>;

/// Integers wrap; a user's type uses its own `+` or `*`.
LF_DETAIL_CALLS_USER_CODE
template <bool Multiply, class A>
LF_INLINE A add_or_multiply(const A& a, const A& b) {
  if constexpr (integer<A>) {
    using wrapping = conditional_t<sizeof(A) == 8, uint64_t, uint32_t>;
    const auto x = static_cast<wrapping>(static_cast<bits_t<A>>(a));
    const auto y = static_cast<wrapping>(static_cast<bits_t<A>>(b));
    return static_cast<A>(Multiply ? x * y : x + y);
  } else if constexpr (same<A, bool>) {
    return Multiply ? a && b : a || b;
  } else if constexpr (floating<A>) {
    const sum_t<A> x = a, y = b;
    return Multiply ? ieee::multiply(x, y) : ieee::add(x, y);
  } else if constexpr (Multiply) {
    return static_cast<A>(a * b);
  } else {
    return static_cast<A>(a + b);
  }
}

/// The sum or product of values `T` in an accumulator `A`.
template <class T, class A, bool Multiply>
struct arithmetic_leaf {
  using value = T;
  using state = A;
  static constexpr int unit = Multiply ? 1 : 0;
  // A complex product cannot pad: (inf, 0) x (1, 0) has a NaN.
  static constexpr bool can_pad = real_number<A> || (complex_number<A> && !Multiply);
  // Some compilers let a cast fill an aggregate's first member, which makes no identity.
  static constexpr bool with_unit = !__is_aggregate(A) && requires { static_cast<A>(unit); };
  static constexpr bool with_identity = with_unit || (!Multiply && requires { A{}; });
  static constexpr unsigned properties = integer_or_bool<A> ? exact_arithmetic
                                         : number<A> ? rounding_arithmetic & ~(can_pad ? 0 : pads)
                                                     : (with_identity ? has_identity : 0);

  LF_INLINE A lift(const T& x, int64_t /*index*/) const { return detail::convert<A>(x); }
  LF_INLINE A combine(const A& a, const A& b) const { return add_or_multiply<Multiply>(a, b); }
  LF_INLINE A finish(const A& s) const {
    // The sign of a zero in a complex product would depend on contraction.
    return Multiply && !complex_number<A> ? canonical_nan(s) : canonical_sum(s);
  }
  LF_DETAIL_CALLS_USER_CODE
  LF_INLINE A identity() const {
    if constexpr (with_unit) {
      return detail::convert<A>(int{unit});
    } else {
      return A{};
    }
  }
  template <class Init>
  LF_INLINE A lift_init(const Init& init) const {
    return detail::convert<A>(init);
  }
  LF_INLINE T neutral() const
    requires(can_pad && number<T>)
  {
    return detail::convert<T>(int{unit});
  }

  /// Narrow integers add up in 32 bits, and widen once.
  template <int N>
    requires(!Multiply && integer<A> && integer_or_bool<T> && sizeof(T) <= 2 && N <= 1 << 15)
  LF_INLINE A tile(const array<T, N>& values, int64_t /*first*/) const {
    int32_t total = 0;
    LF_DETAIL_UNROLL
    for (int i = 0; i < N; ++i) total += values[i];
    return static_cast<A>(total);
  }

  // A 64-bit sum goes in words of 22 bits, which 64 lanes cannot overflow.
  static constexpr word_op word_operation = word_op::add;
  LF_INLINE auto to_words(A s) const
    requires(!Multiply && integer<A>)
  {
    const auto bits = static_cast<uint64_t>(static_cast<bits_t<A>>(s));
    constexpr uint32_t keep = sizeof(A) == 8 ? (1U << 22) - 1 : ~0U;
    return make_array<(sizeof(A) == 8 ? 3 : 1)>(
        [&](int i) { return static_cast<uint32_t>(bits >> 22 * i) & keep; });
  }
  template <int N>
  LF_INLINE A from_words(const array<uint32_t, N>& words) const {
    uint64_t total = 0;
    LF_DETAIL_UNROLL
    for (int i = 0; i < N; ++i) total += uint64_t{words[i]} << 22 * i;
    return static_cast<A>(total);
  }
};

template <class T, class A>
using sum_leaf = arithmetic_leaf<T, A, false>;
template <class T, class A>
using product_leaf = arithmetic_leaf<T, A, true>;

template <class A>
concept addable = requires(const A& a) { a + a; };
template <class A>
concept multipliable = requires(const A& a) { a* a; };

/// A float2 or double2 that has the operator is a vector of the user's, and no complex number.
template <class T, bool Multiply>
concept vendor_vector = vendor_complex<T> && (Multiply ? multipliable<T> : addable<T>);

/// `Accumulator` is void where the element type chooses it.
template <class Accumulator, bool Multiply>
struct arithmetic_op : builtin<arithmetic_op<Accumulator, Multiply>> {
  template <class T>
  LF_INLINE auto _over() const {
    using chosen =
        conditional_t<vendor_vector<Accumulator, Multiply>, Accumulator, native_t<Accumulator>>;
    using A = conditional_t<same<Accumulator, void>, sum_t<T>, chosen>;
    static_assert(Multiply || addable<A>, "lanefold: a sum needs a type with +");
    static_assert(!Multiply || multipliable<A>, "lanefold: a product needs a type with *");
    return if_valid<(Multiply ? multipliable<A> : addable<A>), T>(
        arithmetic_leaf<T, A, Multiply>{});
  }

  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    using value = unmasked_t<T>;
    using A = conditional_t<same<Accumulator, void>, value, Accumulator>;
    if constexpr (vendor_complex<value> && (vendor_vector<A, Multiply> || !number<native_t<A>>)) {
      return detail::bind<T, Context>(_over<value>());
    } else {
      return builtin<arithmetic_op>::template _bind<T, Context>();
    }
  }
};
template <class Accumulator = void>
using sum_op = arithmetic_op<Accumulator, false>;

/// The type in which an `A` and a `B` are multiplied.
template <class A, class B>
struct product_type {
  using real = decltype(real_t<sum_t<A>>{} * real_t<sum_t<B>>{});
  using type = conditional_t<complex_number<A> || complex_number<B>, complex<real>, real>;
};

template <class A, class B>
using product_t = typename product_type<native_t<A>, native_t<B>>::type;

/// A product that is rounded before any sum takes it. Integers wrap.
template <real_number T>
LF_INLINE T real_product(T a, T b) {
  if constexpr (integer<T>) {
    return add_or_multiply<true>(a, b);
  } else {
    return ieee::rounded_product(a, b);
  }
}

/// conj(a) b, rounded.
struct conjugate_product {
  static constexpr bool _total = true;

  template <class A, class B>
  LF_INLINE auto operator()(const pair<A, B>& x) const {
    static_assert(number<native_t<A>> && number<native_t<B>>, "lanefold: dot needs numbers");
    const auto a = detail::convert<product_t<A, B>>(x.first);
    const auto b = detail::convert<product_t<A, B>>(x.second);
    if constexpr (complex_number<product_t<A, B>>) {
      return conj(a) * b;
    } else {
      return real_product(a, b);
    }
  }
};

/// conj(x) x, rounded.
struct square {
  static constexpr bool _total = true;

  template <class T>
  LF_INLINE sum_t<T> operator()(const T& x) const {
    if constexpr (complex_number<T>) {
      return {ieee::add((*this)(x.re), (*this)(x.im)), 0};
    } else {
      return conjugate_product{}(pair<T, T>{x, x});
    }
  }
};

/// `Sum` over the products of pairs.
template <class Sum>
struct dot_op : builtin<dot_op<Sum>> {
  template <class T>
  LF_INLINE auto _over() const {
    constexpr bool is_pair = requires(const T& x) { x.second; };
    static_assert(is_pair, "lanefold: dot reduces pairs: give it lf::zip(a, b)");
    return if_valid<is_pair, T>(lanefold::map(conjugate_product{}, Sum{}));
  }
};

struct sum_squares_op : builtin<sum_squares_op> {
  template <class T>
  LF_INLINE auto _over() const {
    static_assert(number<T>, "lanefold: sum_squares needs numbers");
    return if_valid<number<T>, T>(lanefold::map(square{}, sum_op<>{}));
  }
};

}  // namespace detail

/// Integers and bools give 64 bits and wrap, half types give float, and others their own type.
LF_DETAIL_CONSTANT detail::sum_op<> sum{};
LF_DETAIL_CONSTANT detail::arithmetic_op<void, true> prod{};

/// The same in an accumulator of the caller's choice: any type with `+`, or with `*`.
template <class Accumulator>
LF_DETAIL_CONSTANT detail::sum_op<Accumulator> sum_as{};
template <class Accumulator>
LF_DETAIL_CONSTANT detail::arithmetic_op<Accumulator, true> prod_as{};

/// Each product is rounded, then summed. A complex first factor is conjugated.
LF_DETAIL_CONSTANT detail::dot_op<detail::sum_op<>> dot{};
LF_DETAIL_CONSTANT detail::sum_squares_op sum_squares{};

}  // namespace lanefold
