// Other libraries' containers and ranges, as views where their memory is evenly spaced.
#pragma once

#include <lanefold/core/view.hpp>

#if !defined(LF_DETAIL_FREESTANDING)
#include <iterator>
#endif

namespace lanefold::detail {

/// A view of memory that the host cannot read.
template <class T>
struct device_view : view<T, 1> {};

#if defined(LF_DETAIL_FREESTANDING)
template <class T>
concept range = false;
template <class T>
concept borrowed_range = false;
#else
namespace range_access {
using std::begin, std::size;

/// The iterators of Eigen and Thrust do not all meet the standard's concepts, so these ask less.
template <class Range>
auto begin_of(Range& range) -> decltype(begin(range)) {
  return begin(range);
}
template <class Range>
auto size_of(Range& range) -> decltype(size(range)) {
  return size(range);
}
}  // namespace range_access

template <class T>
concept range = requires(T& all) { range_access::begin_of(all); };
/// One that refers to memory which outlives it, as a span does.
template <class T>
concept borrowed_range = std::ranges::enable_borrowed_range<T>;

template <class Range>
concept sized_range = requires(Range& all) { range_access::size_of(all); };

/// A row of a matrix has `data()` and `size()` too, so it is the iterators that decide.
template <class Range>
concept contiguous_range = sized_range<Range> && requires(Range& all) {
  { range_access::begin_of(all) } -> std::contiguous_iterator;
};
/// A vector of Eigen's, or a row or column of a matrix.
template <class Range>
concept strided_range = requires(Range& all) {
  requires Range::IsVectorAtCompileTime != 0;
  { all.data() } -> std::contiguous_iterator;
  all.innerStride();
};
/// A container of Thrust's, whose `data()` wraps a pointer.
template <class Range>
concept wrapped_range = sized_range<Range> && requires(Range& all) {
  { all.data().get() } -> std::contiguous_iterator;
  { *all.data() } -> std::same_as<decltype(*all.begin())>;
};

template <class Range>
concept viewable_range = contiguous_range<Range> || strided_range<Range> || wrapped_range<Range>;

template <viewable_range Range>
constexpr auto view_of(Range& all) {
  if constexpr (strided_range<Range>) {
    return view(all.data(), {all.size()}, {all.innerStride()});
  } else if constexpr (wrapped_range<Range>) {
    const view memory(all.data().get(), all.size());
    // Where the host cannot reach an element, Thrust gives an object that copies it.
    if constexpr (std::is_reference_v<decltype(*all.data())>) {
      return memory;
    } else {
      return device_view<typename decltype(memory)::element_type>{memory};
    }
  } else if constexpr (requires { std::data(all); }) {
    return view(std::data(all), std::size(all));
  } else {
    return view(std::to_address(range_access::begin_of(all)), range_access::size_of(all));
  }
}

template <class Range>
concept indexable_range =
    sized_range<Range> && requires(Range& all) { range_access::begin_of(all)[int64_t{}]; };

/// Gives the element at an index of any other range that has random access.
template <class Iterator>
struct element_at {
  Iterator _first;

  LF_DETAIL_CALLS_USER_CODE
  LF_INLINE std::iter_value_t<Iterator> operator()(int64_t index) const { return _first[index]; }
};
#endif

}  // namespace lanefold::detail
