// Loads for real sums that may end inside a vector. Zeros after a line change only the sign of a
// zero, and a sum that is zero finishes as +0.
#if defined(LF_DETAIL_PADDED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_PADDED_INL
#undef LF_DETAIL_PADDED_INL
#else
#define LF_DETAIL_PADDED_INL
#endif

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

template <class T>
class padded {
 public:
  using lane = sum_t<T>;
  using V = vector<lane>;

  /// The values that a lane sums as they are loaded.
  static constexpr int in_lane = same<T, bfloat16> ? 2 : 1;
  static constexpr int most_values = in_lane * most_lanes<lane>;
  /// The values of one load.
  static HWY_INLINE int span() { return in_lane * lanes<lane>(); }

  /// Drops the last `spare` of them, from none to all.
  static HWY_INLINE V mask(int64_t spare) {
    alignas(2 * cache_line_bytes) static constexpr uint64_t ones_then_zeros[16] = {
        ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL};
    const auto* const all =
        reinterpret_cast<const uint8_t*>(ones_then_zeros) + cache_line_bytes - lanes<uint8_t>();
    return hn::BitCast(tag<lane>(), hn::LoadU(hn::Repartition<uint8_t, tag<lane>>(),
                                              all + spare * int64_t{sizeof(lane) / in_lane}));
  }

  /// With no mask, or one.
  template <class... Mask>
  static HWY_INLINE V load(const T* from, Mask... mask) {
    V values = HWY_NAMESPACE::load<lane>(reinterpret_cast<const _unit*>(from));
    ((values = hn::And(values, mask)), ...);
    if constexpr (in_lane == 2) {
      V odd = values;
      split_pairs(values, odd);
      return hn::Add(values, odd);
    } else {
      return values;
    }
  }

  /// A level of the tree over the lanes of `left` and then `right`: see `unzip`.
  template <int Step>
  static HWY_INLINE V join(V left, V right) {
    unzip<lane, (Step < unzip_cycle<lane, true> ? Step : -1), true>(left, right);
    return hn::Add(left, right);
  }

 private:
  using _unit = conditional_t<in_lane == 2, lane, T>;
};

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
