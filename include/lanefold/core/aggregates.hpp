// The plain aggregates that values and results travel in.
#pragma once

#include <lanefold/core/traits.hpp>

namespace lanefold {

/// `N` values that are neighbours in the sequence.
template <class T, int N>
struct array {
  T items[N];

  LF_INLINE static constexpr int size() { return N; }
  LF_INLINE constexpr T& operator[](int i) { return items[i]; }
  LF_INLINE constexpr const T& operator[](int i) const { return items[i]; }
};

/// A value of a `zip`.
template <class A, class B>
struct pair {
  A first;
  B second;
};

/// A value that drops out of a reduction unless `keep` is set. `where` makes one.
template <class T>
struct masked {
  T value;
  bool keep;
};

/// The result of `argmin` and `argmax`.
template <class T>
struct indexed {
  T value;
  detail::int64_t index;
};

/// The result of `minmax`.
template <class T>
struct bounds {
  T min;
  T max;
};

/// The result of `fuse`: up to eight parts, for structured bindings or `lf::get`.
template <class... T>
struct tuple;
// clang-format off
template <class A>
struct tuple<A> { A _0; };
template <class A, class B>
struct tuple<A, B> { A _0; B _1; };
template <class A, class B, class C>
struct tuple<A, B, C> { A _0; B _1; C _2; };
template <class A, class B, class C, class D>
struct tuple<A, B, C, D> { A _0; B _1; C _2; D _3; };
template <class A, class B, class C, class D, class E>
struct tuple<A, B, C, D, E> { A _0; B _1; C _2; D _3; E _4; };
template <class A, class B, class C, class D, class E, class F>
struct tuple<A, B, C, D, E, F> { A _0; B _1; C _2; D _3; E _4; F _5; };
template <class A, class B, class C, class D, class E, class F, class G>
struct tuple<A, B, C, D, E, F, G> { A _0; B _1; C _2; D _3; E _4; F _5; G _6; };
template <class A, class B, class C, class D, class E, class F, class G, class H>
struct tuple<A, B, C, D, E, F, G, H> { A _0; B _1; C _2; D _3; E _4; F _5; G _6; H _7; };
// clang-format on

namespace detail {

inline constexpr int max_parts = 8;

/// How many parts `get` finds in `T`.
template <class T>
inline constexpr int part_count = 0;
template <class... T>
inline constexpr int part_count<tuple<T...>> = sizeof...(T);
template <class T>
inline constexpr int part_count<indexed<T>> = 2;
template <class T>
inline constexpr int part_count<bounds<T>> = 2;

template <class T>
struct unmasked : type_tag<T> {};
template <class T>
struct unmasked<masked<T>> : type_tag<T> {};
template <class T>
using unmasked_t = typename unmasked<T>::type;
template <class T>
concept is_masked = !same<T, unmasked_t<T>>;

/// `value`, dropped unless `keep` is set. A mask that it already has still counts.
template <class T>
LF_INLINE masked<unmasked_t<T>> with_mask(bool keep, const T& value) {
  if constexpr (is_masked<T>) {
    return {value.value, static_cast<bool>(keep & value.keep)};
  } else {
    return {value, keep};
  }
}

/// The array of `function(0)`, ..., `function(N - 1)`.
template <int N, class F>
LF_INLINE auto make_array(const F& function) {
  auto result = blank<array<plain_t<decltype(function(0))>, N>>();
  LF_DETAIL_UNROLL
  for (int i = 0; i < N; ++i) result[i] = function(i);
  return result;
}

template <class F, int... I>
LF_INLINE auto make_tuple(const F& function, indices<I...> /*parts*/) {
  return tuple<plain_t<decltype(function(constant<I>{}))>...>{function(constant<I>{})...};
}
/// The tuple of `function(constant<0>{})`, ..., `function(constant<N - 1>{})`, called in order.
template <int N, class F>
LF_INLINE auto make_tuple(const F& function) {
  return detail::make_tuple(function, indices_below<N>{});
}

/// Calls `function(constant<0>{})`, ..., `function(constant<N - 1>{})` in order.
LF_DETAIL_CALLS_USER_CODE
template <int N, class F>
LF_INLINE void for_each_index(const F& function) {
  if constexpr (N > 0) {
    for_each_index<N - 1>(function);
    function(constant<N - 1>{});
  }
}

}  // namespace detail

/// Part `I` of a `tuple`, an `indexed` or a `bounds`.
template <int I, class T>
  requires(I >= 0 && I < detail::part_count<detail::plain_t<T>>)
LF_INLINE constexpr auto& get(T&& parts) {
  // clang-format off
  if constexpr (requires { parts.index; }) {
    if constexpr (I == 0) return parts.value; else return parts.index;
  }
  else if constexpr (!requires { parts._0; }) {
    if constexpr (I == 0) return parts.min; else return parts.max;
  }
  else if constexpr (I == 0) return parts._0;
  else if constexpr (I == 1) return parts._1;
  else if constexpr (I == 2) return parts._2;
  else if constexpr (I == 3) return parts._3;
  else if constexpr (I == 4) return parts._4;
  else if constexpr (I == 5) return parts._5;
  else if constexpr (I == 6) return parts._6;
  else return parts._7;
  // clang-format on
}

}  // namespace lanefold
