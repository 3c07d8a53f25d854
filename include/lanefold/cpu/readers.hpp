// A reader computes the values of a tile from its arrays: `reader.line(l)[i]`. Joins and maps pile
// up in its type, and one vectorised loop then stages their result for a kernel.
#pragma once

#include <lanefold/core/source.hpp>
#include <lanefold/cpu/clones.hpp>
#include <lanefold/cpu/job.hpp>
#include <lanefold/cpu/planes.hpp>

namespace lanefold::detail::on_cpu {

// Each has `bytes`, the size of its widest array's elements, and `costly`, if it runs a user's
// code.

template <class T>
struct stored {
  static constexpr int bytes = sizeof(T);
  static constexpr bool costly = false;

  const T* data;
  int64_t pitch;

  explicit stored(operand array) : data(static_cast<const T*>(array.data)), pitch(array.pitch) {}
  operand erased() const { return {data, pitch}; }
  bool has_pitch(int length) const { return pitch == length; }
  stored line(int l) const { return stored({data + l * pitch, pitch}); }
  T operator[](int64_t i) const { return array_source<T>{data, 1}[i]; }
};

template <class Join, class A, class B>
struct joined {
  static constexpr int bytes = greater(A::bytes, B::bytes);
  static constexpr bool costly = A::costly || B::costly;

  A first;
  B second;

  bool has_pitch(int length) const { return first.has_pitch(length) && second.has_pitch(length); }
  joined line(int l) const { return {first.line(l), second.line(l)}; }
  auto operator[](int64_t i) const { return Join{}(first[i], second[i]); }
};

/// `Node` is a `mapped` or a generator.
template <class Node, class Reader>
struct applied {
  static constexpr int bytes = Reader::bytes;
  static constexpr bool costly = Reader::costly || !total_function<decltype(Node::function)>;

  const Node* node;
  Reader from;

  bool has_pitch(int length) const { return from.has_pitch(length); }
  applied line(int l) const { return {node, from.line(l)}; }
  auto operator[](int64_t i) const {
    if constexpr (is_mapped<Node>) {
      return node->apply(from[i]);
    } else {
      return node->function(from[i]);
    }
  }
};

template <class Reader>
using value_of = decltype(declared<Reader>()[0]);

/// Values in memory, with their mask in an array of its own.
template <class T>
using stored_masked = joined<mask_values, stored<uint8_t>, stored<T>>;
/// The two arrays of a `zip`.
template <class T>
using stored_pairs = joined<zip_values, stored<T>, stored<T>>;
template <class T>
using staged_t = conditional_t<is_masked<T>, stored_masked<unmasked_t<T>>, stored<T>>;

template <class T>
stored<T> reader_of(const array_source<T>& /*source*/, const operand* arrays) {
  return stored<T>(*arrays);
}
template <class F>
auto reader_of(const generated_source<F>& source, const operand* arrays) {
  return applied<generated_source<F>, stored<int64_t>>{&source, stored<int64_t>(*arrays)};
}
template <class Join, class A, class B>
auto reader_of(const joined_source<Join, A, B>& source, const operand* arrays) {
  const auto first = reader_of(source.first, arrays);
  const auto second = reader_of(source.second, arrays + A::arrays);
  return joined<Join, plain_t<decltype(first)>, plain_t<decltype(second)>>{first, second};
}

/// Calls `body(i)` for each i below `count`, and prefetches as a pass that reads `Bytes` for each.
/// No call may read what another writes.
template <int Bytes, class Body>
[[gnu::always_inline]] inline void prefetching_loop(tile& shape, int count, const Body& body) {
  constexpr int batch = greater(16 * cache_line_bytes / Bytes, 32);
  constexpr int batch_bytes = lesser(batch * Bytes, 32 * cache_line_bytes);
  lookahead ahead = shape.ahead;
  for (int64_t begin = 0; begin < count; begin += batch) {
    const int64_t end = lesser<int64_t>(begin + batch, count);
    if (end - begin == batch) {
      ahead.advance_by<batch_bytes>();
      shape.other_ahead.advance_by<batch_bytes>();
    }
    LF_DETAIL_INDEPENDENT
    for (int64_t i = begin; i < end; ++i) body(i);
  }
  shape.ahead = ahead;
}

/// Holds up to `N` values of a tile.
template <class T, int N>
class stage {
 public:
  template <class Reader>
  staged_t<T> fill(tile& shape, const Reader& reader) {
    vectorised([&] {
      // Lines that touch are one loop.
      const int lines = reader.has_pitch(shape.length) ? 1 : shape.lines;
      const int length = shape.length * (shape.lines / lines);
      for (int l = 0; l < lines; ++l) {
        const Reader from = reader.line(l);
        const whole_values<_plain> values(_values.as_states().from(int64_t{l} * length));
        uint8_t* const keep = _keep.data() + (is_masked<T> ? l * length : 0);
        prefetching_loop<Reader::bytes>(shape, length,
                                        [=](int64_t i) { _put(from[i], values, keep, i); });
      }
    });
    shape.other_ahead.step = 0;
    const stored<_plain> values({_values.data(), shape.length});
    if constexpr (is_masked<T>) {
      return {stored<uint8_t>({_keep.data(), shape.length}), values};
    } else {
      return values;
    }
  }

 private:
  using _plain = unmasked_t<T>;

  static void _put(const T& x, const whole_values<_plain>& values, uint8_t* keep, int64_t i) {
    if constexpr (is_masked<T>) {
      values.set(i, x.value);
      keep[i] = x.keep;
    } else {
      values.set(i, x);
    }
  }

  buffer<_plain, N> _values;
  buffer<uint8_t, is_masked<T> ? N : 0> _keep;
};

}  // namespace lanefold::detail::on_cpu
