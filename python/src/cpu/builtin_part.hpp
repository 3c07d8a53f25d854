// The built-in operators as parts. Each group of element types is compiled in a file of its own.
#pragma once

#include <lanefold/core/slice.hpp>
#include <lanefold/cpu/cpu.hpp>

#include "cpu/part.hpp"

namespace lanefold::detail::python {

/// The type that the part for values `T` takes. A narrow type has parts of its own only where the
/// library has a kernel for it; elsewhere the library would widen it too.
template <class T>
constexpr element work_type(name op, bool skip_nan, bool masked) {
  const bool has_kernel = !skip_nan && !masked &&
                          (op == name::sum || (op >= name::min && op <= name::argmax) ||
                           (op == name::mean && floating<T>));
  if (op >= name::any && op <= name::count_nonzero) return element::boolean;
  if (has_kernel) return element_of<T>();
  return op >= name::mean ? element_of<mean_t<T>>() : element_of<sum_t<T>>();
}

template <class T>
constexpr bool has_part(name op, bool skip_nan, bool masked) {
  const bool ordered = (op >= name::min && op <= name::argmax) || op == name::logsumexp;
  if (complex_number<T> && ordered) return false;
  if (integer_or_bool<T> && (skip_nan || op == name::exact_sum)) return false;
  if (op == name::exact_half_sum && !same<T, float>) return false;
  if (op >= name::norm && skip_nan) return false;
  return work_type<T>(op, skip_nan, masked) == element_of<T>();
}

/// All that depends on the operator's type.
struct compiled_part {
  part::traits is;
  on_cpu::job tiles;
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

/// `Wide` is the type that the operator's masked part takes.
template <class T, class Wide, class Recipe, bool Masked>
compiled_part compile_part() {
  using source_type =
      conditional_t<Masked, joined_source<mask_values, array_source<bool>, array_source<T>>,
                    array_source<T>>;
  using R = reducer_for<typename source_type::value, Recipe>;
  using result = result_of<R>;
  static const source_type source{};
  static const auto tree = blank<typename tree_of<R>::type>();
  const on_cpu::job tiles = on_cpu::job_for<true>(cpu{}, tree, source);
  return {{element_of<T>(), element_of<result>(), tiles.needs, alignof(typename R::state),
           R::properties},
          tiles,
          finish_results<late_task<typename source_type::value, Recipe, result>>,
          shift_bytes<typename tree_of<R>::type>,
          copy_as_masked<typename R::state, typename reducer_for<masked<Wide>, Recipe>::state>};
}

template <class T>
compiled_part find_part(name op, bool skip_nan, bool masked) {
  compiled_part (*found)() = nullptr;
  const auto offer = [&]<int I>(constant<I>) {
    constexpr auto each = static_cast<name>(I / 4);
    constexpr bool skips = I % 2 != 0, masks = I / 2 % 2 != 0;
    if constexpr (has_part<T>(each, skips, masks)) {
      if (each == op && skips == skip_nan && masks == masked) {
        using wide = conditional_t<work_type<T>(each, skips, true) == element_of<T>(), T, sum_t<T>>;
        found = compile_part<T, wide, named<each, skips>, masks>;
      }
    }
  };
  for_each_index<4 * (static_cast<int>(name::logsumexp) + 1)>(offer);
  if (found == nullptr) refuse("the operator does not take this element type");
  return found();
}

extern template compiled_part find_part<float>(name, bool, bool);
extern template compiled_part find_part<double>(name, bool, bool);
extern template compiled_part find_part<complex<float>>(name, bool, bool);
extern template compiled_part find_part<complex<double>>(name, bool, bool);

}  // namespace lanefold::detail::python
