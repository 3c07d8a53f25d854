// The offsets of a segmented call.
#pragma once

#include <lanefold/core/traits.hpp>

namespace lanefold::detail {

/// Integers of any type. The type is a run-time matter so that it does not multiply the kernels.
struct offset_array {
  const void* data;
  int64_t step;
  int element_size;
  bool is_signed;

  /// An unsigned offset past 2^63 comes out negative, which is as wrong as it was.
  LF_INLINE int64_t operator[](int64_t i) const {
    if (element_size == 8) return _read<int64_t>(i);
    if (element_size == 4) return is_signed ? _read<int32_t>(i) : _read<uint32_t>(i);
    if (element_size == 2) return is_signed ? _read<int16_t>(i) : _read<uint16_t>(i);
    return is_signed ? _read<int8_t>(i) : _read<uint8_t>(i);
  }

 private:
  template <class T>
  LF_INLINE int64_t _read(int64_t i) const {
    return static_cast<const T*>(data)[i * step];
  }
};

/// Segment k is values [offsets[k], offsets[k + 1]) of a source of `size` values.
struct segments {
  offset_array offsets;
  int64_t count;
  int64_t size;
};

/// Refuses offsets in host memory that are negative, fall, or pass the end.
void check_offsets(const segments& all);

}  // namespace lanefold::detail
