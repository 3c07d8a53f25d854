// The few things of <type_traits>, <utility> and <bit> that kernels need.
#pragma once

#include <lanefold/port/scalar.hpp>

namespace lanefold::detail {

template <class A, class B>
inline constexpr bool same = false;
template <class A>
inline constexpr bool same<A, A> = true;

template <class T, class... Set>
inline constexpr bool one_of = (same<T, Set> || ...);

template <class T>
struct type_tag {
  using type = T;
};

template <bool Condition, class Then, class Else>
struct conditional : type_tag<Then> {};
template <class Then, class Else>
struct conditional<false, Then, Else> : type_tag<Else> {};
template <bool Condition, class Then, class Else>
using conditional_t = typename conditional<Condition, Then, Else>::type;

template <class T>
struct plain : type_tag<T> {};
template <class T>
struct plain<const T> : plain<T> {};
template <class T>
struct plain<T&> : plain<T> {};
template <class T>
struct plain<T&&> : plain<T> {};
/// `T` without const or reference.
template <class T>
using plain_t = typename plain<T>::type;

template <class T>
LF_HOST_DEVICE const T& declared();

template <int Value>
struct constant {
  static constexpr int value = Value;
};

template <int... I>
struct indices {};
template <int N, int... I>
struct count_up : count_up<N - 1, N - 1, I...> {};
template <int... I>
struct count_up<0, I...> : type_tag<indices<I...>> {};
template <int N>
using indices_below = typename count_up<N>::type;

template <class T>
concept integer = one_of<T, char, signed char, unsigned char, short, unsigned short, int, unsigned,
                         long, unsigned long, long long, unsigned long long>;
template <class T>
concept integer_or_bool = integer<T> || same<T, bool>;
template <class T>
concept signed_integer = integer<T> && (static_cast<T>(-1) < T{0});
template <class T>
concept float_or_double = one_of<T, float, double>;
template <class T>
concept trivially_copyable = __is_trivially_copyable(T);

template <int Bytes>
using unsigned_of_size = conditional_t<
    Bytes == 1, uint8_t,
    conditional_t<Bytes == 2, uint16_t, conditional_t<Bytes == 4, uint32_t, uint64_t>>>;
template <class T>
using bits_t = unsigned_of_size<sizeof(T)>;

/// Calls a user's function, which may exist on the host only.
LF_DETAIL_CALLS_USER_CODE
template <class F, class... Arguments>
LF_INLINE auto call(const F& function, const Arguments&... arguments) {
  return function(arguments...);
}

/// A placeholder for a value that will not be read. `T` needs no default constructor.
template <class T>
LF_INLINE T blank() {
  if constexpr (__is_trivially_constructible(T)) {
    return T{};
  } else {
    struct bytes {
      unsigned char all[sizeof(T)];
    };
    return detail::bit_cast<T>(bytes{});
  }
}

template <class T>
LF_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
LF_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
/// `count` clamped to [0, limit].
LF_INLINE constexpr int at_most(int64_t count, int limit) {
  return count < 0 ? 0 : (count < limit ? static_cast<int>(count) : limit);
}
/// `count / divisor`, rounded up, for a count that is not negative.
template <class T>
LF_INLINE constexpr T divide_up(T count, plain_t<T> divisor) {
  return count / divisor + (count % divisor != 0 ? 1 : 0);
}

LF_INLINE constexpr bool is_power_of_two(int64_t n) { return n > 0 && (n & (n - 1)) == 0; }
/// The largest power of two that is at most `n`, or 1.
LF_INLINE constexpr int64_t floor_power_of_two(int64_t n) {
  int64_t power = 1;
  while (power <= n / 2) power *= 2;
  return power;
}
/// The least k with 2^k >= n.
LF_INLINE int ceil_log2(int64_t n) {
  return n <= 1 ? 0 : 64 - leading_zeros(static_cast<uint64_t>(n - 1));
}

}  // namespace lanefold::detail
