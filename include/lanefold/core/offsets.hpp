// The offsets of a segmented call, and the keys of a keyed one.
#pragma once

#include <lanefold/core/aggregates.hpp>

namespace lanefold::detail {

/// Integers of any type. The type is a run-time matter so that it does not multiply the kernels.
struct integer_array {
  const void* data;
  int64_t step;
  int element_size;
  bool is_signed;

  LF_INLINE int64_t operator[](int64_t i) const { return value_of(load(array<int64_t, 1>{i})[0]); }

  LF_INLINE integer_array from(int64_t i) const {
    return {static_cast<const unsigned char*>(data) + i * step * element_size, step, element_size,
            is_signed};
  }

  /// The bits of several entries. A GPU thread need not wait for them until it calls `value_of`.
  template <int N>
  LF_INLINE array<uint64_t, N> load(const array<int64_t, N>& at) const {
    if (element_size == 4) return _load<uint32_t>(at);
    if (element_size == 8) return _load<uint64_t>(at);
    return element_size == 2 ? _load<uint16_t>(at) : _load<uint8_t>(at);
  }
  /// An unsigned entry past 2^63 comes out negative, which is as wrong as it was.
  LF_INLINE int64_t value_of(uint64_t bits) const {
    const int spare = is_signed ? 64 - 8 * element_size : 0;
    return static_cast<int64_t>(bits << spare) >> spare;
  }

 private:
  template <class T, int N>
  LF_INLINE array<uint64_t, N> _load(const array<int64_t, N>& at) const {
    return make_array<N>(
        [&](int k) -> uint64_t { return copy_from(static_cast<const T*>(data) + at[k] * step); });
  }
};

/// Segment k is values [offsets[k], offsets[k + 1]) of a source of `size` values.
struct segments {
  integer_array offsets;
  int64_t count;
  int64_t size;
};

/// Whether offsets in host memory are valid.
bool offsets_rise(const segments& all);
/// Refuses offsets in host memory that are negative, fall, or pass the end.
void check_offsets(const segments& all);

/// A key for each of `size` places. Those from 0 to `count` - 1 have a result.
struct key_list {
  integer_array keys;
  int64_t size;
  int64_t count;
};

/// A sorted key takes 32 bits, and one value of those marks a dropped one.
inline constexpr int64_t max_key_count = 0xffff'ffff;
/// No memory holds the sort of more, and the size of its scratch cannot overflow.
inline constexpr int64_t max_keyed_values = int64_t{1} << 40;

/// The bytes of an offset or a place in the index of so many keys.
LF_INLINE int index_entry_size(int64_t size) { return size <= 0x7fff'ffff ? 4 : 8; }

/// Refuses a count that is negative or over the limit.
int64_t checked_key_count(int64_t count);
/// Refuses keys in host memory that pass the end.
void check_keys(const key_list& all);

}  // namespace lanefold::detail
