// The comoments of pairs that all count, for a covariance or a correlation.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/comoments.cpp"
#include <hwy/foreach_target.h>

#include "cpu/tree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

/// `comoments_leaf` where no pair is missing. A state is each sequence's first value and offset,
/// and the sum of the products. For a correlation, `Squares` is two more vectors: the sums of
/// squares.
template <class T, class... Squares>
struct dense_comoments {
  using lane = T;
  using leaf = comoments_leaf<T, 1 + sizeof...(Squares)>;
  using state = typename leaf::state;
  using V = vector<T>;
  static constexpr int height = 3;

  static HWY_INLINE void lift(typename access<pair<T, T>>::pointer from, V& x, V& y, V& x_offset,
                              V& y_offset, V& products, Squares&... squares) {
    x = load<T>(from.first);
    y = load<T>(from.second);
    x_offset = y_offset = hn::Zero(tag<T>());
    products = hn::Add(hn::Sub(x, x), hn::Sub(y, y));
    ((squares = hn::Zero(tag<T>())), ...);
  }
  /// Two lifted states give products that are not finite if a value is not, so their own are left
  /// out, and need not be computed. See `_mark_infinite_values`.
  template <bool Lifted>
  static HWY_INLINE void combine(T size, V share, V& x, V& y, V& x_offset, V& y_offset, V& products,
                                 Squares&... squares, V b_x, V b_y, V b_x_offset, V b_y_offset,
                                 V b_products, Squares... b_squares) {
    V x_delta = hn::Sub(b_x, x), y_delta = hn::Sub(b_y, y);
    [[maybe_unused]] const V x_shift = _move_mean<Lifted>(share, x_delta, x_offset, b_x_offset);
    const V y_shift = _move_mean<Lifted>(share, y_delta, y_offset, b_y_offset);
    _add_sums<Lifted>(size, hn::Mul(x_delta, y_shift), products, b_products);
    [[maybe_unused]] int member = 0;
    (_add_sums<Lifted>(size, member++ == 0 ? hn::Mul(x_delta, x_shift) : hn::Mul(y_delta, y_shift),
                       squares, b_squares),
     ...);
  }
  static constexpr bool lifts_fours = true;
  static HWY_INLINE void lift_four(V x0, V x1, V x2, V x3, V y0, V y1, V y2, V y3, V& x, V& y,
                                   V& x_offset, V& y_offset, V& products, Squares&... squares) {
    x = x0, y = y0;
    _lift_two(x, x1, y, y1, x_offset, y_offset, products, squares...);
    _add_two(x2, x3, y2, y3, x, y, x_offset, y_offset, products, squares..., squares...);
  }
  static HWY_INLINE void store(states out, V size, V x, V y, V x_offset, V y_offset, V products,
                               Squares... squares) {
    store_fields<T>(out, size, x, y, x_offset, y_offset, products, squares...);
  }
  static HWY_INLINE state first(int size, V x, V y, V x_offset, V y_offset, V products,
                                Squares... squares) {
    return {static_cast<T>(size),
            {hn::GetLane(x), hn::GetLane(y)},
            {hn::GetLane(x_offset), hn::GetLane(y_offset)},
            {hn::GetLane(products), hn::GetLane(squares)...}};
  }

  static void reduce(const kernel_call& call) {
    tree<dense_comoments, V, V, V, V, V, Squares...>::reduce(call);
    _mark_infinite_values(call);
  }

 private:
  static HWY_INLINE void _lift_two(V x0, V x1, V y0, V y1, V& x_offset, V& y_offset, V& products,
                                   Squares&... squares) {
    const V unread = x_offset = y_offset = products = hn::Zero(tag<T>());
    combine<true>(1, splat<T>(0.5), x0, y0, x_offset, y_offset, products, squares..., x1, y1,
                  unread, unread, unread, Squares(unread)...);
  }
  /// The second pack is taken by value only to declare it.
  static HWY_INLINE void _add_two(V x2, V x3, V y2, V y3, V& x, V& y, V& x_offset, V& y_offset,
                                  V& products, Squares&... squares, Squares... b_squares) {
    V b_x_offset = x2, b_y_offset = x2, b_products = x2;
    _lift_two(x2, x3, y2, y3, b_x_offset, b_y_offset, b_products, b_squares...);
    combine<false>(2, splat<T>(0.5), x, y, x_offset, y_offset, products, squares..., x2, y2,
                   b_x_offset, b_y_offset, b_products, b_squares...);
  }
  /// Takes `delta` from the distance of the first values to that of the means. Returns how far the
  /// left mean moves.
  template <bool Lifted>
  static HWY_INLINE V _move_mean(V share, V& delta, V& offset, V b_offset) {
    if (!Lifted) delta = hn::Add(delta, hn::Sub(b_offset, offset));
    const V shift = hn::Mul(delta, share);
    offset = Lifted ? shift : hn::Add(offset, shift);
    return shift;
  }
  /// A fused multiply-add could cancel a product that overflows in the leaf.
  template <bool Lifted>
  static HWY_INLINE void _add_sums(T size, V between, V& sum, V b_sum) {
    sum = Lifted ? between : hn::Add(hn::Add(sum, b_sum), hn::Mul(between, splat(size)));
  }

  /// An infinite value makes the leaf's products NaN, and may have left them infinite here.
  static void _mark_infinite_values(const kernel_call& call) {
    T* const products = call.out.field(offsetof(state, sums)).as<T>();
    const stored_pairs<T> pairs{stored<T>(call.values), stored<T>(call.seconds)};
    for (int k = 0; k < call.shape.outputs(); ++k) {
      for (int i = 0; std::isinf(products[k]) && i < call.shape.values(); ++i) {
        const auto [x, y] = call.shape.across ? pairs.line(i)[k] : pairs.line(k)[i];
        if (std::isinf(x) || std::isinf(y)) products[k] = quiet_nan<T>();
      }
    }
  }
};

template <class T>
void comoments_of(const kernel_call& call, bool with_squares) {
  if (with_squares) return dense_comoments<T, vector<T>, vector<T>>::reduce(call);
  dense_comoments<T>::reduce(call);
}

void comoments_tile(const kernel_call& call, bool with_squares) {
  if (call.type == element::float32) return comoments_of<float>(call, with_squares);
  comoments_of<double>(call, with_squares);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(comoments_tile);

void comoments_kernel(const kernel_call& call, bool with_squares) {
  HWY_DYNAMIC_DISPATCH(comoments_tile)(call, with_squares);
}

}  // namespace lanefold::detail::on_cpu
#endif
