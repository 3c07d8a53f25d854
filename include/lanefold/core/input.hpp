// The inputs of a reduction besides a view: `generate`, `zip` and `where`.
#pragma once

#include <lanefold/core/source.hpp>
#include <lanefold/core/view.hpp>

namespace lanefold {
namespace detail {

template <class F>
struct generated_input {
  F _function;
  int64_t _size;
};

template <class Join, class A, class B>
struct joined_input {
  A _first;
  B _second;
};

/// The most dimensions that an input of this type can have, or 0 if it is not an input.
template <class T>
inline constexpr int capacity_of = 0;
template <class T, int Capacity>
inline constexpr int capacity_of<view<T, Capacity>> = Capacity;
template <class F>
inline constexpr int capacity_of<generated_input<F>> = 1;
template <class Join, class A, class B>
inline constexpr int capacity_of<joined_input<Join, A, B>> =
    greater(capacity_of<A>, capacity_of<B>);

template <class T>
concept own_input = capacity_of<T> > 0;

#if defined(LF_DETAIL_FREESTANDING)
template <class T>
concept contiguous_range = false;
#else
template <class T>
concept contiguous_range = !own_input<plain_t<T>> && requires(T& range) {
  // A row of a matrix has data() and size() too.
  { std::begin(range) } -> std::contiguous_iterator;
  *std::data(range);
  std::size(range);
};

/// A view of a vector, a span, an array or any other contiguous range.
template <contiguous_range Range>
auto as_input(Range& range) {
  return view(std::data(range), std::size(range));
}
#endif

template <own_input Input>
LF_INLINE Input as_input(const Input& input) {
  return input;
}

template <class T>
concept input = own_input<plain_t<T>> || contiguous_range<T>;

/// The source that runs along the input's first axis.
template <class T, int Capacity>
LF_INLINE array_source<plain_t<T>> source_of(const view<T, Capacity>& input) {
  static_assert(trivially_copyable<T>, "lanefold: the element type must be trivially copyable");
  return {input.data(), input.stride(0)};
}
template <class F>
LF_INLINE generated_source<F> source_of(const generated_input<F>& input) {
  return {input._function, 0, 1};
}
template <class Join, class A, class B>
LF_INLINE auto source_of(const joined_input<Join, A, B>& input) {
  using first = decltype(source_of(input._first));
  using second = decltype(source_of(input._second));
  return joined_source<Join, first, second>{source_of(input._first), source_of(input._second)};
}

LF_DETAIL_CALLS_USER_CODE
template <class Join, class A, class B>
LF_INLINE auto join_inputs(A& first, B& second) {
  using joined = joined_input<Join, decltype(as_input(first)), decltype(as_input(second))>;
  return joined{as_input(first), as_input(second)};
}

}  // namespace detail

/// The values `function(0)`, ..., `function(size - 1)`, with no array behind them. The function may
/// be called from many threads, in any order.
template <class F>
LF_INLINE detail::generated_input<F> generate(detail::any_integer size, F function) {
  return {function, size.value};
}

/// The `lf::pair`s of two inputs of one shape. It refers to their memory and copies nothing.
template <detail::input A, detail::input B>
LF_INLINE auto zip(A&& first, B&& second) {
  return detail::join_inputs<detail::zip_values>(first, second);
}

/// `input`, less the values whose `mask` is zero. Those keep their places in the tree.
template <detail::input Mask, detail::input Input>
LF_INLINE auto where(Mask&& mask, Input&& input) {
  return detail::join_inputs<detail::mask_values>(mask, input);
}

/// One thread's value or array, which drops out unless `keep` is set.
template <class T>
LF_INLINE auto where(bool keep, const T& value) {
  static_assert(!detail::own_input<T>, "lanefold: the mask of a range is a range of its shape");
  return detail::with_mask(keep, value);
}
template <class T, int N>
LF_INLINE auto where(bool keep, const array<T, N>& values) {
  return detail::make_array<N>([&](int i) { return detail::with_mask(keep, values[i]); });
}
template <class T, decltype(sizeof(int)) N>
LF_INLINE auto where(bool keep, const T (&values)[N]) {
  return detail::make_array<N>([&](int i) { return detail::with_mask(keep, values[i]); });
}

}  // namespace lanefold
