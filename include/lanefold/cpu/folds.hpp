// A user's `fold` over numbers of 4 or 8 bytes, along a line. Its states are values, so neighbours
// are shuffled into one lane in registers, and the compiler need only vectorise lane by lane.
#pragma once

#include <lanefold/cpu/portable.hpp>
#include <lanefold/ops/combinators.hpp>

namespace lanefold::detail::on_cpu {

template <class Leaf>
inline constexpr bool folds_numbers = false;
template <real_number T, class F, class Identity>
inline constexpr bool folds_numbers<fold_leaf<T, F, Identity>> = sizeof(T) == 4 || sizeof(T) == 8;
template <class Leaf>
inline constexpr bool folds_numbers<unordered<Leaf>> = folds_numbers<Leaf>;

/// Three levels of the tree, in vectors of `Bytes`.
template <class Leaf, int Bytes>
class eighths {
  using T = typename Leaf::value;
  static constexpr int _width = Bytes / sizeof(T);

 public:
  /// to[k] is the tree over 8 values from `from[8 * k]` on. `count` values are whole units in each
  /// of `parts` parts, which are read side by side. With one part, `to` may be `from`.
  [[gnu::always_inline]] static void reduce(const Leaf& leaf, const T* from, int count, int parts,
                                            T* to, lookahead& shared) {
    const int64_t apart = count / parts;
    lookahead ahead = shared;
    for (int64_t first = 0; first < apart; first += 8 * _width) {
      for (int64_t i = first; i < count; i += apart) {
        ahead.advance_by<8 * Bytes>();
        ahead.follow<8 * Bytes>(from + i);
        _vector subtrees;
        _subtrees<3>(leaf, from + i, subtrees);
        __builtin_memcpy(to + (i >> 3), &subtrees, Bytes);
      }
    }
    shared = ahead;
  }

 private:
  // Floating point has the better shuffles, and they keep every bit.
  using _vector = typename vector_of<conditional_t<sizeof(T) == 4, float, double>, Bytes>::type;

  /// Which lane of two vectors is the left (`side` 0) or right operand for lane `i`. AVX2 crosses
  /// its halves slowly, so lanes pair up inside them until one step mends the order.
  static constexpr int _operand(int height, int i, int side) {
    const int half = 16 / sizeof(T), inside = i % half;
    if (Bytes == 16 || 1 << height > 2 * half) return 2 * i + side;
    if (1 << height == 2 * half) return 2 * (i - inside) + side * half + inside;
    return 2 * inside / half * _width + i - inside + 2 * inside % half + side;
  }

  /// The lanes are written out, since nvcc loses a pack in a built-in's arguments.
  template <int Height, int Side>
  [[gnu::always_inline]] static void _operands(const _vector& a, const _vector& b, T* to) {
    constexpr auto at = [](int i) { return _operand(Height, i, Side); };
    _vector chosen;
    if constexpr (_width == 2) {
      chosen = __builtin_shufflevector(a, b, at(0), at(1));
    } else if constexpr (_width == 4) {
      chosen = __builtin_shufflevector(a, b, at(0), at(1), at(2), at(3));
    } else {
      chosen =
          __builtin_shufflevector(a, b, at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7));
    }
    keep_whole(chosen);
    __builtin_memcpy(to, &chosen, Bytes);
  }

  template <int Height>
  [[gnu::always_inline]] static void _join(const Leaf& leaf, _vector& a, const _vector& b) {
    T left[_width], right[_width];
    _operands<Height, 0>(a, b, left);
    _operands<Height, 1>(a, b, right);
    LF_DETAIL_ONE_VECTOR
    for (int i = 0; i < _width; ++i) left[i] = leaf.combine(left[i], right[i]);
    __builtin_memcpy(&a, left, Bytes);
    keep_whole(a);
  }

  template <int Height>
  [[gnu::always_inline]] static void _subtrees(const Leaf& leaf, const T* from, _vector& out) {
    if constexpr (Height == 0) {
      __builtin_memcpy(&out, from, Bytes);
    } else {
      _vector right;
      _subtrees<Height - 1>(leaf, from, out);
      _subtrees<Height - 1>(leaf, from + (_width << (Height - 1)), right);
      _join<Height>(leaf, out, right);
    }
  }
};

template <class Leaf, class T>
void fold_eighths(const Leaf& leaf, const T* from, int count, int parts, T* to, lookahead& ahead) {
#if defined(__x86_64__) && !defined(LF_DETAIL_DEVICE_PASS)
  if (widest_clone() != clone::baseline) {
    return avx2_clone([&] { eighths<Leaf, 32>::reduce(leaf, from, count, parts, to, ahead); });
  }
#endif
  baseline_clone([&] { eighths<Leaf, 16>::reduce(leaf, from, count, parts, to, ahead); });
}

/// Each round leaves an eighth of the whole units. What follows them is one subtree, `right`, which
/// is the last value of every later round.
template <class Leaf, class T>
T fold_neighbours(const Leaf& leaf, const T* from, int count, lookahead& ahead) {
  constexpr int unit = 8 * 32 / sizeof(T);
  buffer<T, long_line_bytes / sizeof(T) / 8> level;
  T right{};
  int rights = 0;
  lookahead idle;
  for (bool first = true; count != 0; first = false) {
    const bool splits = first && count * int{sizeof(T)} >= split_bytes && count % (4 * unit) == 0;
    const int whole = count - count % unit;
    if (whole != count) {
      T rest[unit];
      for (int i = whole; i < count; ++i) rest[i - whole] = from[i];
      rest[count - whole] = right;
      for (int size = count - whole + rights; size > 1; size = (size + 1) / 2) {
        for (int i = 0; i < size / 2; ++i) rest[i] = leaf.combine(rest[2 * i], rest[2 * i + 1]);
        if (size % 2 != 0) rest[size / 2] = rest[size - 1];
      }
      right = rest[0];
      rights = 1;
    }
    if (whole != 0)
      fold_eighths(leaf, from, whole, splits ? 4 : 1, level.data(), first ? ahead : idle);
    from = level.data();
    count = whole / 8;
  }
  return right;
}

template <int N, bool Across, class Leaf, class T>
void fold_numbers(const Leaf& leaf, tile& shape, const stored<T>& reader, states out) {
  if constexpr (Across) {
    if (shape.across) return portable_across<N>(leaf, shape, reader, out);
  }
  for (int l = 0; l < shape.lines; ++l) {
    out.as<T>()[l] = fold_neighbours(leaf, reader.line(l).data, shape.length, shape.ahead);
  }
}

}  // namespace lanefold::detail::on_cpu
