// Parts two to four lines that take turns in memory: the shortest rows, and the narrowest columns.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/interleaved.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gather.hpp"
#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

template <class T, int Lines>
bool part_lines(const std::byte* values, int count, std::byte* lines, int64_t pitch,
                lookahead& shared) {
  const tag<T> d;
  const auto* const from = reinterpret_cast<const T*>(values);
  T* const to = reinterpret_cast<T*>(lines);
  if (count < lanes<T>()) return false;
  lookahead ahead = shared;
  for (int next = 0; next < count; next += lanes<T>()) {
    const int64_t k = vector_start<T>(next, count);
    advance<T, T, Lines>(ahead);
    auto first = hn::Zero(d), second = first, third = first, fourth = first;
    if constexpr (Lines == 2) hn::LoadInterleaved2(d, from + 2 * k, first, second);
    if constexpr (Lines == 3) hn::LoadInterleaved3(d, from + 3 * k, first, second, third);
    if constexpr (Lines == 4) hn::LoadInterleaved4(d, from + 4 * k, first, second, third, fourth);
    store<T>(first, to + k);
    store<T>(second, to + pitch + k);
    if constexpr (Lines > 2) store<T>(third, to + 2 * pitch + k);
    if constexpr (Lines > 3) store<T>(fourth, to + 3 * pitch + k);
  }
  shared = ahead;
  return true;
}

template <class T>
constexpr decltype(&part_lines<T, 2>) for_lines[] = {part_lines<T, 2>, part_lines<T, 3>,
                                                     part_lines<T, 4>};

bool part_any(const std::byte* from, int size, int lines, int count, std::byte* to, int64_t pitch,
              lookahead& ahead) {
  const auto* const loops = size == 1   ? for_lines<uint8_t>
                            : size == 2 ? for_lines<uint16_t>
                                        : for_lines<uint32_t>;
  return loops[lines - 2](from, count, to, pitch, ahead);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(part_any);

bool part_interleaved(const std::byte* from, int size, int lines, int count, std::byte* to,
                      int64_t pitch, lookahead& ahead) {
  return (size == 1 || size == 2 || size == 4) && lines >= 2 && lines <= 4 &&
         HWY_DYNAMIC_DISPATCH(part_any)(from, size, lines, count, to, pitch, ahead);
}

}  // namespace lanefold::detail::on_cpu
#endif
