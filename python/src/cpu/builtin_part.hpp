// The built-in operators as parts. Each group of element types is compiled in a file of its own.
#pragma once

#include <algorithm>

#include <lanefold/core/slice.hpp>
#include <lanefold/cpu/cpu.hpp>

#include "cpu/part.hpp"

namespace lanefold::detail::python {

/// The type that the part for values `T` takes. A narrow type has parts of its own only where the
/// library has a kernel for it; elsewhere the library would widen it too.
template <class T>
constexpr element work_type(part_choice is) {
  if (has_trait(is.op, trait::as_truth)) return element::boolean;
  const bool as_mean = has_trait(is.op, trait::as_mean);
  const bool has_kernel =
      has_trait(is.op, trait::narrow_kernel) && !(as_mean && integer_or_bool<T>);
  if (has_kernel && is == part_choice{is.op, false, false, false}) return element_of<T>();
  return as_mean ? element_of<mean_t<T>>() : element_of<sum_t<T>>();
}

template <class T>
constexpr bool has_part(part_choice is) {
  if (is.skip_nan && (integer_or_bool<T> || !has_trait(is.op, trait::nan_form))) return false;
  // For `min_count`, which leaves out a value whose weight is NaN.
  const bool counts_pairs = is.op == row::count && is.skip_nan;
  if (is.weighted && !has_trait(is.op, trait::takes_weights) && !counts_pairs) return false;
  return accepts<T>(is.op) && work_type<T>(is) == element_of<T>();
}

/// All that depends on the operator's type.
struct compiled_part {
  part::traits is;
  on_cpu::job tiles;
  void (*reduce_rest)(on_cpu::tile&, const on_cpu::operand*, on_cpu::states);
  void (*finish)(const settings&, on_cpu::states, int, void*);
  void (*require_defined)(on_cpu::states, int, const void*);
  void (*pack)(on_cpu::states, int, int64_t, std::byte*, int64_t);
  void (*unpack)(const std::byte*, int64_t, int, on_cpu::states);
};

template <class Tree, class Kept>
void pack_states(on_cpu::states from, int count, int64_t distance, std::byte* to, int64_t stride) {
  if constexpr (number<Kept> && same<Kept, typename Tree::state>) {
    if (from.data != nullptr && stride == sizeof(Kept)) {
      std::memcpy(to, from.as<Kept>(), count * sizeof(Kept));
      return;
    }
  }
  const auto task = slice_task<Kept>(blank<Tree>(), distance);
  for (int k = 0; k < count && from.data == nullptr; ++k)
    store_state(to + k * stride, task.nothing());
  if (from.data == nullptr) return;
  on_cpu::baseline_clone([=] {
    for (int64_t k = 0, size = count; k < size; ++k) {
      store_state(to + k * stride, task.finish(on_cpu::read_state<Tree>(from, k)));
    }
  });
}

template <class Tree>
void unpack_states(const std::byte* from, int64_t stride, int count, on_cpu::states to) {
  using state = typename Tree::state;
  if constexpr (number<state>) {
    if (stride == sizeof(state)) {
      std::memcpy(to.as<state>(), from, count * sizeof(state));
      return;
    }
  }
  on_cpu::baseline_clone([=] {
    for (int64_t k = 0, size = count; k < size; ++k) {
      on_cpu::write_state<Tree>(to, k, load_state<state>(from + k * stride));
    }
  });
}

template <class Task>
void finish_results(const settings& given, on_cpu::states roots, int count, void* results) {
  using R = typename Task::reducer_type;
  const Task task{given, blank<R>()};
  auto* const to = static_cast<typename Task::result*>(results);
  if (roots.data != nullptr && !given.has_init && sizeof(typename R::state) <= 32) {
    const auto loop = [=] {
      // A store of a byte might change what is captured, but not these copies.
      const int64_t size = count;
      const on_cpu::states from = roots;
      auto* const out = to;
      LF_DETAIL_INDEPENDENT
      for (int64_t k = 0; k < size; ++k) {
        out[k] = task.finish_without_init(on_cpu::read_state<R>(from, k));
      }
    };
    // Other results are seldom many, and a loop for each width of vector takes time to compile.
    if constexpr (float_or_double<typename Task::result> && sizeof(typename R::state) <= 32) {
      if (count >= 16) return on_cpu::vectorised(loop);
    }
    return on_cpu::baseline_clone(loop);
  }
  for (int k = 0; k < count; ++k) {
    to[k] = roots.data != nullptr ? task.finish(on_cpu::read_state<R>(roots, k)) : task.nothing();
  }
}

/// Where a tree's state has the number of its values, or -1.
template <class R>
constexpr int count_offset() {
  if constexpr (is_fused<R>) {
    constexpr int last = R::count - 1, inside = count_offset<on_cpu::part_t<last, R>>();
    return inside < 0 ? -1 : static_cast<int>(on_cpu::part_offset<last, R>()) + inside;
  } else if constexpr (is_mapped<R>) {
    return same<decltype(R::function), is_kept> ? 0 : count_offset<decltype(R::inner)>();
  } else if constexpr (is_finished<R>) {
    return count_offset<decltype(R::inner)>();
  } else {
    return on_cpu::is_count<R> ? 0 : -1;
  }
}

template <class Tree>
void reduce_rest(on_cpu::tile& shape, const on_cpu::operand* arrays, on_cpu::states out) {
  on_cpu::walk_rest<1, true, Tree, 0>(blank<Tree>(), shape,
                                      on_cpu::stored<typename Tree::value>(*arrays), out);
}

inline void require_positions(on_cpu::states /*roots*/, int count, const void* results) {
  if (std::ranges::min(std::span(static_cast<const int64_t*>(results), count)) < 0) {
    throw std::invalid_argument("All-NaN slice encountered");
  }
}

// The sum of the weights, in what the tree of a mean, a variance or a complex variance gives.
template <class Sum, floating T>
T weight_in(const tuple<Sum, T>& totals) {
  return totals._1;
}
template <class T>
T weight_in(const moments<T>& all) {
  return all.count;
}
template <class T>
T weight_in(const tuple<moments<T>, moments<T>>& components) {
  return components._0.count;
}

template <class Tree, class Result>
void require_weights(on_cpu::states roots, int count, const void* results) {
  if (roots.data == nullptr) throw zero_weights();
  for (int k = 0; k < count; ++k) {
    if (!is_nan(static_cast<const Result*>(results)[k])) continue;
    if (weight_in(blank<Tree>().finish(on_cpu::read_state<Tree>(roots, k))) == 0) {
      throw zero_weights();
    }
  }
}

template <class T, part_choice Is>
compiled_part compile_part() {
  using recipe = named<Is.op, Is.skip_nan, Is.weighted>;
  using second = typename recipe::template second<T>;
  using values = conditional_t<recipe::takes_pairs,
                               joined_source<zip_values, array_source<T>, array_source<second>>,
                               array_source<T>>;
  using source_type =
      conditional_t<Is.masked, joined_source<mask_values, array_source<bool>, values>, values>;
  using R = reducer_for<typename source_type::value, recipe>;
  using tree_type = typename on_cpu::tree_of<R>::type;
  using result = result_of<R>;
  // The type that the operator's masked part takes.
  using wide =
      conditional_t<work_type<T>({Is.op, Is.skip_nan, Is.weighted, true}) == element_of<T>(), T,
                    sum_t<T>>;
  using masked_state =
      typename reducer_for<masked<typename recipe::template value<wide>>, recipe>::state;
  static_assert(sizeof(typename R::state) <= max_state_bytes);
  static const source_type source{};
  static const auto tree = blank<tree_type>();
  on_cpu::job tiles = on_cpu::job_for<true>(tree, source);
  using steps = on_cpu::state_steps<tree_type>;
  tiles.sheets = {nullptr, steps::copy, steps::join, steps::scan, steps::windows};
  compiled_part made{{element_of<T>(),
                      element_of<result>(),
                      {},
                      tiles.needs,
                      alignof(typename R::state),
                      R::properties,
                      {}},
                     tiles,
                     nullptr,
                     finish_results<late_task<typename source_type::value, recipe, result>>,
                     nullptr,
                     pack_states<tree_type, masked_state>,
                     nullptr};
  if constexpr (Is.masked) made.unpack = unpack_states<tree_type>;
  made.is.count_offset = count_offset<tree_type>();
  made.is.has_one_plane = on_cpu::has_one_plane<tree_type>();
  made.is.has_position = has_trait(Is.op, trait::gives_position);
  if (recipe::takes_pairs) made.is.second = element_of<second>();
  if (Is.skip_nan && has_trait(Is.op, trait::gives_position))
    made.require_defined = require_positions;
  if constexpr (Is.weighted && !Is.skip_nan && has_trait(Is.op, trait::statistic)) {
    made.require_defined = require_weights<tree_type, result>;
  }
  if constexpr (float_or_double<typename R::value>) {
    if constexpr (on_cpu::costs_of_rest<tree_type, 0, tree_type, on_cpu::stored<T>>().passes == 0) {
      made.is.summary = on_cpu::summary_of<tree_type>;
      made.reduce_rest = reduce_rest<tree_type>;
    }
  }
  return made;
}

template <class T>
compiled_part find_part(part_choice wanted) {
  compiled_part (*found)() = nullptr;
  for_each_index<8 * row_count>([&]<int I>(constant<I>) {
    constexpr part_choice each{static_cast<row>(I / 8), (I & 1) != 0, (I & 2) != 0, (I & 4) != 0};
    if constexpr (has_part<T>(each)) {
      if (each == wanted) found = compile_part<T, each>;
    }
  });
  if (found == nullptr) refuse("the operator does not take this element type");
  return found();
}

extern template compiled_part find_part<float>(part_choice);
extern template compiled_part find_part<double>(part_choice);
extern template compiled_part find_part<complex<float>>(part_choice);
extern template compiled_part find_part<complex<double>>(part_choice);

}  // namespace lanefold::detail::python
