// Which way each node of a reducer takes over a tile, and what that asks of the tile.
#pragma once

#include <lanefold/cpu/folds.hpp>
#include <lanefold/cpu/kernels.hpp>

namespace lanefold::detail::on_cpu {

template <class R>
inline constexpr bool is_count = same<R, count_leaf<typename R::value>>;

template <class R>
inline constexpr bool is_end = false;
template <class T, bool Last>
inline constexpr bool is_end<end_leaf<T, Last>> = true;
template <class Leaf>
inline constexpr bool is_end<sparse<Leaf>> = is_end<Leaf>;

template <class R>
inline constexpr bool is_real_sum = false;
template <floating T, class A>
inline constexpr bool is_real_sum<sum_leaf<T, A>> = true;

/// Whether the kernel of a leaf takes a tile with `cuts`.
template <class R>
inline constexpr bool takes_segments = is_real_sum<R>;
template <floating T, bool Greatest>
inline constexpr bool takes_segments<extreme_leaf<T, Greatest>> = true;
template <floating T, bool Greatest>
inline constexpr bool takes_segments<position_leaf<T, Greatest>> = true;
template <class T>
inline constexpr bool takes_segments<moments_leaf<T>> = true;
template <class T>
inline constexpr bool takes_segments<logsumexp_leaf<T>> = true;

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
inline constexpr bool sums_products = false;
template <class T>
inline constexpr bool sums_products<sum_of_products<T, conjugate_product>> = true;
template <class T>
inline constexpr bool sums_products<sum_of_products<T, times_weight<T>>> = true;
template <class R>
inline constexpr bool takes_weights = false;
template <class T, class Inner>
inline constexpr bool takes_weights<mapped<pair<T, T>, weight_as<T>, Inner>> = true;
template <class R>
inline constexpr bool is_comoments = false;
template <class T, int Sums>
inline constexpr bool is_comoments<comoments_leaf<T, Sums>> = true;
template <class R>
inline constexpr bool is_sparse_position = false;
template <class T, bool Greatest>
inline constexpr bool is_sparse_position<sparse<position_leaf<T, Greatest>>> = true;

template <class Reader>
concept is_staged = same<Reader, staged_t<value_of<Reader>>>;
/// The portable loops are faster over the two arrays of a `zip` than over staged pairs.
template <class Reader>
concept reads_pairs = same<Reader, stored_pairs<float>> || same<Reader, stored_pairs<double>>;
/// Whether the node `R` gives a vendor's numbers our name for them, and so changes no byte.
template <class R, class Reader>
concept renames = is_mapped<R> && same<Reader, stored<typename R::value>> &&
                  same<decltype(R::function), convert_to<native_t<typename R::value>>>;
template <class R, class Reader>
concept widens =
    is_mapped<R> && half_type<typename R::value> && same<Reader, stored<typename R::value>> &&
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

/// Where the states of the leaves that `summary_kernel` serves lie in a larger state, or -1.
struct summary_offsets {
  int spread = -1;
  int sum = -1;
  int min = -1;
  int max = -1;

  /// Whether one pass then does the work of several.
  constexpr bool pays() const { return spread >= 0 && (sum >= 0 || min >= 0 || max >= 0); }
  constexpr bool serves(int at) const {
    return at == spread || at == sum || at == min || at == max;
  }

  /// Adds the leaves of a state that lies at byte `at`, if it has some and no place is taken.
  constexpr bool take(const summary_offsets& other, int at) {
    summary_offsets both = *this;
    bool grew = false;
    for (const auto leaf : {&summary_offsets::spread, &summary_offsets::sum, &summary_offsets::min,
                            &summary_offsets::max}) {
      if (other.*leaf < 0) continue;
      if (both.*leaf >= 0) return false;
      both.*leaf = at + other.*leaf;
      grew = true;
    }
    *this = both;
    return grew;
  }
};

template <class R, class T = typename R::value>
inline constexpr summary_offsets summary_of{
    leaf_offset<moments_leaf<T>, R>(), leaf_offset<sum_leaf<T, T>, R>(),
    leaf_offset<extreme_leaf<T, false>, R>(), leaf_offset<extreme_leaf<T, true>, R>()};
template <class R, class Reader>
concept summarises =
    is_fused<R> && float_or_double<typename R::value> && is_staged<Reader> && summary_of<R>.pays();

enum class route {
  /// A node that only finishes: its inner node does the work.
  inner,
  /// A map or a fuse over a stored array, for all of which there is one kernel.
  tree_kernel,
  /// A map that changes no byte.
  rename,
  /// A conversion of half types: in the moments' kernel, or in a kernel of its own.
  widen_for_moments,
  widen,
  /// A map of two stored arrays: to their products, which are summed, or to the second one.
  products,
  weights,
  /// Any other map. Its function joins the reader, and is called where a leaf stages its values.
  apply,
  count,
  /// `first` or `last`, which reads only as far as a value that is kept.
  end,
  /// A sum or product whose values are converted for its accumulator's kernel.
  convert,
  sparse_moments,
  comoments,
  /// Computes the reader's values into a buffer, and goes on with that.
  stage,
  /// A fuse, of which `summary_kernel` serves several leaves in one pass.
  summary,
  /// Any other fuse.
  parts,
  kernel,
  sparse_position,
  /// A user's `fold` over numbers.
  fold,
  portable,
};

/// The route of the node `R` over the values that `Reader` gives.
template <class R, class Reader>
constexpr route route_of() {
  // clang-format off
  if constexpr (is_finished<R>) return route::inner;
  else if constexpr (is_staged<Reader> && has_tree_kernel<R>) return route::tree_kernel;
  else if constexpr (renames<R, Reader>) return route::rename;
  else if constexpr (widens_for_moments<R, Reader>) return route::widen_for_moments;
  else if constexpr (widens<R, Reader>) return route::widen;
  else if constexpr (reads_pairs<Reader> && sums_products<R>) return route::products;
  else if constexpr (reads_pairs<Reader> && takes_weights<R>) return route::weights;
  else if constexpr (is_mapped<R>) return route::apply;
  else if constexpr (is_count<R>) return route::count;
  else if constexpr (is_end<R>) return route::end;
  else if constexpr (converts_first<R>) return route::convert;
  else if constexpr (is_sparse_moments<R>) return route::sparse_moments;
  else if constexpr (reads_pairs<Reader> && is_comoments<R>) return route::comoments;
  else if constexpr (reads_pairs<Reader> && !is_fused<R>) return route::portable;
  // A fuse stages only so that a user's function is called once for all of its parts.
  else if constexpr (!is_staged<Reader> && (!is_fused<R> || Reader::costly)) return route::stage;
  else if constexpr (summarises<R, Reader>) return route::summary;
  else if constexpr (is_fused<R>) return route::parts;
  else if constexpr (has_kernel<R>) return route::kernel;
  else if constexpr (is_sparse_position<R>) return route::sparse_position;
  else if constexpr (folds_numbers<R>) return route::fold;
  else return route::portable;
  // clang-format on
}

/// What a node's route costs, in the terms of `demands`.
struct costs {
  /// The largest staged value, or state in a level of the portable loops.
  int widest = 1;
  int pass_bytes = 0;
  int passes = 0;
  bool across = true;
  bool long_lines = false;
  bool portable = false;
  /// The passes that `demands::sums` allows, and that `demands::segments` does.
  int sums = 0;
  int segments = 0;
  int kernel_arrays = 1;

  constexpr costs operator+(const costs& other) const {
    return {greater(widest, other.widest),
            pass_bytes + other.pass_bytes,
            passes + other.passes,
            across && other.across,
            long_lines || other.long_lines,
            portable || other.portable,
            sums + other.sums,
            segments + other.segments,
            greater(kernel_arrays, other.kernel_arrays)};
  }
};

template <class R, class Reader>
constexpr costs costs_of();

/// The costs of the leaves under the node `R` that the summary of `Root` does not serve. The node's
/// state is at byte `At` of the root's.
template <class Root, int At, class R, class Reader>
constexpr costs costs_of_rest() {
  if constexpr (is_finished<R>) {
    return costs_of_rest<Root, At, decltype(R::inner), Reader>();
  } else if constexpr (is_fused<R>) {
    return []<int... I>(indices<I...>) {
      return (costs_of_rest<Root, At + part_offset<I, R>(), part_t<I, R>, Reader>() + ...);
    }(indices_below<R::count>{});
  } else {
    return summary_of<Root>.serves(At) ? costs{} : costs_of<R, Reader>();
  }
}

template <class R, class Reader>
constexpr costs costs_of() {
  using value = typename R::value;
  constexpr route way = route_of<R, Reader>();
  constexpr int value_size = sizeof(unmasked_t<value>);
  constexpr int state_size = sizeof(typename R::state);
  constexpr costs staging{
      .widest = value_size, .pass_bytes = Reader::bytes, .passes = 1, .sums = 1, .segments = 1};
  constexpr costs lone_tree{
      .pass_bytes = value_size, .passes = 1, .long_lines = true, .segments = 1};
  if constexpr (way == route::inner) {
    return costs_of<decltype(R::inner), Reader>();
  } else if constexpr (way == route::rename) {
    return costs_of<decltype(R::inner), stored<native_t<value>>>();
  } else if constexpr (way == route::tree_kernel) {
    // The moments' kernel first looks for NaNs, so its tile must stay in the cache.
    costs all = lone_tree;
    all.long_lines = !same<typename R::state, moments<value>>;
    return all;
  } else if constexpr (way == route::widen_for_moments) {
    return lone_tree;
  } else if constexpr (way == route::widen) {
    return costs{.widest = sizeof(float), .pass_bytes = Reader::bytes, .passes = 1, .segments = 1} +
           costs_of<decltype(R::inner), stored<float>>();
  } else if constexpr (way == route::products || way == route::comoments) {
    return {.pass_bytes = Reader::bytes,
            .passes = 1,
            .long_lines = true,
            .sums = way == route::products,
            .segments = way == route::products,
            .kernel_arrays = 2};
  } else if constexpr (way == route::weights) {
    return costs_of<decltype(R::inner), decltype(Reader::second)>();
  } else if constexpr (way == route::apply) {
    return costs_of<decltype(R::inner), applied<R, Reader>>();
  } else if constexpr (way == route::count) {
    return {};
  } else if constexpr (way == route::end) {
    return {.pass_bytes = 1, .passes = 1};
  } else if constexpr (way == route::convert) {
    return costs_of<typename converted<R>::type, Reader>();
  } else if constexpr (way == route::sparse_moments) {
    return staging + lone_tree;
  } else if constexpr (way == route::stage) {
    return staging + costs_of<R, staged_t<value>>();
  } else if constexpr (way == route::summary) {
    return costs_of<moments_leaf<value>, Reader>() + costs_of_rest<R, 0, R, Reader>();
  } else if constexpr (way == route::parts) {
    return []<int... I>(indices<I...>) {
      return ((starts_bounds<I - 1, R, Reader> ? costs{} : costs_of<part_t<I, R>, Reader>()) + ...);
    }(indices_below<R::count>{});
  } else if constexpr (way == route::kernel && same<R, exact_leaf<value>>) {
    return {.pass_bytes = exact_passes<value> * value_size,
            .passes = 1,
            .across = false,
            .long_lines = true,
            .segments = 1};
  } else if constexpr (way == route::kernel) {
    // A sum of 16-bit integers is kept in 32 bits, which hold no more than a tile's.
    const bool long_lines = !(value_size == 2 && has_integer_sum<value, typename R::state>);
    return {.pass_bytes = value_size,
            .passes = 1,
            .long_lines = long_lines,
            .sums = is_real_sum<R>,
            .segments = takes_segments<R>};
  } else if constexpr (way == route::sparse_position) {
    return {value_size, 2 * value_size, 2};
  } else if constexpr (way == route::fold) {
    return {value_size, value_size, 1, true, true, true};
  } else {
    const bool across = hook_size<R>() == 1 && state_size <= cache_line_bytes;
    const int widest = greater(state_size / 2, int{sizeof(value)});
    return {widest, 2 * Reader::bytes, 1, across, false, true};
  }
}

/// `is_decided` for the trees of `any` and `all`, and of a position among bools. A user's function
/// is called for every value, since it may do more than give a result.
template <class R>
struct early_stop {
  static constexpr bool (*is_decided)(states) = nullptr;
};
template <class Inner, class F, class Init>
struct early_stop<finished<Inner, F, Init>> : early_stop<Inner> {};
template <class T, total_function F, class Inner>
struct early_stop<mapped<T, F, Inner>> : early_stop<Inner> {};
template <word_op Operation>
  requires(Operation != word_op::bit_xor)
struct early_stop<bitwise_leaf<bool, Operation>> {
  static bool is_decided(states one) { return *one.as<bool>() == (Operation == word_op::bit_or); }
};
template <bool Greatest>
struct early_stop<position_leaf<bool, Greatest>> {
  static bool is_decided(states one) { return (*one.as<comparable_t<bool>>() != 0) == Greatest; }
};

template <class R, class Reader>
constexpr demands demands_of() {
  constexpr costs all = costs_of<R, Reader>();
  const auto values =
      static_cast<int>(floor_power_of_two(stage_bytes / greater(Reader::bytes, all.widest)));
  const auto alignment = greater(alignof(typename R::state), alignof(typename R::value));
  return {values,
          sizeof(typename R::state),
          greater(static_cast<int>(alignment), cache_line_bytes),
          greater(all.pass_bytes, 1),
          all.across && values >= 8 * cache_line_bytes,
          all.long_lines && all.passes == 1,
          !all.portable,
          all.sums == all.passes,
          all.segments == all.passes,
          all.kernel_arrays,
          Reader::costly ? nullptr : early_stop<R>::is_decided};
}

}  // namespace lanefold::detail::on_cpu
