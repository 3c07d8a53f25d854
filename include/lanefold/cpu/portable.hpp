// Any leaf over a tile, one level of the tree at a time, in loops that a compiler vectorises.
// A level pairs neighbours and passes an odd one up as it is: that is the tree.
#pragma once

#include <bit>
#include <utility>

#include <lanefold/core/forest.hpp>
#include <lanefold/cpu/readers.hpp>

namespace lanefold::detail::on_cpu {

/// out[k] = combine(left[k], right[k]). `out` may be `left`.
template <class Leaf>
void combine_states(const Leaf& leaf, states out, states left, states right, int64_t count) {
  vectorised([=, &leaf] {
    using block = planes<typename Leaf::state>;
    const block to(out), a(left), b(right);
    const int64_t size = count;
    LF_DETAIL_INDEPENDENT
    for (int64_t k = 0; k < size; ++k) to.set(k, leaf.combine(a[k], b[k]));
  });
}

/// A tile has at most `N` values, here and below.
template <int N, class Leaf, class Reader>
void portable_across(const Leaf& leaf, tile& shape, const Reader& reader, states out) {
  using state = typename Leaf::state;
  buffer<state, N / 2 + 1> pairs;
  const int width = shape.length;
  // The states of lines l and l + 1, and later of the subtree that starts there.
  const auto subtree = [&](int l) {
    return l == 0 ? out : pairs.as_states().from(int64_t{l / 2 - 1} * width);
  };
  vectorised([&] {
    for (int l = 0; l < shape.lines; l += 2) {
      const planes<state> to(subtree(l));
      const Reader a = reader.line(l);
      const int64_t index = shape.first + l;
      if (l + 1 == shape.lines) {
        for (int64_t k = 0; k < width; ++k) to.set(k, leaf.lift(a[k], index));
        break;
      }
      const Reader b = reader.line(l + 1);
      prefetching_loop<2 * Reader::bytes>(shape, width, [=, &leaf](int64_t k) {
        to.set(k, leaf.combine(leaf.lift(a[k], index), leaf.lift(b[k], index + 1)));
      });
    }
  });
  for (int half = 2; half < shape.lines; half *= 2) {
    for (int l = 0; l + half < shape.lines; l += 2 * half) {
      shape.ahead.advance(2 * width * Reader::bytes);
      combine_states(leaf, subtree(l), subtree(l), subtree(l + half), width);
    }
  }
}

/// Compilers pair neighbours with slow shuffles, and not at all for some operators. So a line is
/// transposed to this many, and its lowest levels then need none.
inline constexpr int transposed_lines = 8;

template <class T>
stored<T> transposed(const stored<T>& line, int start, int count, void* room, lookahead& ahead) {
  transpose(line.data + start, sizeof(T), transposed_lines, count, room, ahead);
  return stored<T>({room, count});
}
template <class T>
stored_masked<T> transposed(const stored_masked<T>& line, int start, int count, void* room,
                            lookahead& ahead) {
  lookahead idle;
  T* const after = static_cast<T*>(room) + transposed_lines * count;
  return {transposed(line.first, start, count, after, idle),
          transposed(line.second, start, count, room, ahead)};
}

template <class T>
stored_pairs<T> transposed(const stored_pairs<T>& line, int start, int count, void* room,
                           lookahead& ahead) {
  lookahead idle;
  T* const after = static_cast<T*>(room) + transposed_lines * count;
  return {transposed(line.first, start, count, room, ahead),
          transposed(line.second, start, count, after, idle)};
}

/// Whether it gives a user's structs, whose members make better lanes for a vector than their
/// neighbours do. Those are not transposed.
template <class Reader, class T = value_of<Reader>>
concept reads_structs = same<Reader, stored<T>> && !number<T> && !requires(T x) { x.second; } &&
                        (sizeof(T) > 8 || !std::has_single_bit(sizeof(T)));

/// Reads a line as if it were transposed.
template <class Reader>
struct interleaved_lines {
  Reader from;
  int64_t start;

  interleaved_lines line(int l) const { return {from, start + l}; }
  auto operator[](int64_t k) const { return from[start + k * transposed_lines]; }
};

/// The tree over value `k` of `Count` lines, the first of which has `index`. In a large file,
/// GCC's `flatten` may leave it a call, and the loop around it scalar.
template <int Count, class Leaf, class Reader>
[[gnu::always_inline]] inline typename Leaf::state column_tree(const Leaf& leaf,
                                                               const Reader& lines, int64_t k,
                                                               int64_t index) {
  if constexpr (Count == 1) {
    return leaf.lift(lines[k], index);
  } else {
    return leaf.combine(column_tree<Count / 2>(leaf, lines, k, index),
                        column_tree<Count / 2>(leaf, lines.line(Count / 2), k, index + Count / 2));
  }
}

/// The tree over `count` neighbouring states in `level`. `above` has room for half as many.
template <class Leaf>
typename Leaf::state join_levels(const Leaf& leaf, states level, states above, int count) {
  using block = planes<typename Leaf::state>;
  baseline_clone([&] {
    for (int64_t size = count; size > 1; size = (size + 1) / 2) {
      const block from(level), to(above);
      LF_DETAIL_INDEPENDENT
      for (int64_t i = 0; i < size / 2; ++i) to.set(i, leaf.combine(from[2 * i], from[2 * i + 1]));
      if (size % 2 != 0) to.set(size / 2, from[size - 1]);
      std::swap(level, above);
    }
  });
  return block(level)[0];
}

template <int N, class Leaf, class Reader>
void portable_along(const Leaf& leaf, tile& shape, const Reader& reader, states out) {
  using state = typename Leaf::state;
  constexpr int lines = transposed_lines;
  // The transposed values stay in the first cache.
  constexpr int batch = greater(lesser(8192 / Reader::bytes, N) / lines, 1);
  buffer<typename Leaf::value, batch * lines> room;
  buffer<state, greater(N / lines, lesser(lines, N)) + 1> level, above;
  const int count = shape.length / lines;
  const int tail = shape.length % lines;
  for (int l = 0; l < shape.lines; ++l) {
    const Reader line = reader.line(l);
    const planes<state> subtrees(level.as_states());
    if (tail != 0) {
      for (int i = 0, at = shape.length - tail; i < tail; ++i, ++at) {
        subtrees.set(i, leaf.lift(line[at], shape.first + at));
      }
      subtrees.set(count, join_levels(leaf, level.as_states(), above.as_states(), tail));
    }
    for (int done = 0; done < count; done += batch) {
      const int width = lesser(batch, count - done);
      const auto turned = [&] {
        if constexpr (reads_structs<Reader>) {
          return interleaved_lines<Reader>{line, done * lines};
        } else {
          return transposed(line, done * lines, width, room.data(), shape.ahead);
        }
      }();
      vectorised([&] {
        const planes<state> to(level.as_states().from(done));
        const int64_t first = shape.first + done * lines;
        prefetching_loop<lines * Reader::bytes>(shape, width, [=, &leaf](int64_t k) {
          if constexpr (reads_structs<Reader>) asm("");  // GCC would vectorise over k.
          to.set(k, column_tree<lines>(leaf, turned, k, first + k * lines));
        });
      });
    }
    planes<state>(out).set(
        l, join_levels(leaf, level.as_states(), above.as_states(), count + (tail != 0 ? 1 : 0)));
  }
}

template <class Leaf>
inline constexpr bool is_users = false;
template <class T, class Op>
inline constexpr bool is_users<user_leaf<T, Op>> = true;
template <class Leaf>
inline constexpr bool is_users<unordered<Leaf>> = is_users<Leaf>;

/// The most values, up to `N`, that a user's `tile` takes at once. 1 if there is none.
template <class Leaf, int N = 64>
constexpr int hook_size() {
  if constexpr (N == 1 || !is_users<Leaf>) {
    return 1;
  } else if constexpr (requires(const array<typename Leaf::value, N>& values) {
                         declared<Leaf>().tile(values, int64_t{});
                       }) {
    return N;
  } else {
    return hook_size<Leaf, N / 2>();
  }
}

template <class Leaf, class Reader>
void hooked_along(const Leaf& leaf, tile& shape, const Reader& reader, states out) {
  constexpr int size = hook_size<Leaf>();
  vectorised([&] {
    for (int l = 0; l < shape.lines; ++l) {
      const Reader x = reader.line(l);
      forest<typename Leaf::state, 16> trees;
      int i = 0;
      for (; i + size <= shape.length; i += size) {
        shape.ahead.advance(3 * size * Reader::bytes);
        auto values = blank<array<typename Leaf::value, size>>();
        for (int k = 0; k < size; ++k) values[k] = x[i + k];
        trees.push(leaf, leaf.tile(values, shape.first + i), trailing_zeros(size));
      }
      for (; i < shape.length; ++i) trees.push(leaf, leaf.lift(x[i], shape.first + i));
      planes<typename Leaf::state>(out).set(l, trees.root(leaf));
    }
  });
}

/// Without `Across`, the loops for tiles that run across the outputs are not compiled.
template <int N, bool Across, class Leaf, class Reader>
void portable_tile(const Leaf& leaf, tile& shape, const Reader& reader, states out) {
  if constexpr (hook_size<Leaf>() > 1) {
    hooked_along(leaf, shape, reader, out);
  } else {
    if constexpr (Across) {
      if (shape.across) return portable_across<N>(leaf, shape, reader, out);
    }
    portable_along<N>(leaf, shape, reader, out);
  }
}

}  // namespace lanefold::detail::on_cpu
