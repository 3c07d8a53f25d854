// Walks a reducer over one tile, so that each leaf takes its own fast path while the tile is in the
// cache. Functions on the way down are not run there: they join the reader, which a leaf stages.
#pragma once

#include <lanefold/cpu/kernels.hpp>
#include <lanefold/cpu/portable.hpp>

namespace lanefold::detail::on_cpu {

template <class R>
inline constexpr bool is_count = same<R, count_leaf<typename R::value>>;

/// A sum or product with no kernel, whose accumulator has one: its values are converted first.
template <class R>
struct converted {};
template <number T, number A, bool Multiply>
  requires(!has_kernel<arithmetic_leaf<T, A, Multiply>> &&
           has_kernel<arithmetic_leaf<A, A, Multiply>>)
struct converted<arithmetic_leaf<T, A, Multiply>>
    : type_tag<mapped<T, convert_to<A>, arithmetic_leaf<A, A, Multiply>>> {};
template <class Leaf>
struct converted<unordered<Leaf>> : converted<Leaf> {};
template <class R>
concept converts_first = requires { typename converted<R>::type; };

template <class R>
inline constexpr bool is_sparse_moments = false;
template <class T>
inline constexpr bool is_sparse_moments<sparse<moments_leaf<T>>> = true;
template <class T>
inline constexpr bool is_sparse_moments<sparse<unordered<moments_leaf<T>>>> = true;
template <class R>
inline constexpr bool is_sparse_position = false;
template <class T, bool Greatest>
inline constexpr bool is_sparse_position<sparse<position_leaf<T, Greatest>>> = true;

template <class Reader>
concept is_staged = same<Reader, staged_t<value_of<Reader>>>;
/// Whether the node `R` gives a vendor's numbers our name for them, and so changes no byte.
template <class R, class Reader>
concept renames = same<Reader, stored<typename R::value>> &&
                  same<decltype(R::function), convert_to<native_t<typename R::value>>>;
template <class R, class Reader>
concept widens = half_type<typename R::value> && same<Reader, stored<typename R::value>> &&
                 same<decltype(R::function), convert_to<float>>;

/// Whether parts `I` and `I + 1` of a fuse are a min and a max that one pass finds.
template <int I, class R, class Reader>
concept starts_bounds =
    I >= 0 && I + 1 < R::count && floating<typename R::value> && is_staged<Reader> &&
    same<part_t<I, R>, extreme_leaf<typename R::value, false>> &&
    same<part_t<I + 1, R>, extreme_leaf<typename R::value, true>>;

/// What `walk` does for a node, in the terms of `demands`.
struct costs {
  /// The largest staged value, or state in a level of the portable loops.
  int widest = 1;
  int pass_bytes = 0;
  int passes = 0;
  bool across = true;
  bool streams = false;

  constexpr costs operator+(const costs& other) const {
    return {greater(widest, other.widest), pass_bytes + other.pass_bytes, passes + other.passes,
            across && other.across, streams || other.streams};
  }
};

/// It has the cases of `walk`, in their order.
template <class R, class Reader>
constexpr costs costs_of() {
  using value = typename R::value;
  constexpr int value_size = sizeof(unmasked_t<value>);
  constexpr int state_size = sizeof(typename R::state);
  constexpr costs staging{value_size, Reader::bytes, 1};
  if constexpr (is_finished<R>) {
    return costs_of<decltype(R::inner), Reader>();
  } else if constexpr (is_mapped<R>) {
    using inner = decltype(R::inner);
    if constexpr (renames<R, Reader>) {
      return costs_of<inner, stored<native_t<value>>>();
    } else if constexpr (widens<R, Reader>) {
      return costs{sizeof(float), Reader::bytes, 1} + costs_of<inner, stored<float>>();
    } else {
      return costs_of<inner, applied<R, Reader>>();
    }
  } else if constexpr (is_count<R>) {
    return {};
  } else if constexpr (converts_first<R>) {
    return costs_of<typename converted<R>::type, Reader>();
  } else if constexpr (!is_staged<Reader> && (!is_fused<R> || Reader::costly)) {
    return staging + costs_of<R, staged_t<value>>();
  } else if constexpr (is_fused<R>) {
    return []<int... I>(indices<I...>) {
      return ((starts_bounds<I - 1, R, Reader> ? costs{} : costs_of<part_t<I, R>, Reader>()) + ...);
    }(indices_below<R::count>{});
  } else if constexpr (same<R, exact_leaf<value>>) {
    return {1, 2 * value_size, 1, false};
  } else if constexpr (has_kernel<R> && !same<typename R::state, scaled_sum<value>>) {
    return {1, value_size, 1, true, true};
  } else if constexpr (is_sparse_position<R>) {
    return {value_size, 2 * value_size, 2};
  } else {
    const bool across = hook_size<R>() == 1 && state_size <= line_bytes;
    return {greater(state_size / 2, int{sizeof(value)}), 3 * value_size, 1, across};
  }
}

template <class R, class Reader>
constexpr demands demands_of() {
  constexpr costs all = costs_of<R, Reader>();
  const auto values = static_cast<int>(
      floor_power_of_two(lesser(stage_bytes / 2 / Reader::bytes, stage_bytes / all.widest)));
  const auto alignment = greater(alignof(typename R::state), alignof(typename R::value));
  return {values,
          sizeof(typename R::state),
          greater(static_cast<int>(alignment), line_bytes),
          greater(all.pass_bytes, 1),
          all.across && values >= 8 * line_bytes,
          all.streams && all.passes == 1};
}

/// Masked-out values become the worst one. If that wins, every kept value is as bad, and the first
/// of them is the answer.
template <int N, class T, bool Greatest>
void sparse_position_tile(const position_leaf<T, Greatest>& leaf, tile& shape,
                          const stored_masked<T>& reader, states out) {
  using extreme = extreme_leaf<T, Greatest>;
  using filler = mapped<masked<T>, or_neutral<extreme>, extreme>;
  const filler node{};
  stage<T, N> filled;
  const auto values = filled.fill(shape, applied<filler, stored_masked<T>>{&node, reader});
  run_kernel(leaf, {element_of<T>(), shape, values.erased(), out});
  const planes<indexed<comparable_t<T>>> found(out);
  for (int k = 0; k < shape.outputs(); ++k) {
    if (found.value[k] != leaf.identity().value) continue;
    const auto kept = [&](int i) {
      return (shape.across ? reader.first.line(i)[k] : reader.first.line(k)[i]) != 0;
    };
    int i = 0;
    while (i < shape.values() && !kept(i)) ++i;
    found.index[k] = i < shape.values() ? shape.first + i : -1;
  }
}

template <int N, class R, class Reader>
void walk(const R& reducer, tile& shape, const Reader& reader, states out);

template <int N, int I, class R, class Reader>
void walk_part(const R& fuse, tile& shape, const Reader& reader, states out) {
  const states mine = out.field(part_offset<I, R>());
  if constexpr (starts_bounds<I, R, Reader>) {
    bounds_kernel({element_of<typename R::value>(), shape, reader.erased(), mine},
                  out.field(part_offset<I + 1, R>()));
  } else if constexpr (!starts_bounds<I - 1, R, Reader>) {
    walk<N>(get<I>(fuse.parts), shape, reader, mine);
  }
}

template <int N, class R, class Reader>
void walk(const R& reducer, tile& shape, const Reader& reader, states out) {
  using value = typename R::value;
  if constexpr (is_finished<R>) {
    walk<N>(reducer.inner, shape, reader, out);
  } else if constexpr (is_mapped<R>) {
    if constexpr (renames<R, Reader>) {
      walk<N>(reducer.inner, shape, stored<native_t<value>>(reader.erased()), out);
    } else if constexpr (widens<R, Reader>) {
      buffer<float, N> wide;
      widen_kernel({element_of<value>(), shape, reader.erased(), wide.as_states()});
      walk<N>(reducer.inner, shape, stored<float>({wide.data(), shape.length}), out);
    } else {
      walk<N>(reducer.inner, shape, applied<R, Reader>{&reducer, reader}, out);
    }
  } else if constexpr (is_count<R>) {
    const int outputs = shape.outputs();
    const int values = shape.values();
    for (int k = 0; k < outputs; ++k) out.as<int64_t>()[k] = values;
  } else if constexpr (converts_first<R>) {
    walk<N>(typename converted<R>::type{}, shape, reader, out);
  } else if constexpr (!is_staged<Reader> && (!is_fused<R> || Reader::costly)) {
    // A fuse stages only so that a user's function runs once for all of its parts.
    stage<value, N> staged;
    walk<N>(reducer, shape, staged.fill(shape, reader), out);
  } else if constexpr (is_fused<R>) {
    [&]<int... I>(indices<I...>) {
      (walk_part<N, I>(reducer, shape, reader, out), ...);
    }(indices_below<R::count>{});
  } else if constexpr (has_kernel<R>) {
    run_kernel(reducer, {element_of<value>(), shape, reader.erased(), out});
  } else if constexpr (is_sparse_position<R>) {
    sparse_position_tile<N>(reducer.leaf, shape, reader, out);
  } else if constexpr (is_sparse_moments<R>) {
    masked_moments_kernel({element_of<unmasked_t<value>>(), shape, reader.second.erased(), out},
                          reader.first.erased());
  } else {
    portable_tile<N>(reducer, shape, reader, out);
  }
}

/// Neighbours' positions, whose order is known: that leaves their `combine` with no branch.
template <class T, bool Greatest>
struct ordered_positions {
  using state = indexed<T>;

  state combine(const state& a, const state& b) const {
    const bool holds = Greatest ? b.value <= a.value : b.value >= a.value;
    const bool take_b = (!holds & !is_nan(a.value)) | (a.index < 0);
    return {take_b ? b.value : a.value, take_b ? b.index : a.index};
  }
};

template <class Leaf>
const Leaf& combiner_of(const Leaf& leaf) {
  return leaf;
}
template <class T, bool Greatest>
ordered_positions<comparable_t<T>, Greatest> combiner_of(
    const position_leaf<T, Greatest>& /*leaf*/) {
  return {};
}
template <class T, bool Greatest>
auto combiner_of(const sparse<position_leaf<T, Greatest>>& masked_leaf) {
  return combiner_of(masked_leaf.leaf);
}

/// left[k] = combine(left[k], right[k]), leaf by leaf.
template <bool Across, class R>
void combine_leaves(const R& reducer, states left, states right, int count) {
  if constexpr (is_mapped<R> || is_finished<R>) {
    combine_leaves<Across>(reducer.inner, left, right, count);
  } else if constexpr (is_fused<R>) {
    [&]<int... I>(indices<I...>) {
      (combine_leaves<Across>(get<I>(reducer.parts), left.field(part_offset<I, R>()),
                              right.field(part_offset<I, R>()), count),
       ...);
    }(indices_below<R::count>{});
  } else if constexpr (Across) {
    combine_states(combiner_of(reducer), left, left, right, count);
  } else {
    const planes<typename R::state> a(left), b(right);
    for (int k = 0; k < count; ++k) a.set(k, reducer.combine(a[k], b[k]));
  }
}

}  // namespace lanefold::detail::on_cpu
