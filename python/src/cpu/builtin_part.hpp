// The built-in operators as parts. Each group of element types is compiled in a file of its own.
#pragma once

#include <lanefold/core/slice.hpp>
#include <lanefold/cpu/cpu.hpp>

#include "cpu/part.hpp"

namespace lanefold::detail::python {

/// The type that the part for values `T` takes. A narrow type has parts of its own only where the
/// library has a kernel for it; elsewhere the library would widen it too.
template <class T>
constexpr element work_type(row op, bool skip_nan, bool masked) {
  const unsigned traits = traits_of(op);
  if ((traits & trait::as_truth) != 0) return element::boolean;
  const bool as_mean = (traits & trait::as_mean) != 0;
  const bool has_kernel = (traits & trait::narrow_kernel) != 0 && !(as_mean && integer_or_bool<T>);
  if (has_kernel && !skip_nan && !masked) return element_of<T>();
  return as_mean ? element_of<mean_t<T>>() : element_of<sum_t<T>>();
}

template <class T>
constexpr bool has_part(row op, bool skip_nan, bool masked) {
  if (skip_nan && (integer_or_bool<T> || (traits_of(op) & trait::nan_form) == 0)) return false;
  return accepts<T>(op) && work_type<T>(op, skip_nan, masked) == element_of<T>();
}

/// All that depends on the operator's type.
struct compiled_part {
  part::traits is;
  on_cpu::job tiles;
  void (*reduce_rest)(on_cpu::tile&, const on_cpu::operand*, on_cpu::states);
  void (*finish)(const settings&, on_cpu::states, int, void*);
  void (*shift)(std::byte*, int64_t);
  void (*as_masked)(const std::byte*, std::byte*);
};

template <class R>
void shift_bytes(std::byte* state, int64_t distance) {
  auto s = load_state<typename R::state>(state);
  shift_state(blank<R>(), s, distance);
  store_state(state, s);
}

template <class State, class Masked>
void copy_as_masked(const std::byte* state, std::byte* to) {
  store_state(to, as_if_masked<Masked>(load_state<State>(state)));
}

template <class Task>
void finish_results(const settings& given, on_cpu::states roots, int count, void* results) {
  using R = typename Task::reducer_type;
  const Task task{given, blank<R>()};
  auto* const to = static_cast<typename Task::result*>(results);
  if (roots.data != nullptr && !given.has_init && sizeof(typename R::state) <= 32) {
    return on_cpu::baseline_clone([=] {
      const int64_t size = count;
      LF_DETAIL_INDEPENDENT
      for (int64_t k = 0; k < size; ++k) {
        to[k] = task.finish_without_init(on_cpu::read_state<R>(roots, k));
      }
    });
  }
  for (int k = 0; k < count; ++k) {
    to[k] = roots.data != nullptr ? task.finish(on_cpu::read_state<R>(roots, k)) : task.nothing();
  }
}

/// A reducer less the nodes on top that only finish, so that `var` and `std` share their code.
template <class R>
struct tree_of : type_tag<R> {};
template <class Inner, class F, class Init>
struct tree_of<finished<Inner, F, Init>> : tree_of<Inner> {};
template <class T, class F, class Inner>
struct tree_of<mapped<T, F, Inner>> : type_tag<mapped<T, F, typename tree_of<Inner>::type>> {};

template <class Tree>
void reduce_rest(on_cpu::tile& shape, const on_cpu::operand* arrays, on_cpu::states out) {
  on_cpu::walk_rest<1, true, Tree, 0>(blank<Tree>(), shape,
                                      on_cpu::stored<typename Tree::value>(*arrays), out);
}

/// `Wide` is the type that the operator's masked part takes.
template <class T, class Wide, row Row, bool SkipNan, bool Masked>
compiled_part compile_part() {
  using recipe = named<Row, SkipNan>;
  using source_type =
      conditional_t<Masked, joined_source<mask_values, array_source<bool>, array_source<T>>,
                    array_source<T>>;
  using R = reducer_for<typename source_type::value, recipe>;
  using tree_type = typename tree_of<R>::type;
  using result = result_of<R>;
  static_assert(sizeof(typename R::state) <= max_state_bytes);
  static const source_type source{};
  static const auto tree = blank<tree_type>();
  const on_cpu::job tiles = on_cpu::job_for<true>(tree, source);
  compiled_part made{
      {element_of<T>(),
       element_of<result>(),
       tiles.needs,
       alignof(typename R::state),
       R::properties,
       {},
       SkipNan && (traits_of(Row) & trait::gives_position) != 0},
      tiles,
      nullptr,
      finish_results<late_task<typename source_type::value, recipe, result>>,
      shift_bytes<tree_type>,
      copy_as_masked<typename R::state, typename reducer_for<masked<Wide>, recipe>::state>};
  if constexpr (float_or_double<typename R::value>) {
    if constexpr (on_cpu::costs_of_rest<tree_type, 0, tree_type, on_cpu::stored<T>>().passes == 0) {
      made.is.summary = on_cpu::summary_of<tree_type>;
      made.reduce_rest = reduce_rest<tree_type>;
    }
  }
  return made;
}

template <class T>
compiled_part find_part(row op, bool skip_nan, bool masked) {
  compiled_part (*found)() = nullptr;
  for_each_index<4 * row_count>([&]<int I>(constant<I>) {
    constexpr auto each = static_cast<row>(I / 4);
    constexpr bool skips = I % 2 != 0, masks = I / 2 % 2 != 0;
    if constexpr (has_part<T>(each, skips, masks)) {
      if (each == op && skips == skip_nan && masks == masked) {
        using wide = conditional_t<work_type<T>(each, skips, true) == element_of<T>(), T, sum_t<T>>;
        found = compile_part<T, wide, each, skips, masks>;
      }
    }
  });
  if (found == nullptr) refuse("the operator does not take this element type");
  return found();
}

extern template compiled_part find_part<float>(row, bool, bool);
extern template compiled_part find_part<double>(row, bool, bool);
extern template compiled_part find_part<complex<float>>(row, bool, bool);
extern template compiled_part find_part<complex<double>>(row, bool, bool);

}  // namespace lanefold::detail::python
