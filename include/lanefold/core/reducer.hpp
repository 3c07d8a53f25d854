// A reducer is an operator bound to an element type. It is all that the back ends see.
//
// A reducer is a tree of `mapped`, `finished` and `fused` nodes over leaves. Every node has
//
//   value, state               the types
//   properties                 the bits below
//   lift, combine, finish      as an operator's
//   identity()                 if `has_identity`
//
// and may have
//
//   lift_init(init)            the state of an init
//   tile(array, first)         the state of 2^k neighbours, faster than lifting each
//   partial_tile(.., count)    the same for the first `count` of them
//   masked_tile(array)         the same for masked values, in a leaf that pads and has no neutral()
//   of_count(count)            the state of so many values, in a leaf that looks at none
//   neutral()                  a value that leaves the result alone, wherever it stands
//   shift(state, distance)     adds to the indices in a state; a leaf that keeps any must have it
//   to_words, from_words       its state as words that `word_operation` combines
//
// The nodes are transparent, so that a back end can walk down to the leaves and give each its own
// fast path. A node's state is its inner node's, or the tuple of its parts'.
#pragma once

#include <lanefold/core/number.hpp>
#include <lanefold/port/port.hpp>

namespace lanefold::detail {

/// No order of the values changes the result.
inline constexpr unsigned order_free = 1;
/// Swapping the operands of `combine` changes no bit of the result.
inline constexpr unsigned commutative = 2;
/// There is a result of nothing: `finish(identity())`.
inline constexpr unsigned has_identity = 4;
/// Combining with `identity()` changes no bit of the result, so it may stand in for a missing
/// value.
inline constexpr unsigned pads = 8;
/// Several axes may be taken in the order of their strides.
inline constexpr unsigned follows_layout = 16;

/// The properties of a floating-point sum, and of an integer sum.
inline constexpr unsigned rounding_arithmetic = commutative | has_identity | pads | follows_layout;
inline constexpr unsigned exact_arithmetic = rounding_arithmetic | order_free;

template <class R, unsigned Properties>
concept has = (R::properties & Properties) == Properties;

template <class R>
using result_of = decltype(declared<R>().finish(declared<typename R::state>()));

template <class R>
concept has_neutral = requires(const R& reducer) { reducer.neutral(); };

template <int Count, class R, class Leaf>
LF_INLINE typename R::state balanced_tree(const R& reducer, const Leaf& leaf, int start = 0) {
  if constexpr (Count == 1) {
    return leaf(start);
  } else {
    return reducer.combine(balanced_tree<Count / 2>(reducer, leaf, start),
                           balanced_tree<Count / 2>(reducer, leaf, start + Count / 2));
  }
}

/// The tree over `leaf(start)` and on, of which the first `present` (at least 1) of `Count` exist.
template <int Count, class R, class Leaf>
LF_INLINE typename R::state partial_tree(const R& reducer, const Leaf& leaf, int present,
                                         int start = 0) {
  if constexpr (Count == 1) {
    return leaf(start);
  } else {
    const auto left = partial_tree<Count / 2>(reducer, leaf, present, start);
    if (present <= start + Count / 2) return left;
    return reducer.combine(left,
                           partial_tree<Count / 2>(reducer, leaf, present, start + Count / 2));
  }
}

/// The state of `N` = 2^k values, the first of which has index `first`.
template <class R, int N>
LF_INLINE typename R::state reduce_tile(const R& reducer, const array<typename R::value, N>& values,
                                        int64_t first) {
  if constexpr (N > 1 && requires { reducer.tile(values, first); }) {
    return reducer.tile(values, first);
  } else {
    return balanced_tree<N>(reducer, [&](int i) { return reducer.lift(values[i], first + i); });
  }
}

/// Whether a function may be called on a value that is masked out or past the end. Only our
/// own functions say so.
template <class F>
concept total_function = F::_total;
/// Whether a function takes a masked value whole, and not the value inside it.
template <class F>
concept sees_mask = F::_sees_mask;
/// Whether a function takes a reducer's state, and not its result.
template <class F>
concept sees_state = F::_sees_state;

/// Transforms each value, then reduces with `inner`. A mask on the value carries over.
template <class T, class F, class Inner>
struct mapped {
  using value = T;
  using state = typename Inner::state;
  static constexpr unsigned properties = Inner::properties;

  F function;
  Inner inner;

  LF_INLINE typename Inner::value apply(const T& x) const {
    if constexpr (!is_masked<T> || sees_mask<F>) {
      return detail::call(function, x);
    } else if constexpr (total_function<F>) {
      return with_mask(x.keep, detail::call(function, x.value));
    } else {
      return x.keep ? with_mask(true, detail::call(function, x.value))
                    : blank<typename Inner::value>();
    }
  }
  template <int N>
  LF_INLINE auto apply(const array<T, N>& values, constant<N> /*each*/) const {
    return make_array<N>([&](int i) { return apply(values[i]); });
  }
  /// Only the first `count` values exist.
  template <int N>
  LF_INLINE auto apply(const array<T, N>& values, int count) const {
    return make_array<N>([&](int i) {
      return total_function<F> || i < count ? apply(values[i]) : blank<typename Inner::value>();
    });
  }

  LF_INLINE state lift(const T& x, int64_t index) const { return inner.lift(apply(x), index); }
  LF_INLINE state combine(const state& a, const state& b) const { return inner.combine(a, b); }
  LF_INLINE auto finish(const state& s) const { return inner.finish(s); }
  LF_INLINE state identity() const { return inner.identity(); }
  template <class Init>
    requires requires(const Init& init) { declared<Inner>().lift_init(init); }
  LF_INLINE state lift_init(const Init& init) const {
    return inner.lift_init(init);
  }
  template <int N>
  LF_INLINE state tile(const array<T, N>& values, int64_t first) const {
    return reduce_tile(inner, apply(values, constant<N>{}), first);
  }
};

/// Reduces with `inner`, then transforms the result. `Init` says how an init becomes a state.
template <class Inner, class F, class Init>
struct finished {
  using value = typename Inner::value;
  using state = typename Inner::state;
  static constexpr unsigned properties = Inner::properties;

  Inner inner;
  F function;

  LF_INLINE state lift(const value& x, int64_t index) const { return inner.lift(x, index); }
  LF_INLINE state combine(const state& a, const state& b) const { return inner.combine(a, b); }
  LF_INLINE auto finish(const state& s) const {
    if constexpr (sees_state<F>) {
      return function(s);
    } else {
      return detail::call(function, inner.finish(s));
    }
  }
  LF_INLINE state identity() const { return inner.identity(); }
  template <class T>
    requires requires(const T& init) { Init::lift(declared<Inner>(), init); }
  LF_INLINE state lift_init(const T& init) const {
    return Init::lift(inner, init);
  }
  template <int N>
  LF_INLINE state tile(const array<value, N>& values, int64_t first) const {
    return reduce_tile(inner, values, first);
  }
};

struct refuses_init {};
struct passes_init {
  template <class Inner, class T>
  LF_INLINE static auto lift(const Inner& inner, const T& init) -> decltype(inner.lift_init(init)) {
    return inner.lift_init(init);
  }
};

/// Gives each value to every part.
template <class T, class... Parts>
struct fused {
  using value = T;
  using state = tuple<typename Parts::state...>;
  static constexpr unsigned properties = (Parts::properties & ...);
  static constexpr int count = sizeof...(Parts);

  tuple<Parts...> parts;

  LF_INLINE state lift(const T& x, int64_t index) const {
    return make_tuple<count>([&]<int I>(constant<I>) { return get<I>(parts).lift(x, index); });
  }
  LF_INLINE state combine(const state& a, const state& b) const {
    return make_tuple<count>(
        [&]<int I>(constant<I>) { return get<I>(parts).combine(get<I>(a), get<I>(b)); });
  }
  LF_INLINE auto finish(const state& s) const {
    return make_tuple<count>([&]<int I>(constant<I>) { return get<I>(parts).finish(get<I>(s)); });
  }
  LF_INLINE state identity() const {
    return make_tuple<count>([&]<int I>(constant<I>) { return get<I>(parts).identity(); });
  }
  template <int N>
  LF_INLINE state tile(const array<T, N>& values, int64_t first) const {
    return make_tuple<count>(
        [&]<int I>(constant<I>) { return reduce_tile(get<I>(parts), values, first); });
  }
};

template <class R>
inline constexpr bool is_mapped = false;
template <class T, class F, class Inner>
inline constexpr bool is_mapped<mapped<T, F, Inner>> = true;
template <class R>
inline constexpr bool is_finished = false;
template <class Inner, class F, class Init>
inline constexpr bool is_finished<finished<Inner, F, Init>> = true;
template <class R>
inline constexpr bool is_fused = false;
template <class T, class... Parts>
inline constexpr bool is_fused<fused<T, Parts...>> = true;

/// The state that stands for no values: the identity if that pads, and else a placeholder.
template <class R>
LF_INLINE typename R::state padding(const R& reducer) {
  if constexpr (has<R, pads>) {
    return reducer.identity();
  } else {
    return blank<typename R::state>();
  }
}

/// `values`, with `filler` from `count` on.
template <class T, int N>
LF_INLINE array<T, N> padded(const array<T, N>& values, int count, const T& filler) {
  if constexpr (N >= 8 && N <= 32) {
    // A GPU tests several bits of a word in one instruction.
    const uint32_t present = count >= 32 ? ~0U : (1U << greater(count, 0)) - 1;
    return make_array<N>([&](int i) { return (present >> i & 1) != 0 ? T(values[i]) : T(filler); });
  } else {
    return make_array<N>([&](int i) { return i < count ? T(values[i]) : T(filler); });
  }
}

/// The state of the first `count` (at least 1) of `N` = 2^k values, from whole subtrees: for 11 of
/// 16, those of 8, 2 and 1. Lanes with unlike counts share its instructions.
template <class R, int N>
LF_INLINE typename R::state tree_of_whole_subtrees(const R& reducer,
                                                   const array<typename R::value, N>& values,
                                                   int64_t first, int count) {
  if constexpr (N == 1) {
    return reducer.lift(values[0], first);
  } else {
    using T = typename R::value;
    constexpr int half = N / 2;
    const int whole = count > half ? half : 0;
    const auto left = make_array<half>([&](int i) { return values[i]; });
    const auto rest =
        make_array<half>([&](int i) { return count > half ? T(values[half + i]) : T(values[i]); });
    const auto last = tree_of_whole_subtrees(reducer, rest, first + whole, count - whole);
    if (count <= half) return last;
    return reducer.combine(reduce_tile(reducer, left, first), last);
  }
}

/// The state of the first `count` of `N` = 2^k values. The others may hold anything: no user's code
/// sees them. With `count` <= 0 it is `padding`. `OftenWhole` asks for a quicker way where `count`
/// is `N`, which a wave pays for twice unless all of its lanes take it.
template <bool OftenWhole = true, class R, int N>
LF_INLINE typename R::state reduce_tile(const R& reducer, const array<typename R::value, N>& values,
                                        int64_t first, int count) {
  if constexpr (is_finished<R>) {
    return reduce_tile<OftenWhole>(reducer.inner, values, first, count);
  } else if constexpr (is_fused<R>) {
    return make_tuple<R::count>([&]<int I>(constant<I>) {
      return reduce_tile<OftenWhole>(get<I>(reducer.parts), values, first, count);
    });
  } else if constexpr (is_mapped<R>) {
    return reduce_tile<OftenWhole>(reducer.inner, reducer.apply(values, count), first, count);
  } else if constexpr (requires { reducer.partial_tile(values, first, count); }) {
    return reducer.partial_tile(values, first, count);
  } else if constexpr (has_neutral<R>) {
    return reduce_tile(reducer, padded(values, count, reducer.neutral()), first);
  } else {
    if (OftenWhole && count >= N) return reduce_tile(reducer, values, first);
    if (count > 0) return tree_of_whole_subtrees(reducer, values, first, count);
    return padding(reducer);
  }
}

}  // namespace lanefold::detail
