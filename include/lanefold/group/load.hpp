// One thread's load of neighbouring values, in as few instructions as their address allows.
#pragma once

#include <lanefold/core/source.hpp>
#include <lanefold/group/words.hpp>
#include <lanefold/port/port.hpp>

namespace lanefold::detail {

/// The bytes that one value of a source takes in its widest array.
template <class Source>
inline constexpr int widest_element = sizeof(typename Source::value);
template <class Join, class A, class B>
inline constexpr int widest_element<joined_source<Join, A, B>> =
    greater(widest_element<A>, widest_element<B>);

/// How many values of a source fill `Bytes`: a power of two, and at least 1.
template <class Source, int Bytes>
inline constexpr int values_in = floor_power_of_two(Bytes / widest_element<Source>);

/// The widest load that divides `N` values `T`.
template <class T, int N>
inline constexpr int load_bytes = lesser<int>(sizeof(granule), (N * sizeof(T)) & -(N * sizeof(T)));

/// `N` values from the words that hold them. Any non-zero byte of a bool becomes true.
template <class T, int N>
LF_INLINE array<T, N> values_from(const words_t<array<T, N>>& words) {
  if constexpr (sizeof(T) <= 2) {
    // A cast of the whole would have the compiler take the words apart byte by byte.
    constexpr int per_word = 4 / sizeof(T);
    return make_array<N>([&](int i) {
      const auto bits = static_cast<bits_t<T>>(words[i / per_word] >> i % per_word * 8 * sizeof(T));
      if constexpr (same<T, bool>) {
        return bits != 0;
      } else {
        return detail::bit_cast<T>(bits);
      }
    });
  } else {
    return from_words<array<T, N>>(words);
  }
}

/// Whether `load_aligned<N>` may read the source at multiples of `N`.
template <int N, class Source>
LF_INLINE bool is_aligned(const Source& source) {
  if constexpr (requires { source.second; }) {
    return is_aligned<N>(source.first) && is_aligned<N>(source.second);
  } else if constexpr (requires { source.data; }) {
    const auto address = reinterpret_cast<uint64_t>(source.data);
    return source.step == 1 && address % load_bytes<typename Source::value, N> == 0;
  } else {
    return true;
  }
}

/// Reads memory that the kernel may also write, shared memory included.
struct plain_reads {
  LF_INLINE static granule read(const granule* from) { return copy_from(from); }
};

template <class Join, class A, class B, int N>
LF_INLINE auto join_values(const array<A, N>& first, const array<B, N>& second) {
  return make_array<N>([&](int i) { return Join{}(first[i], second[i]); });
}

/// Values [i, i + N). `Reader` is `plain_reads` or a port.
template <int N, class Reader, class Source>
LF_INLINE array<typename Source::value, N> load_aligned(const Source& source, int64_t i) {
  using T = typename Source::value;
  if constexpr (requires { source.second; }) {
    return join_values<typename Source::join>(load_aligned<N, Reader>(source.first, i),
                                              load_aligned<N, Reader>(source.second, i));
  } else if constexpr (requires { source.data; }) {
    constexpr int bytes = load_bytes<T, N>;
    using unit = conditional_t<bytes == sizeof(granule), granule, unsigned_of_size<bytes>>;
    const auto* from = reinterpret_cast<const unit*>(source.data + i);
    const auto units = make_array<N * sizeof(T) / bytes>([&](int k) {
      if constexpr (same<unit, granule>) {
        return Reader::read(from + k);
      } else {
        return copy_from(from + k);
      }
    });
    return values_from<T, N>(detail::to_words(units));
  } else {
    return make_array<N>([&](int k) { return source[i + k]; });
  }
}

/// Values [i, i + count), one by one. The rest of the array is placeholders.
template <int N, class Source>
LF_INLINE array<typename Source::value, N> load_each(const Source& source, int64_t i, int count) {
  return make_array<N>(
      [&](int k) { return k < count ? source[i + k] : blank<typename Source::value>(); });
}

}  // namespace lanefold::detail
