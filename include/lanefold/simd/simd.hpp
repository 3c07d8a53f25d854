// SIMD lanes: vector registers on the host, and one thread's own values in device code.
#pragma once

#include <lanefold/port/vector.hpp>
#include <lanefold/simd/mask.hpp>

namespace lanefold {
namespace detail {

template <class T>
concept lane_type = integer<T> || float_or_double<T>;

/// A scalar that stands for every lane. A fraction does not, among integers.
template <class From, class T>
concept broadcasts_to = integer<From> || (float_or_double<From> && float_or_double<T>);

}  // namespace detail

/// `N` values, from 1 to 64, that operators work on lane by lane. Integers wrap.
template <class T, int N = detail::native_bytes / sizeof(T)>
class simd {
  static_assert(detail::lane_type<T>, "lanefold: a lane is an integer, a float or a double");
  static_assert(N >= 1 && N <= 64, "lanefold: a simd or a mask has 1 to 64 lanes");

 public:
  using value_type = T;
  using mask_type = mask<N>;

  /// The leaves of the least balanced tree that holds `N`.
  static constexpr int _leaves = detail::floor_power_of_two(2 * N - 1);
  /// Lanes from `N` up fill whole registers, and hold anything.
  static constexpr int _stored = N == 1 ? 1 : detail::greater<int>(_leaves, 16 / sizeof(T));
  static constexpr int _step =
      detail::lesser(_stored, detail::greater<int>(detail::register_bytes / sizeof(T), 1));
  // After a refusal above, any valid type keeps more errors from following.
  using _register =
      detail::vector_register<detail::conditional_t<detail::lane_type<T>, T, char>, _step>;
  using _vector = typename _register::type;

  /// The bytes that the address of `load_aligned` is a multiple of.
  static constexpr int alignment = detail::lesser<int>(_leaves * sizeof(T), 64);

  /// Zeros.
  simd() = default;
  /// `value` in every lane.
  template <detail::broadcasts_to<T> From>
  LF_INLINE simd(From value) {
    _each([&](int i) { _set(i, _register::broadcast(static_cast<T>(value))); });
  }

  LF_INLINE static constexpr int size() { return N; }
  LF_INLINE T operator[](int lane) const { return _lanes[lane]; }
  LF_INLINE T& operator[](int lane) { return _lanes[lane]; }

  /// `N` values from any address that a `T` may have.
  LF_INLINE static simd load(const T* from) {
    simd result;
    _each([&](int i) {
      if (i + _step <= N) {
        result._set(i, _register::load(from + i));
      } else {
        for (int lane = i; lane < N; ++lane) result[lane] = from[lane];
      }
    });
    return result;
  }
  /// The same from a multiple of `alignment`, which lets a GPU thread load 16 bytes at a time.
  LF_INLINE static simd load_aligned(const T* from) {
    return load(static_cast<const T*>(__builtin_assume_aligned(from, alignment)));
  }
  /// The lanes of `keep`, and zeros in the others, whose memory is not touched.
  LF_INLINE static simd load_masked(const T* from, mask<N> keep) {
    simd result;
    if constexpr (_register::loads_masked) {
      _each([&](int i) { result._set(i, _register::load_masked(from + i, keep.bits() >> i)); });
    } else if constexpr (_step == 1) {
      _each([&](int i) { result[i] = keep[i] ? from[i] : T{0}; });
    } else if (keep.all()) {
      result = load(from);
    } else {
      for (auto rest = keep.bits(); rest != 0; rest &= rest - 1) {
        result[detail::trailing_zeros(rest)] = from[detail::trailing_zeros(rest)];
      }
    }
    return result;
  }
  /// The lanes below `count`, which may have any value; likewise.
  LF_INLINE static simd load_partial(const T* from, detail::int64_t count) {
    return load_masked(from, mask<N>::first(count));
  }
  /// `function(0)`, ..., `function(N - 1)`, called in order.
  template <class F>
  LF_INLINE static simd generate(const F& function) {
    simd result;
    LF_DETAIL_UNROLL
    for (int i = 0; i < N; ++i) result[i] = static_cast<T>(detail::call(function, i));
    return result;
  }

  LF_INLINE void store(T* to) const {
    _each([&](int i) {
      if (i + _step <= N) {
        _register::store(to + i, _get(i));
      } else {
        for (int lane = i; lane < N; ++lane) to[lane] = _lanes[lane];
      }
    });
  }
  /// Writes the lanes below `count`, and touches nothing beyond.
  LF_INLINE void store_partial(T* to, detail::int64_t count) const {
    LF_DETAIL_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < count) to[i] = _lanes[i];
    }
  }

  LF_INLINE friend simd operator+(const simd& a, const simd& b) {
    return _wrapping(a, b, [](auto x, auto y) { return x + y; });
  }
  LF_INLINE friend simd operator-(const simd& a, const simd& b) {
    return _wrapping(a, b, [](auto x, auto y) { return x - y; });
  }
  LF_INLINE friend simd operator*(const simd& a, const simd& b) {
    return _wrapping(a, b, [](auto x, auto y) { return x * y; });
  }
  LF_INLINE friend simd operator/(const simd& a, const simd& b) {
    return _zip(a, b._padded_with(1), [](auto x, auto y) { return x / y; });
  }
  LF_INLINE friend simd operator-(const simd& a) {
    return _wrapping(a, a, [](auto x, auto /*same*/) { return -x; });
  }
  LF_INLINE friend simd operator&(const simd& a, const simd& b) {
    return _bitwise(a, b, [](auto x, auto y) { return x & y; });
  }
  LF_INLINE friend simd operator|(const simd& a, const simd& b) {
    return _bitwise(a, b, [](auto x, auto y) { return x | y; });
  }
  LF_INLINE friend simd operator^(const simd& a, const simd& b) {
    return _bitwise(a, b, [](auto x, auto y) { return x ^ y; });
  }
  LF_INLINE friend simd operator~(const simd& a) { return a ^ simd(-1); }
  /// `count` is below the bits of a lane.
  LF_INLINE friend simd operator<<(const simd& a, int count) {
    return _bitwise(a, a, [count](auto x, auto /*same*/) { return x << count; });
  }
  LF_INLINE friend simd operator>>(const simd& a, int count) {
    return _zip(a, a, [count](auto x, auto /*same*/) { return x >> count; });
  }

  LF_INLINE simd& operator+=(const simd& b) { return *this = *this + b; }
  LF_INLINE simd& operator-=(const simd& b) { return *this = *this - b; }
  LF_INLINE simd& operator*=(const simd& b) { return *this = *this * b; }
  LF_INLINE simd& operator/=(const simd& b) { return *this = *this / b; }
  LF_INLINE simd& operator&=(const simd& b) { return *this = *this & b; }
  LF_INLINE simd& operator|=(const simd& b) { return *this = *this | b; }
  LF_INLINE simd& operator^=(const simd& b) { return *this = *this ^ b; }
  LF_INLINE simd& operator<<=(int count) { return *this = *this << count; }
  LF_INLINE simd& operator>>=(int count) { return *this = *this >> count; }

  LF_INLINE friend mask<N> operator==(const simd& a, const simd& b) {
    return _compare(a, b, [](auto x, auto y) { return x == y; });
  }
  LF_INLINE friend mask<N> operator<(const simd& a, const simd& b) {
    return _compare(a, b, [](auto x, auto y) { return x < y; });
  }
  LF_INLINE friend mask<N> operator<=(const simd& a, const simd& b) {
    return _compare(a, b, [](auto x, auto y) { return x <= y; });
  }
  LF_INLINE friend mask<N> operator!=(const simd& a, const simd& b) { return !(a == b); }
  LF_INLINE friend mask<N> operator>(const simd& a, const simd& b) { return b < a; }
  LF_INLINE friend mask<N> operator>=(const simd& a, const simd& b) { return b <= a; }

  /// The register that starts at lane `i`.
  LF_INLINE _vector _get(int i) const { return _register::load(_lanes + i); }
  LF_INLINE void _set(int i, _vector x) { _register::store(_lanes + i, x); }
  /// Calls `function` with the first lane of each register that has a lane below `N`.
  template <class F>
  LF_INLINE static void _each(const F& function) {
    LF_DETAIL_UNROLL_REGISTERS
    for (int i = 0; i < N; i += _step) function(i);
  }
  LF_INLINE static simd _select(mask<N> keep, const simd& a, const simd& b) {
    simd result;
    _each(
        [&](int i) { result._set(i, _register::select(keep.bits() >> i, a._get(i), b._get(i))); });
    return result;
  }
  /// The same lanes, with `filler` in the rest of the last register.
  LF_INLINE simd _padded_with(T filler) const {
    simd result = *this;
    if constexpr (constexpr int last = N - N % _step; last != N) {
      result._set(last, _register::select(mask<N>(true).bits() >> last, _get(last),
                                          _register::broadcast(filler)));
    }
    return result;
  }

 private:
  template <class F>
  LF_INLINE static simd _zip(const simd& a, const simd& b, const F& function) {
    simd result;
    _each([&](int i) { result._set(i, static_cast<_vector>(function(a._get(i), b._get(i)))); });
    return result;
  }
  /// `_zip`, with integers as unsigned ones that nothing promotes to `int`.
  template <class F>
  LF_INLINE static simd _wrapping(const simd& a, const simd& b, const F& function) {
    return _zip(a, b, [&](_vector x, _vector y) {
      if constexpr (!detail::integer<T>) {
        return function(x, y);
      } else if constexpr (_step == 1) {
        using wide = detail::unsigned_of_size<sizeof(T) == 8 ? 8 : 4>;
        return function(static_cast<wide>(x), static_cast<wide>(y));
      } else {
        using bits = typename _register::template as<detail::bits_t<T>>;
        return detail::bit_cast<_vector>(
            function(detail::bit_cast<bits>(x), detail::bit_cast<bits>(y)));
      }
    });
  }
  template <class F>
  LF_INLINE static simd _bitwise(const simd& a, const simd& b, const F& function) {
    static_assert(detail::integer<T>, "lanefold: bit operations need integer lanes");
    return _wrapping(a, b, function);
  }
  template <class F>
  LF_INLINE static mask<N> _compare(const simd& a, const simd& b, const F& function) {
    detail::uint64_t bits = 0;
    _each([&](int i) { bits |= _register::to_bits(function(a._get(i), b._get(i))) << i; });
    return mask<N>::from_bits(bits);
  }

  T _lanes[_stored] = {};
};

/// Lane k of `a` where `keep[k]` is set, and else of `b`, which may be a scalar.
template <class T, int N>
LF_INLINE simd<T, N> select(mask<N> keep, const simd<T, N>& a,
                            const detail::plain_t<simd<T, N>>& b) {
  return simd<T, N>::_select(keep, a, b);
}

}  // namespace lanefold
