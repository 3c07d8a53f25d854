// The sum of the rounded products of pairs: a dot product, or a weighted sum.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/products.cpp"
#include <hwy/foreach_target.h>

#include <utility>

#include "cpu/tree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct product_sums {
  using lane = T;
  using leaf = sum_of_products<T, conjugate_product>;
  using V = vector<T>;
  static constexpr int height = 3;
  static constexpr bool commutes = true;

  static HWY_INLINE void lift(typename access<pair<T, T>>::pointer from, V& s) {
    s = hn::Mul(load<T>(from.first), load<T>(from.second));
  }
  template <bool Lifted>
  static HWY_INLINE void combine(T /*size*/, V /*share*/, V& a, V b) {
    a = hn::Add(a, b);
  }
  static HWY_INLINE T first(int /*size*/, V s) { return hn::GetLane(s); }

  static void reduce(const kernel_call& call) { tree<product_sums, V>::reduce_along(call); }
};

void products_tile(const kernel_call& call) {
  if (call.type == element::float32) return product_sums<float>::reduce(call);
  product_sums<double>::reduce(call);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {
namespace {

/// Shorter rows and segments are faster by way of a buffer, where the sum has kernels for them. So
/// are columns: the lines of two arrays are more than the ways of the first cache.
constexpr int least_row_values = 256;

template <class T>
void sum_staged_products(const kernel_call& call) {
  const sum_of_products<T, conjugate_product> node{};
  const stored_pairs<T> pairs{stored<T>(call.values), stored<T>(call.seconds)};
  stage<T, stage_bytes / sizeof(T)> room;
  const stored<T> products =
      room.fill(call.shape, applied<plain_t<decltype(node)>, stored_pairs<T>>{&node, pairs});
  const lookahead ahead = std::exchange(call.shape.ahead, {});
  sum_kernel({call.type, call.shape, products.erased(), call.out}, false);
  call.shape.ahead = ahead;
}

}  // namespace

HWY_EXPORT(products_tile);

void products_kernel(const kernel_call& call) {
  const tile& shape = call.shape;
  if (shape.cuts == nullptr && !shape.across && shape.length >= least_row_values) {
    return HWY_DYNAMIC_DISPATCH(products_tile)(call);
  }
  if (call.type == element::float32) return sum_staged_products<float>(call);
  sum_staged_products<double>(call);
}

}  // namespace lanefold::detail::on_cpu
#endif
