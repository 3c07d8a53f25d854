// Floating-point sums and products.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "cpu/order_free-inl.hpp"
#include "cpu/rows-inl.hpp"
#include "cpu/segment_sums-inl.hpp"
#include "cpu/tree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

template <class T, bool Multiply>
struct real_arithmetic {
  using lane = sum_t<T>;
  using leaf = arithmetic_leaf<T, lane, Multiply>;
  using V = vector<lane>;
  static constexpr int height = Multiply ? 2 : 4;
  static constexpr bool commutes = true;
  static constexpr bool unrolls_lines = !Multiply;

  static HWY_INLINE void lift(const T* from, V& s) { s = load<lane>(from); }
  static constexpr bool lifts_pairs = same<T, bfloat16>;
  static HWY_INLINE void lift_pairs(const T* from, V& s) {
    V odd = hn::Zero(tag<lane>());
    load_pairs(from, s, odd);
    s = hn::Add(s, odd);
  }
  template <bool Lifted>
  static HWY_INLINE void combine(lane /*size*/, V /*share*/, V& a, V b) {
    a = Multiply ? hn::Mul(a, b) : hn::Add(a, b);
  }
  static HWY_INLINE void store(states out, V /*size*/, V s) {
    hn::StoreU(s, tag<lane>(), out.as<lane>());
  }
  static HWY_INLINE lane first(int /*size*/, V s) { return hn::GetLane(s); }

  static void reduce(const kernel_call& call) { tree<real_arithmetic, V>::reduce(call); }
};

template <class T, bool Multiply>
struct complex_arithmetic {
  using lane = T;
  using leaf = arithmetic_leaf<complex<T>, complex<T>, Multiply>;
  using V = vector<T>;
  static constexpr int height = 1;

  static HWY_INLINE void lift(const complex<T>* from, V& re, V& im) {
    re = load<T>(&from->re);
    im = load<T>(&from->re + lanes<T>());
    unzip<T>(re, im);
  }
  template <bool Lifted>
  static HWY_INLINE void combine(T /*size*/, V /*share*/, V& re, V& im, V b_re, V b_im) {
    const V a_re = re;
    re = Multiply ? hn::Sub(hn::Mul(a_re, b_re), hn::Mul(im, b_im)) : hn::Add(a_re, b_re);
    im = Multiply ? hn::Add(hn::Mul(a_re, b_im), hn::Mul(im, b_re)) : hn::Add(im, b_im);
  }
  static HWY_INLINE void store(states out, V /*size*/, V re, V im) {
    hn::StoreInterleaved2(re, im, tag<T>(), &out.as<complex<T>>()->re);
  }
  static HWY_INLINE complex<T> first(int /*size*/, V re, V im) {
    return {hn::GetLane(re), hn::GetLane(im)};
  }

  static void reduce(const kernel_call& call) { tree<complex_arithmetic, V, V>::reduce(call); }
};

/// Transposing is as fast with narrower vectors, and faster for rows of a quarter of one.
bool takes_rows(int element_size, int64_t length) {
  const int64_t vector_bytes = int64_t{8} * lanes<double>();
  return vector_bytes >= 32 && length > greater<int64_t>(vector_bytes / 4 / element_size, 2);
}

constexpr bool has_segment_sums = !HWY_HAVE_SCALABLE && most_lanes<double> > 1;
bool takes_segments() { return has_segment_sums; }

template <class T>
void real_sum(const kernel_call& call, bool any_order) {
  if constexpr (has_segment_sums) {
    if (call.shape.cuts != nullptr) return segment_sums<T>::reduce(call);
  }
  if (any_order && !call.shape.across)
    return order_free_along(sum_lanes<T, sum_t<T>, sum_t<T>>{}, call);
  if constexpr (most_lanes<double> >= 4) {
    if (!call.shape.across && call.shape.lines > 1) {
      const int done = row_sums<T>::reduce(call);
      call.shape.lines -= done;
      real_arithmetic<T, false>::reduce({call.type,
                                         call.shape,
                                         {line_of<T>(call, done), call.values.pitch},
                                         call.out.from(done)});
      call.shape.lines += done;
      return;
    }
  }
  real_arithmetic<T, false>::reduce(call);
}

void sum_tile(const kernel_call& call, bool any_order) {
  if (call.type == element::float32) return real_sum<float>(call, any_order);
  if (call.type == element::float64) return real_sum<double>(call, any_order);
  if (call.type == element::float16) return real_sum<float16>(call, any_order);
  if (call.type == element::bfloat16) return real_sum<bfloat16>(call, any_order);
  if (call.type == element::complex64) return complex_arithmetic<float, false>::reduce(call);
  complex_arithmetic<double, false>::reduce(call);
}

void product_tile(const kernel_call& call) {
  if (call.type == element::float32) return real_arithmetic<float, true>::reduce(call);
  if (call.type == element::float64) return real_arithmetic<double, true>::reduce(call);
  if (call.type == element::complex64) return complex_arithmetic<float, true>::reduce(call);
  complex_arithmetic<double, true>::reduce(call);
}

template <class T>
void widen(const kernel_call& call) {
  const int length = call.shape.length;
  lookahead ahead = call.shape.ahead;
  for (int l = 0; l < call.shape.lines; ++l) {
    const T* const from = line_of<T>(call, l);
    float* const to = call.out.as<float>() + int64_t{l} * length;
    int i = 0;
    for (; i + lanes<float>() <= length; i += lanes<float>()) {
      advance<float, T>(ahead);
      store<float>(load<float>(from + i), to + i);
    }
    for (; i < length; ++i) to[i] = from[i];
  }
  call.shape.ahead = ahead;
}

void widen_tile(const kernel_call& call) {
  call.type == element::float16 ? widen<float16>(call) : widen<bfloat16>(call);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(sum_tile);
HWY_EXPORT(takes_rows);
HWY_EXPORT(takes_segments);
HWY_EXPORT(product_tile);
HWY_EXPORT(widen_tile);

void sum_kernel(const kernel_call& call, bool any_order) {
  HWY_DYNAMIC_DISPATCH(sum_tile)(call, any_order);
}
bool sum_kernel_takes_rows(int element_size, int64_t length) {
  return HWY_DYNAMIC_DISPATCH(takes_rows)(element_size, length);
}
bool sum_kernel_takes_segments() { return HWY_DYNAMIC_DISPATCH(takes_segments)(); }
void product_kernel(const kernel_call& call) { HWY_DYNAMIC_DISPATCH(product_tile)(call); }
void widen_kernel(const kernel_call& call) { HWY_DYNAMIC_DISPATCH(widen_tile)(call); }

}  // namespace lanefold::detail::on_cpu
#endif
