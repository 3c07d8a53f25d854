#include <lanefold/core/error.hpp>
#include <lanefold/core/offsets.hpp>

namespace lanefold::detail {
namespace {

/// Free of branches, so that it costs little beside segments of a few values.
template <class T>
bool never_fall(const segments& all) {
  const auto* offsets = static_cast<const T*>(all.offsets.data);
  const int64_t step = all.offsets.step;
  unsigned falls = 0;
  if (step == 1) {
    for (int64_t k = 0; k < all.count; ++k) falls |= offsets[k + 1] < offsets[k];
  } else {
    for (int64_t k = 0; k < all.count; ++k) falls |= offsets[(k + 1) * step] < offsets[k * step];
  }
  return falls == 0;
}

bool never_fall(const segments& all) {
  const bool is_signed = all.offsets.is_signed;
  switch (all.offsets.element_size) {
    case 1:
      return is_signed ? never_fall<int8_t>(all) : never_fall<uint8_t>(all);
    case 2:
      return is_signed ? never_fall<int16_t>(all) : never_fall<uint16_t>(all);
    case 4:
      return is_signed ? never_fall<int32_t>(all) : never_fall<uint32_t>(all);
    default:
      return never_fall<int64_t>(all);
  }
}

}  // namespace

bool offsets_rise(const segments& all) {
  return all.offsets[0] >= 0 && all.offsets[all.count] <= all.size && never_fall(all);
}

void check_offsets(const segments& all) {
  if (offsets_rise(all)) return;
  const integer_array& offsets = all.offsets;
  for (int64_t k = 0; k <= all.count; ++k) {
    const int64_t offset = offsets[k];
    if (offset < 0 && offsets.is_signed) refuse("offsets[", k, "] is negative: ", offset);
    if (offset < 0 || offset > all.size) {
      refuse("offsets[", k, "] is ", static_cast<uint64_t>(offset), ", past the end of the ",
             all.size, " values of input");
    }
    if (k > 0 && offset < offsets[k - 1]) {
      refuse("offsets fall: offsets[", k, "] is ", offset, " after ", offsets[k - 1]);
    }
  }
}

}  // namespace lanefold::detail
