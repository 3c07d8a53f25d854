// Any value as 32-bit words, which is how it moves between lanes and through shared memory.
#pragma once

#include <lanefold/core/aggregates.hpp>

namespace lanefold::detail {

template <class T>
inline constexpr int word_count = (sizeof(T) + 3) / 4;
template <class T>
using words_t = array<uint32_t, word_count<T>>;

/// `T` filled out to whole words.
template <class T, int Spare = 4 * word_count<T> - sizeof(T)>
struct word_sized {
  T value;
  unsigned char spare[Spare] = {};
};
template <class T>
struct word_sized<T, 0> {
  T value;
};

template <class T>
LF_INLINE words_t<T> to_words(const T& value) {
  static_assert(trivially_copyable<T>,
                "lanefold: only trivially copyable types move between lanes");
  return detail::bit_cast<words_t<T>>(word_sized<T>{value});
}
template <class T>
LF_INLINE T from_words(const words_t<T>& words) {
  // `to_words` has refused any other type, and one error is enough.
  if constexpr (trivially_copyable<T>) {
    return detail::bit_cast<word_sized<T>>(words).value;
  } else {
    __builtin_unreachable();
  }
}

/// `first ? a : b`. On a struct that would choose between addresses, and force both into memory.
template <class T>
LF_INLINE T choose(bool first, const T& a, const T& b) {
  const words_t<T> of_a = detail::to_words(a);
  const words_t<T> of_b = detail::to_words(b);
  return from_words<T>(
      make_array<word_count<T>>([&](int i) { return first ? +of_a[i] : +of_b[i]; }));
}

}  // namespace lanefold::detail
