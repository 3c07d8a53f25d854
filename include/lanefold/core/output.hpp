// Where results go: a pointer, a view, a contiguous range, or `outputs` of those. Host code only.
#pragma once

#include <type_traits>

#include <lanefold/core/input.hpp>

namespace lanefold {
namespace detail {

struct discard_output {};

template <class... Outputs>
struct split_output {
  tuple<Outputs...> _parts;
};

template <class T>
inline constexpr bool is_split_output = false;
template <class... Outputs>
inline constexpr bool is_split_output<split_output<Outputs...>> = true;

/// An input whose elements lie in memory.
template <class T>
concept is_array = viewable_range<T> || (own_input<plain_t<T>> && requires(T& all) { all.data(); });

template <class Output>
auto as_output(Output& output) {
  using type = plain_t<Output>;
  if constexpr (std::is_pointer_v<type>) {
    return view(output, 1);
  } else if constexpr (same<type, discard_output> || is_split_output<type>) {
    return output;
  } else {
    static_assert(is_array<Output>,
                  "lanefold: an output is a pointer, a view, a contiguous range or lf::outputs");
    if constexpr (is_array<Output>) {
      return as_input(output);
    } else {
      return discard_output{};
    }
  }
}

template <class T, int Capacity>
auto sink_of(const view<T, Capacity>& output) {
  static_assert(!std::is_const_v<T>, "lanefold: an output cannot be const");
  return array_sink<std::remove_const_t<T>>{const_cast<std::remove_const_t<T>*>(output.data())};
}
inline discard_sink sink_of(discard_output /*output*/) { return {}; }
template <class... Outputs>
auto sink_of(const split_output<Outputs...>& output) {
  const auto parts = [&]<int... I>(indices<I...>) {
    return split_sink<decltype(sink_of(get<I>(output._parts)))...>{
        {sink_of(get<I>(output._parts))...}};
  };
  return parts(indices_below<sizeof...(Outputs)>{});
}

}  // namespace detail

/// Stands in `outputs` for a part that is not wanted.
inline constexpr detail::discard_output discard{};

/// Spreads the parts of a fused, `{value, index}` or `{min, max}` result over separate arrays. An
/// entry may itself be `outputs`.
template <class... Outputs>
auto outputs(Outputs&&... parts) {
  static_assert(sizeof...(parts) >= 1 && sizeof...(parts) <= detail::max_parts,
                "lanefold: outputs takes one to eight entries");
  return detail::split_output<decltype(detail::as_output(parts))...>{{detail::as_output(parts)...}};
}

}  // namespace lanefold
