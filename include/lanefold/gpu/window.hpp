// A lane's load of neighbouring values from any address, with aligned 16-byte loads only.
//
// Eight floats that start 12 bytes into a granule lie in three granules. The lane loads those and
// shifts the words down by three. That reads bytes around the values, so it is done only inside the
// array's hull; at its two ends, and with a stride, values are loaded one by one.
#pragma once

#include <lanefold/group/load.hpp>
#include <lanefold/group/wave.hpp>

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

/// Whether `load_window` may read any of the source's first `count` values.
template <class Source>
LF_INLINE bool has_window(const Source& source, const hull* hulls, int count) {
  bool inside = true;
  for_each_array(source, [&](int k, const auto& array) {
    const auto address = reinterpret_cast<uint64_t>(array.data);
    inside &= (array.step == 1) & (address >= hulls[k].begin) &
              (address + count * int{sizeof(*array.data)} <= hulls[k].end);
  });
  return inside;
}

/// Values [i, i + count), but at most `N`. The rest of the array is placeholders.
template <int N, class Port, class Source>
LF_INLINE array<typename Source::value, N> load_window(const Source& source, int i, int count) {
  using T = typename Source::value;
  if constexpr (requires { source.second; }) {
    return join_values<typename Source::join>(load_window<N, Port>(source.first, i, count),
                                              load_window<N, Port>(source.second, i, count));
  } else if constexpr (requires { source.data; }) {
    constexpr int size = sizeof(T);
    constexpr int words = word_count<array<T, N>>;
    constexpr int slack = alignof(T) < 16 ? 16 - alignof(T) : 0;
    constexpr int granules = divide_up(N * size + slack, 16);
    const auto address = reinterpret_cast<uint64_t>(source.data) + i * size;
    const int shift = static_cast<int>(address) & slack;
    const int wanted = count > 0 ? shift + lesser(count, N) * size : 0;
    const auto* from = reinterpret_cast<const granule*>(address & ~uint64_t{15});

    uint32_t all[greater(4 * granules, words + 4)] = {};
    LF_DETAIL_UNROLL
    for (int g = 0; g < granules; ++g) {
      const granule loaded = 16 * g < wanted ? Port::read(from + g) : granule{};
      LF_DETAIL_UNROLL
      for (int k = 0; k < 4; ++k) all[4 * g + k] = loaded.words[k];
    }
    LF_DETAIL_UNROLL
    for (int k = 0; k < words + 2; ++k) all[k] = (shift & 8) != 0 ? +all[k + 2] : +all[k];
    LF_DETAIL_UNROLL
    for (int k = 0; k < words + 1; ++k) all[k] = (shift & 4) != 0 ? +all[k + 1] : +all[k];
    const auto shifted = make_array<words>([&](int k) {
      return alignof(T) >= 4 ? +all[k] : funnel_shift(all[k], all[k + 1], 8 * (shift & 3));
    });
    return values_from<T, N>(from_words<array<unsigned char, N * size>>(shifted));
  } else {
    return load_each<N>(source, i, count);
  }
}

/// Asks the cache for the source's first `count` values, where they are neighbours in memory.
template <class Port, class Source>
LF_INLINE void prefetch(const Source& source, const hull* hulls, int count) {
  for_each_array(source, [&](int k, const auto& array) {
    const auto address = reinterpret_cast<uint64_t>(array.data);
    const uint64_t from = greater(address & ~uint64_t{15}, hulls[k].begin);
    const uint64_t to = lesser(address + count * int{sizeof(*array.data)}, hulls[k].end);
    if (array.step == 1 && from + 16 <= to) {
      Port::prefetch(reinterpret_cast<const granule*>(from), static_cast<int>(to - from) / 16);
    }
  });
}

}  // namespace lanefold::detail
