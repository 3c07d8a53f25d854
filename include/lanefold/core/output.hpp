// Where results go: a pointer, a view, a contiguous range, or `outputs` of those. Host code only.
#pragma once

#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

#include <lanefold/core/input.hpp>

namespace lanefold {
namespace detail {

// An output that has no array is its own sink.

using discard_output = discard_sink;

/// The output of a call that returns its result. A back end either calls `write`, or has a kernel
/// fill `bytes()` of memory, waits, and calls `receive`.
template <class Result>
struct returned {
  static constexpr int arrays = 0;

  std::optional<Result>* found;

  void write(const int64_t* /*offsets*/, Result&& result) const {
    found->emplace(std::move(result));
  }
  std::size_t bytes() const { return sizeof(Result); }
  void receive(const void* from) const { found->emplace(*static_cast<const Result*>(from)); }
};

/// The same for states, which are written one after another and fill `all`.
struct returned_states {
  static constexpr int arrays = 0;

  std::span<std::byte> all;
  mutable std::size_t written = 0;

  template <class State>
  void write(const int64_t* /*offsets*/, const State& s) const {
    std::memcpy(next(sizeof(State)), &s, sizeof(State));
  }
  std::size_t bytes() const { return all.size(); }
  void receive(const void* from) const { std::memcpy(all.data(), from, all.size()); }
  /// The room for the next state.
  std::byte* next(std::size_t size) const { return &all[(written += size) - size]; }
};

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
template <class Output>
  requires(Output::arrays == 0)
Output sink_of(const Output& output) {
  return output;
}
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
