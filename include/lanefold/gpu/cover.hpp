// A lane's load of neighbouring values from any address, with aligned 16-byte loads only.
//
// Eight floats that start 12 bytes into a granule lie in three granules: their cover. The lane
// loads that and shifts the words down by three. That reads bytes around the values, so it is done
// only inside the array's hull; at its two ends, and with a stride, values are loaded one by one.
#pragma once

#include <lanefold/group/load.hpp>

namespace lanefold::detail {

/// The addresses [begin, end) of the whole granules between an array's first and last byte.
struct hull {
  uint64_t begin;
  uint64_t end;
};

/// Calls `function(k, array)` for array k of a source, and skips generators.
LF_DETAIL_CALLS_USER_CODE
template <class Source, class F>
LF_INLINE void for_each_array(const Source& source, const F& function, int k = 0) {
  if constexpr (requires { source.second; }) {
    for_each_array(source.first, function, k);
    for_each_array(source.second, function, k + decltype(source.first)::arrays);
  } else if constexpr (requires { source.data; }) {
    function(k, source);
  }
}

/// Whether `load_cover` may read any of the source's first `count` values.
template <class Source>
LF_INLINE bool has_cover(const Source& source, const hull* hulls, int count) {
  bool inside = true;
  for_each_array(source, [&](int k, const auto& array) {
    const auto address = reinterpret_cast<uint64_t>(array.data);
    inside &= (array.step == 1) & (address >= hulls[k].begin) &
              (address + count * int{sizeof(*array.data)} <= hulls[k].end);
  });
  return inside;
}

/// Whether each array's values are neighbours in memory.
template <class Source>
LF_INLINE bool is_dense(const Source& source) {
  bool dense = true;
  for_each_array(source, [&](int /*k*/, const auto& array) { dense &= array.step == 1; });
  return dense;
}

/// `source.from(i)` for a dense source, without the multiplications.
template <class Source>
LF_INLINE Source dense_from(const Source& source, int64_t i) {
  if constexpr (requires { source.second; }) {
    return {dense_from(source.first, i), dense_from(source.second, i)};
  } else if constexpr (requires { source.data; }) {
    return {source.data + i, 1};
  } else {
    return source.from(i);
  }
}

/// The most bytes that may lie before a `T` in its granule.
template <class T>
inline constexpr int cover_slack = alignof(T) < 16 ? 16 - alignof(T) : 0;

/// Loads the granules that hold values [i, i + count), but at most `N` values. It is a step of its
/// own, so that a lane can start several loads before it waits for any.
template <int N, class Port, class Source>
LF_INLINE auto load_cover(const Source& source, int i, int count) {
  if constexpr (requires { source.second; }) {
    const auto first = load_cover<N, Port>(source.first, i, count);
    const auto second = load_cover<N, Port>(source.second, i, count);
    return pair<plain_t<decltype(first)>, plain_t<decltype(second)>>{first, second};
  } else if constexpr (requires { source.data; }) {
    using T = typename Source::value;
    constexpr int size = sizeof(T);
    const auto address = reinterpret_cast<uint64_t>(source.data) + i * size;
    const int shift = static_cast<int>(address) & cover_slack<T>;
    const int wanted = count > 0 ? shift + count * size : 0;
    const auto* from = reinterpret_cast<const granule*>(address & ~uint64_t{15});
    return make_array<divide_up(N * size + cover_slack<T>, 16)>(
        [&](int g) { return 16 * g < wanted ? Port::read(from + g) : granule{}; });
  } else {
    return constant<0>{};
  }
}

/// The values in a cover. Those from `count` on are placeholders.
template <int N, class Source, class Cover>
LF_INLINE array<typename Source::value, N> open_cover(const Source& source, const Cover& cover,
                                                      int i, int count) {
  using T = typename Source::value;
  if constexpr (requires { source.second; }) {
    return join_values<typename Source::join>(open_cover<N>(source.first, cover.first, i, count),
                                              open_cover<N>(source.second, cover.second, i, count));
  } else if constexpr (requires { source.data; }) {
    constexpr int words = word_count<array<T, N>>;
    const auto address = reinterpret_cast<uint64_t>(source.data) + i * int{sizeof(T)};
    const int shift = static_cast<int>(address) & cover_slack<T>;
    auto all = make_array<words + 4>(
        [&](int k) { return k / 4 < Cover::size() ? cover[k / 4].words[k % 4] : 0; });
    LF_DETAIL_UNROLL
    for (int k = 0; k < words + 2; ++k) all[k] = (shift & 8) != 0 ? +all[k + 2] : +all[k];
    LF_DETAIL_UNROLL
    for (int k = 0; k < words + 1; ++k) all[k] = (shift & 4) != 0 ? +all[k + 1] : +all[k];
    return values_from<T, N>(make_array<words>([&](int k) {
      return alignof(T) >= 4 ? +all[k] : funnel_shift(all[k], all[k + 1], 8 * (shift & 3));
    }));
  } else {
    return load_each<N>(source, i, count);
  }
}

}  // namespace lanefold::detail
