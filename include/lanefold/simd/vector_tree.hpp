// The tree over a simd's lanes in vector registers, for the leaves whose `combine` has a vector
// form. Between two registers a level is `combine(evens, odds)`; inside the last, it is
// `combine(x, partners(x))` for partners 1, 2, 4, ... lanes apart.
#pragma once

#include <lanefold/ops/extrema.hpp>
#include <lanefold/ops/logical.hpp>
#include <lanefold/simd/simd.hpp>

namespace lanefold::detail {

/// `combine` on whole registers. `lane` is the type that it works in.
template <class Leaf>
struct vector_form {};

template <lane_type T, float_or_double A, bool Multiply>
struct vector_form<arithmetic_leaf<T, A, Multiply>> {
  using lane = A;
  template <class V>
  LF_INLINE static V combine(V a, V b) {
    return Multiply ? ieee::multiply(a, b) : ieee::add(a, b);
  }
};

template <integer T, integer A>
struct vector_form<sum_leaf<T, A>> {
  using lane = T;
  static constexpr bool widens = true;
  template <class V>
  LF_INLINE static V combine(V a, V b) {
    return a + b;
  }
};

template <lane_type T, bool Greatest>
struct vector_form<extreme_leaf<T, Greatest>> {
  using lane = T;
  template <class V>
  LF_INLINE static V combine(V a, V b) {
    if constexpr (integer<T>) {
      return Greatest ? (a > b ? a : b) : (a < b ? a : b);
    } else {
      // The two differ only for zeros of both signs or a NaN. OR keeps the NaN or the minus, which
      // a maximum then drops.
      using bits = typename vector_register<bits_t<T>, sizeof(V) / sizeof(T)>::type;
      const auto first = bit_cast<bits>((Greatest ? ieee::less(b, a) : ieee::less(a, b)) ? a : b);
      const auto second = bit_cast<bits>((Greatest ? ieee::less(a, b) : ieee::less(b, a)) ? b : a);
      constexpr bits_t<T> dropped = Greatest ? format<T>::sign : 0;
      return bit_cast<V>((first | second) ^ ((first ^ second) & dropped));
    }
  }
};

template <integer T, word_op Operation>
struct vector_form<bitwise_leaf<T, Operation>> {
  using lane = T;
  template <class V>
  LF_INLINE static V combine(V a, V b) {
    return Operation == word_op::bit_and ? a & b : (Operation == word_op::bit_or ? a | b : a ^ b);
  }
};

template <class Leaf>
struct vector_form<unordered<Leaf>> : vector_form<Leaf> {};

template <class Leaf>
concept has_vector_form = requires { typename vector_form<Leaf>::lane; };

/// Joins the `Count` registers from `First` on into one, whose lanes are subtrees in their order.
template <class Leaf, class Register, int Count, int First = 0, class Read>
LF_INLINE typename Register::type join_registers(const Read& read) {
  if constexpr (Count == 1) {
    return read(First);
  } else {
    const auto a = join_registers<Leaf, Register, Count / 2, First>(read);
    const auto b = join_registers<Leaf, Register, Count / 2, First + Count / 2>(read);
    if constexpr (has<Leaf, order_free>) {
      return vector_form<Leaf>::combine(a, b);
    } else {
      return vector_form<Leaf>::combine(Register::template alternate<0>(a, b),
                                        Register::template alternate<1>(a, b));
    }
  }
}

/// The tree over the first `Count` lanes of `x`.
template <class Leaf, class Register, int Count, int Flip = 1>
LF_INLINE auto join_lanes(typename Register::type x) {
  if constexpr (Flip >= Count) {
    return x[0];
  } else {
    return join_lanes<Leaf, Register, Count, 2 * Flip>(
        vector_form<Leaf>::combine(x, Register::template partners<Flip>(x)));
  }
}

/// The state of `values`, whose last register is filled out with `neutral`.
template <class Leaf, class T, int N>
LF_DETAIL_STRICT LF_INLINE typename Leaf::state vector_tree(const simd<T, N>& values, T neutral) {
  LF_DETAIL_STAY_STRICT
  using lanes = simd<T, N>;
  using narrow = typename lanes::_register;
  constexpr int step = lanes::_step;
  constexpr int registers = lanes::_stored / step;
  constexpr int count = lesser(step, lanes::_leaves);
  const auto read = [&](int k) {
    return k * step < N ? values._get(k * step) : narrow::broadcast(neutral);
  };
  if constexpr (requires { vector_form<Leaf>::widens; }) {
    // Neighbours add into unsigned lanes twice as wide, which 64 values cannot overflow. A signed
    // value goes in with half its range added.
    constexpr int pack = sizeof(T) < 8 ? 2 : 1;
    using word = unsigned_of_size<pack * sizeof(T)>;
    using wide = vector_register<word, step / pack>;
    constexpr int bits = 8 * sizeof(T);
    constexpr uint64_t bias = signed_integer<T> && pack == 2 ? uint64_t{1} << (bits - 1) : 0;
    const auto read_pairs = [&](int k) {
      const auto x = bit_cast<typename wide::type>(read(k) ^ static_cast<T>(bias));
      if constexpr (pack == 2) {
        return (x & static_cast<word>(static_cast<bits_t<T>>(-1))) + (x >> bits);
      } else {
        return x;
      }
    };
    const uint64_t total =
        join_lanes<Leaf, wide, count / pack>(join_registers<Leaf, wide, registers>(read_pairs));
    return static_cast<typename Leaf::state>(total - bias * lanes::_leaves);
  } else {
    return join_lanes<Leaf, narrow, count>(join_registers<Leaf, narrow, registers>(read));
  }
}

}  // namespace lanefold::detail
