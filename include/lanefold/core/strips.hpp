// A *strip* is a range along one kept axis of a call's inputs and outputs. Host code only.
#pragma once

#include <lanefold/core/output.hpp>

namespace lanefold::detail {

struct strip {
  /// The inputs' number of dimensions.
  int rank = 0;
  /// In an array of that rank, and in an output that leaves the reduced axes out.
  int axis = 0;
  int axis_among_kept = 0;
  int64_t first = 0;
  /// Negative for the strip that has everything.
  int64_t count = -1;
};

template <class T, int Capacity>
view<T, Capacity> part_in(const view<T, Capacity>& all, const strip& range) {
  if (range.count < 0) return all;
  const int axis = all.rank() == range.rank ? range.axis : range.axis_among_kept;
  int64_t shape[Capacity];
  for (int k = 0; k < all.rank(); ++k) shape[k] = k == axis ? range.count : all.extent(k);
  const auto rank = static_cast<std::size_t>(all.rank());
  // An array with no elements has unchecked strides.
  return {all.data() + (all.size() == 0 ? 0 : range.first * all.stride(axis)),
          std::span(shape, rank), std::span(all.strides(), rank)};
}
/// It has no kept axis.
template <class F>
generated_input<F> part_in(const generated_input<F>& all, const strip& /*range*/) {
  return all;
}
inline discard_output part_in(discard_output all, const strip& /*range*/) { return all; }
template <class Input>
auto part_in(const row_major_input<Input>& all, const strip& range) {
  return part_in(all._input, range);
}
template <class Join, class A, class B>
auto part_in(const joined_input<Join, A, B>& all, const strip& range) {
  const auto first = part_in(all._first, range);
  const auto second = part_in(all._second, range);
  return joined_input<Join, plain_t<decltype(first)>, plain_t<decltype(second)>>{first, second};
}
template <class... Outputs>
auto part_in(const split_output<Outputs...>& all, const strip& range) {
  return [&]<int... I>(indices<I...>) {
    return lanefold::outputs(part_in(get<I>(all._parts), range)...);
  }(indices_below<sizeof...(Outputs)>{});
}

}  // namespace lanefold::detail
