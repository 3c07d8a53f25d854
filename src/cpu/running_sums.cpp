// The prefixes of a floating-point sum down a sheet. A block of eight vectors takes
// all of its carries while it is in registers.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/running_sums.cpp"
#include <hwy/foreach_target.h>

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

  /// The prefixes within the four vectors at `from`.
  static HWY_INLINE void scan_four(const T* from, V& a, V& b, V& c, V& d) {
    const int n = lanes<T>();
    a = scanned(load<T>(from)), b = scanned(load<T>(from + n));
    c = scanned(load<T>(from + 2 * n)), d = scanned(load<T>(from + 3 * n));
    b = hn::Add(b, last_of(a));
    d = hn::Add(hn::Add(d, last_of(c)), last_of(b));
    c = hn::Add(c, last_of(b));
  }
  static HWY_INLINE void add_to_four(V carry, V& a, V& b, V& c, V& d) {
    a = hn::Add(a, carry), b = hn::Add(b, carry), c = hn::Add(c, carry), d = hn::Add(d, carry);
  }
  static HWY_INLINE void store_four(V a, V b, V c, V d, T* to) {
    const int n = lanes<T>();
    store<T>(a, to), store<T>(b, to + n), store<T>(c, to + 2 * n), store<T>(d, to + 3 * n);
  }

  /// Scans a block, and adds the `depth` carries, the last first. Returns the block's own total.
  static HWY_INLINE T scan_block(T* block, const T* carries, int depth, lookahead& ahead) {
    T* const second_half = block + 4 * lanes<T>();
    V a = splat(T{0}), b = a, c = a, d = a, e = a, f = a, g = a, h = a;
    scan_four(block, a, b, c, d);
    advance<T, T, 8>(ahead);
    scan_four(second_half, e, f, g, h);
    add_to_four(last_of(d), e, f, g, h);
    advance<T, T, 8>(ahead);
    const T total = hn::GetLane(last_of(h));
    for (int k = depth - 1; k >= 0; --k) {
      const V carry = splat(carries[k]);
      add_to_four(carry, a, b, c, d), add_to_four(carry, e, f, g, h);
    }
    store_four(a, b, c, d, block), store_four(e, f, g, h, second_half);
    return total;
  }

  /// The same for `count` values, fewer than a block's. Those after them stay as they are.
  static HWY_INLINE T scan_part(T* part, int count, const T* carries, int depth, lookahead& ahead) {
    const int n = lanes<T>();
    const auto present = [&](int at) HWY_ATTR { return hn::FirstN(tag<T>(), count - at); };
    T block[8 * most_lanes<T>];
    for (int at = 0; at < 8 * n; at += n) {
      store<T>(at < count ? hn::IfThenElseZero(present(at), load<T>(part + at)) : splat(T{0}),
               block + at);
    }
    const T total = scan_block(block, carries, depth, ahead);
    for (int at = 0; at < count; at += n) {
      store<T>(hn::IfThenElse(present(at), load<T>(block + at), load<T>(part + at)), part + at);
    }
    return total;
  }

  static void scan(const scan_sheet& sheet) {
    const int size = 8 * lanes<T>();
    lookahead ahead = sheet.ahead;
    for (int64_t s = 0; s < sheet.width; ++s) {
      T* const all = sheet.all.as<T>() + s * sheet.rows;
      T* const forest = sheet.forest.as<T>() + s;
      // The forest before the sheet, and then that of its blocks so far.
      T carries[96];
      int depth = 0, first = 0;
      for (; depth < sheet.depth; ++depth) carries[depth] = forest[int64_t{depth} * sheet.width];
      for (unsigned number = 0; first + size <= sheet.rows; first += size, ++number) {
        T total = scan_block(all + first, carries, depth, ahead);
        for (unsigned path = number; (path & 1) != 0; path >>= 1) total += carries[--depth];
        carries[depth++] = total;
      }
      if (first < sheet.rows) {
        carries[depth] = scan_part(all + first, sheet.rows - first, carries, depth, ahead);
        ++depth;
      }
      for (; depth > sheet.depth + 1; --depth) carries[depth - 2] += carries[depth - 1];
      forest[int64_t{sheet.depth} * sheet.width] = carries[sheet.depth];
    }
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
