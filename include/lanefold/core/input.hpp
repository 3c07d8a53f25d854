// The inputs of a reduction besides a view: `generate`, `zip`, `where` and `row_major`.
#pragma once

#include <lanefold/core/ranges.hpp>
#include <lanefold/core/source.hpp>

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

template <class Input>
struct row_major_input {
  Input _input;
};

/// A temporary range that was given to `zip` or `where`. Some ranges cannot be read while const.
template <class Range>
struct owned_input {
  mutable Range _range;
};

/// The most dimensions that an input of this type can have, or 0 if it is not an input.
template <class T>
inline constexpr int capacity_of = 0;
template <class T, int Capacity>
inline constexpr int capacity_of<view<T, Capacity>> = Capacity;
template <class T>
inline constexpr int capacity_of<device_view<T>> = 1;
template <class F>
inline constexpr int capacity_of<generated_input<F>> = 1;
template <class Range>
inline constexpr int capacity_of<owned_input<Range>> = 1;
template <class Join, class A, class B>
inline constexpr int capacity_of<joined_input<Join, A, B>> =
    greater(capacity_of<A>, capacity_of<B>);
template <class Input>
inline constexpr int capacity_of<row_major_input<Input>> = capacity_of<Input>;

/// Whether an input, or one inside it, has been given to `row_major`.
template <class T>
inline constexpr bool asks_row_major = false;
template <class Input>
inline constexpr bool asks_row_major<row_major_input<Input>> = true;
template <class Join, class A, class B>
inline constexpr bool asks_row_major<joined_input<Join, A, B>> =
    asks_row_major<A> || asks_row_major<B>;

template <class T>
concept own_input = capacity_of<T> > 0;
template <class T>
concept input = own_input<plain_t<T>> || range<T>;

// `as_input` gives the views and generators that refer to an input, and own nothing.

#if !defined(LF_DETAIL_FREESTANDING)
template <range Range>
constexpr auto as_input(Range& all) {
  if constexpr (viewable_range<Range>) {
    return detail::view_of(all);
  } else if constexpr (indexable_range<Range>) {
    using reader = element_at<decltype(range_access::begin_of(all))>;
    return generated_input<reader>{{range_access::begin_of(all)},
                                   static_cast<int64_t>(range_access::size_of(all))};
  } else {
    static_assert(indexable_range<Range>,
                  "lanefold: a range needs a size and random access; copy it to a vector, or for a "
                  "matrix write lf::view(data, {rows, columns}, {row_stride, column_stride})");
    return view<const int, 1>(nullptr, 0);
  }
}
#endif

template <own_input Input>
LF_INLINE Input as_input(const Input& input) {
  return input;
}
LF_DETAIL_CALLS_USER_CODE
template <class Range>
LF_INLINE auto as_input(const owned_input<Range>& input) {
  return detail::as_input(input._range);
}
template <class Input>
LF_INLINE auto as_input(const row_major_input<Input>& input) {
  return row_major_input<decltype(as_input(input._input))>{as_input(input._input)};
}
template <class Join, class A, class B>
LF_INLINE auto as_input(const joined_input<Join, A, B>& input) {
  using joined =
      joined_input<Join, decltype(as_input(input._first)), decltype(as_input(input._second))>;
  return joined{as_input(input._first), as_input(input._second)};
}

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
template <class Input>
LF_INLINE auto source_of(const row_major_input<Input>& input) {
  return source_of(input._input);
}
template <class Join, class A, class B>
LF_INLINE auto source_of(const joined_input<Join, A, B>& input) {
  using first = decltype(source_of(input._first));
  using second = decltype(source_of(input._second));
  return joined_source<Join, first, second>{source_of(input._first), source_of(input._second)};
}

/// What `zip` and `where` keep of an argument: a temporary itself, and else a reference to its
/// values. `Given` is a reference unless it is a temporary.
LF_DETAIL_CALLS_USER_CODE
template <class Given>
LF_INLINE auto kept(Given&& given) {
  using type = plain_t<Given>;
  constexpr bool is_temporary = same<Given, type> || same<Given, const type>;
  if constexpr (!is_temporary || borrowed_range<type> ||
                !requires { type(static_cast<Given&&>(given)); }) {
    return detail::as_input(given);
  } else if constexpr (own_input<type>) {
    return type(static_cast<Given&&>(given));
  } else {
    return owned_input<type>{type(static_cast<Given&&>(given))};
  }
}

LF_DETAIL_CALLS_USER_CODE
template <class Join, class A, class B>
LF_INLINE auto join_inputs(A&& first, B&& second) {
  using joined = joined_input<Join, decltype(detail::kept(static_cast<A&&>(first))),
                              decltype(detail::kept(static_cast<B&&>(second)))>;
  return joined{detail::kept(static_cast<A&&>(first)), detail::kept(static_cast<B&&>(second))};
}

}  // namespace detail

/// The values `function(0)`, ..., `function(size - 1)`, with no array behind them. The function may
/// be called from many threads, in any order.
template <class F>
LF_INLINE detail::generated_input<F> generate(detail::any_integer size, F function) {
  return {function, size.value};
}

/// The `lf::pair`s of two inputs of one shape. It refers to their memory, but takes over a
/// temporary container, as `where` does.
LF_DETAIL_CALLS_USER_CODE
template <detail::input A, detail::input B>
LF_INLINE auto zip(A&& first, B&& second) {
  return detail::join_inputs<detail::zip_values>(static_cast<A&&>(first), static_cast<B&&>(second));
}

/// `input`, less the values whose `mask` is zero. Those keep their places in the tree.
LF_DETAIL_CALLS_USER_CODE
template <detail::input Mask, detail::input Input>
LF_INLINE auto where(Mask&& mask, Input&& input) {
  return detail::join_inputs<detail::mask_values>(static_cast<Mask&&>(mask),
                                                  static_cast<Input&&>(input));
}

/// `input`, of which several axes are taken in row-major order, whatever their strides.
LF_DETAIL_CALLS_USER_CODE
template <detail::input Input>
LF_INLINE auto row_major(Input&& input) {
  using ordered = detail::row_major_input<decltype(detail::kept(static_cast<Input&&>(input)))>;
  return ordered{detail::kept(static_cast<Input&&>(input))};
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
