// Integer sums and bit operations.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/integers.cpp"
#include <hwy/foreach_target.h>

#include "cpu/order_free-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

/// 32 bits hold the sum of a tile of 16-bit values, and of a long line of bytes.
template <class T>
using narrow_sum = sum_lanes<T, int32_t, int64_t>;
static_assert(int64_t{stage_bytes} / 2 * 65535 <= INT32_MAX);
static_assert(int64_t{kernel_long_line_bytes} * 255 <= INT32_MAX);

template <class T, class Wide>
using wide_sum = sum_lanes<T, Wide, Wide>;

void integer_sum_tile(const kernel_call& call) {
  if (call.type == element::boolean) return order_free_tile(narrow_sum<bool>{}, call);
  if (call.type == element::int8) return order_free_tile(narrow_sum<int8_t>{}, call);
  if (call.type == element::uint8) return order_free_tile(narrow_sum<uint8_t>{}, call);
  if (call.type == element::int16) return order_free_tile(narrow_sum<int16_t>{}, call);
  if (call.type == element::uint16) return order_free_tile(narrow_sum<uint16_t>{}, call);
  if (call.type == element::int32) return order_free_tile(wide_sum<int32_t, int64_t>{}, call);
  if (call.type == element::uint32) return order_free_tile(wide_sum<uint32_t, uint64_t>{}, call);
  order_free_tile(wide_sum<uint64_t, uint64_t>{}, call);
}

template <class T, word_op Operation, class Lane = bits_t<T>>
struct bitwise_lanes : plain_lanes<T, Lane, Lane> {
  static constexpr auto identity = static_cast<Lane>(Operation == word_op::bit_and ? -1 : 0);
  static HWY_INLINE vector<Lane> combine(vector<Lane> a, vector<Lane> b) {
    if (Operation == word_op::bit_and) return hn::And(a, b);
    return Operation == word_op::bit_or ? hn::Or(a, b) : hn::Xor(a, b);
  }
};

template <word_op Operation>
void bitwise(const kernel_call& call) {
  if (call.type == element::boolean) return order_free_tile(bitwise_lanes<bool, Operation>{}, call);
  if (size_of(call.type) == 1) return order_free_tile(bitwise_lanes<uint8_t, Operation>{}, call);
  if (size_of(call.type) == 2) return order_free_tile(bitwise_lanes<uint16_t, Operation>{}, call);
  if (size_of(call.type) == 4) return order_free_tile(bitwise_lanes<uint32_t, Operation>{}, call);
  order_free_tile(bitwise_lanes<uint64_t, Operation>{}, call);
}

void bitwise_tile(const kernel_call& call, word_op operation) {
  if (operation == word_op::bit_and) return bitwise<word_op::bit_and>(call);
  if (operation == word_op::bit_or) return bitwise<word_op::bit_or>(call);
  bitwise<word_op::bit_xor>(call);
}

void count_tile(const tile& shape, int64_t* counts) {
  const int32_t* const cuts = shape.cuts;
  const int outputs = shape.outputs();
  const auto same_for_all = splat<int64_t>(shape.values());
  int k = 0;
  for (; k + lanes<int64_t>() <= outputs; k += lanes<int64_t>()) {
    store<int64_t>(cuts != nullptr ? hn::Sub(load<int64_t>(cuts + k + 1), load<int64_t>(cuts + k))
                                   : same_for_all,
                   counts + k);
  }
  for (; k < outputs; ++k) counts[k] = shape.values(k);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(integer_sum_tile);
HWY_EXPORT(bitwise_tile);
HWY_EXPORT(count_tile);

void count_kernel(const tile& shape, int64_t* counts) {
  HWY_DYNAMIC_DISPATCH(count_tile)(shape, counts);
}
void integer_sum_kernel(const kernel_call& call) { HWY_DYNAMIC_DISPATCH(integer_sum_tile)(call); }
void bitwise_kernel(const kernel_call& call, word_op operation) {
  HWY_DYNAMIC_DISPATCH(bitwise_tile)(call, operation);
}

}  // namespace lanefold::detail::on_cpu
#endif
