// `reduce` over a wave, a part of one, or a block.
#pragma once

#include <lanefold/core/task.hpp>
#include <lanefold/group/range.hpp>
#include <lanefold/ops/device_check.hpp>

namespace lanefold {
namespace detail {

/// What one thread gives, as an array.
template <class T>
LF_INLINE array<T, 1> own_values(const T& value) {
  return {value};
}
template <class T, int N>
LF_INLINE array<T, N> own_values(const array<T, N>& values) {
  return values;
}
template <class T, decltype(sizeof(int)) N>
LF_INLINE array<T, N> own_values(const T (&values)[N]) {
  return make_array<N>([&](int i) { return values[i]; });
}

template <class Group, class Values, class Op, class Init>
LF_INLINE auto group_reduce(const Group& group, const Values& values, const Op& op,
                            const Init& init, typename Group::_site at) {
  using port = typename Group::_port;
  if constexpr (own_input<Values>) {
    const auto input = detail::as_input(values);
    const auto source = source_of(input);
    const auto task = make_task<typename decltype(source)::value>(op, init);
    if constexpr (port::is_hardware) {
      require_device_source(source);
      require_device_reducer(task.reducer);
    }
    const int64_t size = range_size<port>(input, at);
    if constexpr (!port::is_hardware) at.range = signature_of(source, size);
    port::require(size >= 0, "reduce: the range has a negative size", at);
    port::require(size != 0 || decltype(task)::has_nothing,
                  "reduce: the range is empty, and the operator has no identity or init", at);
    return size <= 0 ? task.nothing()
                     : task.finish(range_tree(group, task.reducer, source, size, at));
  } else {
    const auto mine = own_values(values);
    constexpr int count = decltype(mine)::size();
    static_assert(is_power_of_two(count), "lanefold: a thread gives 1, 2, 4, ... values");
    const auto task = make_task<plain_t<decltype(mine[0])>>(op, init);
    if constexpr (port::is_hardware) require_device_reducer(task.reducer);
    const auto tile = reduce_tile(task.reducer, mine, int64_t{group.rank()} * count);
    return task.finish(group_tree(group, task.reducer, tile, at));
  }
}

}  // namespace detail

/// Reduces over a group, and gives every thread the result. All its threads make the call. Each
/// gives its own value or array of 2^k values, bare or through `where`; or all give one 1-D range.
template <detail::group Group, class Values, class Op>
LF_INLINE auto reduce(const Group& group, const Values& values, const Op& op,
                      typename Group::_site at = {}) {
  return detail::group_reduce(group, values, op, detail::no_init{}, at);
}

template <detail::group Group, class Values, class Op, class Init>
LF_INLINE auto reduce(const Group& group, const Values& values, const Op& op, const Init& init,
                      typename Group::_site at = {}) {
  return detail::group_reduce(group, values, op, init, at);
}

}  // namespace lanefold
