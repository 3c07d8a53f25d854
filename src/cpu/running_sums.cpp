// The prefixes of a floating-point sum down a sheet of one column. A block of four vectors takes
// all of its carries while it is in registers.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/running_sums.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <lanefold/cpu/sheet_steps.hpp>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct running_sums {
  using V = vector<T>;
  using lane_number = hwy::MakeSigned<T>;

  /// Lane k gets lane `from[k]` of `x`.
  static HWY_INLINE V pick(V x, vector<lane_number> from) {
    return hn::TableLookupLanes(x, hn::IndicesFromVec(tag<T>(), from));
  }
  static HWY_INLINE V last_of(V x) { return pick(x, splat<lane_number>(lanes<T>() - 1)); }

  /// The prefixes within one vector. A lane with no carry adds zero, which changes no result.
  template <int Half = 1>
  static HWY_INLINE V scanned(V x) {
    if constexpr (Half >= most_lanes<T>) {
      return x;
    } else {
      if (Half >= lanes<T>()) return x;
      const auto lane = hn::Iota(tag<lane_number>(), 0);
      const auto end_of_left =
          hn::Or(hn::And(lane, splat<lane_number>(-2 * Half)), splat<lane_number>(Half - 1));
      const auto is_right = hn::RebindMask(tag<T>(), hn::Gt(lane, end_of_left));
      return scanned<2 * Half>(hn::Add(x, hn::IfThenElseZero(is_right, pick(x, end_of_left))));
    }
  }

  /// Scans a block, and adds the `depth` carries, the last first. Returns the block's own total.
  static HWY_INLINE T scan_block(T* block, const T* carries, int depth) {
    const int n = lanes<T>();
    V a = scanned(load<T>(block)), b = scanned(load<T>(block + n));
    V c = scanned(load<T>(block + 2 * n)), d = scanned(load<T>(block + 3 * n));
    b = hn::Add(b, last_of(a));
    d = hn::Add(hn::Add(d, last_of(c)), last_of(b));
    c = hn::Add(c, last_of(b));
    const T total = hn::GetLane(last_of(d));
    for (int k = depth - 1; k >= 0; --k) {
      const V carry = splat(carries[k]);
      a = hn::Add(a, carry), b = hn::Add(b, carry), c = hn::Add(c, carry), d = hn::Add(d, carry);
    }
    store<T>(a, block), store<T>(b, block + n), store<T>(c, block + 2 * n),
        store<T>(d, block + 3 * n);
    return total;
  }

  static void scan(const scan_sheet& sheet) {
    const int size = 4 * lanes<T>();
    T* const all = sheet.all.as<T>();
    // The forest before the sheet, and then that of its blocks so far.
    T carries[96];
    std::copy_n(sheet.forest.as<T>(), sheet.depth, carries);
    int depth = sheet.depth, first = 0;
    for (unsigned number = 0; first + size <= sheet.rows; first += size, ++number) {
      T total = scan_block(all + first, carries, depth);
      for (unsigned path = number; (path & 1) != 0; path >>= 1) total += carries[--depth];
      carries[depth++] = total;
    }
    if (first < sheet.rows) {
      T rest[4 * most_lanes<T>] = {};
      std::copy(all + first, all + sheet.rows, rest);
      carries[depth] = scan_block(rest, carries, depth);
      ++depth;
      std::copy_n(rest, sheet.rows - first, all + first);
    }
    for (; depth > sheet.depth + 1; --depth) carries[depth - 2] += carries[depth - 1];
    sheet.forest.as<T>()[sheet.depth] = carries[sheet.depth];
  }
};

void running_sum_sheet(element type, const scan_sheet& sheet) {
  if (type == element::float32) return running_sums<float>::scan(sheet);
  running_sums<double>::scan(sheet);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(running_sum_sheet);

void running_sum_kernel(element type, const scan_sheet& sheet) {
  HWY_DYNAMIC_DISPATCH(running_sum_sheet)(type, sheet);
}

}  // namespace lanefold::detail::on_cpu
#endif
