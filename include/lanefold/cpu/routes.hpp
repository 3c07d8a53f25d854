// Which way each node of a reducer takes over a tile, and what that asks of the tile.
#pragma once

#include <lanefold/cpu/folds.hpp>
#include <lanefold/cpu/kernels.hpp>

namespace lanefold::detail::on_cpu {

template <class R>
inline constexpr bool is_count = same<R, count_leaf<typename R::value>>;

template <class R>
inline constexpr bool is_real_sum = false;
template <floating T, class A>
inline constexpr bool is_real_sum<sum_leaf<T, A>> = true;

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

/// The moments' kernel widens half types itself.
template <class R, class Reader>
concept widens_for_moments = widens<R, Reader> && same<decltype(R::inner), moments_leaf<float>>;

/// Whether parts `I` and `I + 1` of a fuse are a min and a max that one pass finds.
template <int I, class R, class Reader>
concept starts_bounds =
    I >= 0 && I + 1 < R::count && floating<typename R::value> && is_staged<Reader> &&
    same<part_t<I, R>, extreme_leaf<typename R::value, false>> &&
    same<part_t<I + 1, R>, extreme_leaf<typename R::value, true>>;

/// Where the first `Leaf` that takes the values of `R` as they are lies in its state, or -1.
template <class Leaf, class R>
constexpr int leaf_offset() {
  if constexpr (is_finished<R>) {
    return leaf_offset<Leaf, decltype(R::inner)>();
  } else if constexpr (is_fused<R>) {
    return []<int... I>(indices<I...>) {
      const int inside[] = {leaf_offset<Leaf, part_t<I, R>>()...};
      const int starts[] = {static_cast<int>(part_offset<I, R>())...};
      for (int i = 0; i < R::count; ++i) {
        if (inside[i] >= 0) return starts[i] + inside[i];
      }
      return -1;
    }(indices_below<R::count>{});
  } else {
    return same<Leaf, R> ? 0 : -1;
  }
}

/// The leaves of the fuse `R` that `summary_kernel` serves in one pass.
template <class R, class T = typename R::value>
struct summary_of {
  static constexpr int spread = leaf_offset<moments_leaf<T>, R>();
  static constexpr int sum = leaf_offset<sum_leaf<T, T>, R>();
  static constexpr int min = leaf_offset<extreme_leaf<T, false>, R>();
  static constexpr int max = leaf_offset<extreme_leaf<T, true>, R>();

  static constexpr bool pays = spread >= 0 && (sum >= 0 || min >= 0 || max >= 0);
  static constexpr bool serves(int at) {
    return at == spread || at == sum || at == min || at == max;
  }
};
template <class R, class Reader>
concept summarises =
    is_fused<R> && float_or_double<typename R::value> && is_staged<Reader> && summary_of<R>::pays;

/// What `walk` does for a node, in the terms of `demands`.
struct costs {
  /// The largest staged value, or state in a level of the portable loops.
  int widest = 1;
  int pass_bytes = 0;
  int passes = 0;
  bool across = true;
  bool streams = false;
  bool portable = false;
  /// The passes that `demands::sums` allows.
  int sums = 0;

  constexpr costs operator+(const costs& other) const {
    return {greater(widest, other.widest),
            pass_bytes + other.pass_bytes,
            passes + other.passes,
            across && other.across,
            streams || other.streams,
            portable || other.portable,
            sums + other.sums};
  }
};

template <class R, class Reader>
constexpr costs costs_of();

/// Of what `Summary` leaves of the node `R`, whose state is at byte `At`.
template <class Summary, int At, class R, class Reader>
constexpr costs costs_of_rest() {
  if constexpr (is_finished<R>) {
    return costs_of_rest<Summary, At, decltype(R::inner), Reader>();
  } else if constexpr (is_fused<R>) {
    return []<int... I>(indices<I...>) {
      return (costs_of_rest<Summary, At + part_offset<I, R>(), part_t<I, R>, Reader>() + ...);
    }(indices_below<R::count>{});
  } else {
    return Summary::serves(At) ? costs{} : costs_of<R, Reader>();
  }
}

/// It has the cases of `walk`, in their order.
template <class R, class Reader>
constexpr costs costs_of() {
  using value = typename R::value;
  constexpr int value_size = sizeof(unmasked_t<value>);
  constexpr int state_size = sizeof(typename R::state);
  constexpr costs staging{
      .widest = value_size, .pass_bytes = Reader::bytes, .passes = 1, .sums = 1};
  if constexpr (is_finished<R>) {
    return costs_of<decltype(R::inner), Reader>();
  } else if constexpr (is_mapped<R>) {
    using inner = decltype(R::inner);
    if constexpr (renames<R, Reader>) {
      return costs_of<inner, stored<native_t<value>>>();
    } else if constexpr (widens_for_moments<R, Reader>) {
      return {1, value_size, 1, true, true};
    } else if constexpr (widens<R, Reader>) {
      return costs{sizeof(float), Reader::bytes, 1} + costs_of<inner, stored<float>>();
    } else {
      return costs_of<inner, applied<R, Reader>>();
    }
  } else if constexpr (is_count<R>) {
    return {};
  } else if constexpr (converts_first<R>) {
    return costs_of<typename converted<R>::type, Reader>();
  } else if constexpr (is_sparse_moments<R>) {
    return staging + costs{1, value_size, 1};
  } else if constexpr (!is_staged<Reader> && (!is_fused<R> || Reader::costly)) {
    return staging + costs_of<R, staged_t<value>>();
  } else if constexpr (summarises<R, Reader>) {
    return costs_of<moments_leaf<value>, Reader>() + costs_of_rest<summary_of<R>, 0, R, Reader>();
  } else if constexpr (is_fused<R>) {
    return []<int... I>(indices<I...>) {
      return ((starts_bounds<I - 1, R, Reader> ? costs{} : costs_of<part_t<I, R>, Reader>()) + ...);
    }(indices_below<R::count>{});
  } else if constexpr (same<R, exact_leaf<value>>) {
    return {1, exact_passes<value> * value_size, 1, false, true};
  } else if constexpr (has_kernel<R>) {
    // 32 bits hold the sum of no more than a tile of these.
    const bool streams = !(value_size == 2 && has_integer_sum<value, typename R::state>);
    return {.pass_bytes = value_size, .passes = 1, .streams = streams, .sums = is_real_sum<R>};
  } else if constexpr (is_sparse_position<R>) {
    return {value_size, 2 * value_size, 2};
  } else if constexpr (folds_numbers<R>) {
    return {value_size, value_size, 1, true, true, true};
  } else {
    const bool across = hook_size<R>() == 1 && state_size <= line_bytes;
    return {greater(state_size / 2, int{sizeof(value)}), 2 * value_size, 1, across, false, true};
  }
}

template <class R, class Reader>
constexpr demands demands_of() {
  constexpr costs all = costs_of<R, Reader>();
  const auto values =
      static_cast<int>(floor_power_of_two(stage_bytes / greater(Reader::bytes, all.widest)));
  const auto alignment = greater(alignof(typename R::state), alignof(typename R::value));
  return {values,
          sizeof(typename R::state),
          greater(static_cast<int>(alignment), line_bytes),
          greater(all.pass_bytes, 1),
          all.across && values >= 8 * line_bytes,
          all.streams && all.passes == 1,
          !all.portable,
          all.sums == all.passes};
}

}  // namespace lanefold::detail::on_cpu
