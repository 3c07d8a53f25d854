// Sums of terms that are computed from each value as it is loaded: those of `norm2`, and of a mean
// that skips NaNs.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/term_sums.cpp"
#include <hwy/foreach_target.h>

#include "cpu/short_trees-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

// Each kind of terms has `lane`, `leaf` for values of any type, `of(values, terms...)`, and `store`
// and `first` as `subtrees` asks.

struct wide_squares {
  using lane = double;
  template <class T>
  using leaf = sum_of_wide_squares<T>;
  using V = vector<double>;

  static HWY_INLINE void of(V x, V& squares) { squares = hn::Mul(x, x); }
  static HWY_INLINE void store(states out, V /*size*/, V sum) {
    hn::StoreU(sum, tag<double>(), out.as<double>());
  }
  static HWY_INLINE double first(int /*size*/, V sum) { return hn::GetLane(sum); }
};

/// As `square_in_class`.
struct squares_in_classes {
  using lane = double;
  template <class T>
  using leaf = sums_of_classes;
  using V = vector<double>;

  static HWY_INLINE void of(V x, V& small, V& middling, V& large) {
    const auto is_small = hn::Lt(hn::Abs(x), splat(norm_small));
    const auto is_large = hn::Gt(hn::Abs(x), splat(norm_large));
    const V scale = hn::IfThenElse(is_small, splat(norm_scale),
                                   hn::IfThenElse(is_large, splat(1 / norm_scale), splat(1.0)));
    const V scaled = hn::Mul(x, scale);
    const V squares = hn::Mul(scaled, scaled);
    small = hn::IfThenElseZero(is_small, squares);
    large = hn::IfThenElseZero(is_large, squares);
    middling = hn::IfThenZeroElse(hn::Or(is_small, is_large), squares);
  }
  static HWY_INLINE void store(states out, V /*size*/, V small, V middling, V large) {
    store_fields<double>(out, small, middling, large);
  }
  static HWY_INLINE sums_of_classes::state first(int /*size*/, V small, V middling, V large) {
    return {hn::GetLane(small), hn::GetLane(middling), hn::GetLane(large)};
  }
};

/// The count of even a long line is exact in a float.
template <class T>
struct numbers_and_ones {
  using lane = T;
  template <class Value>
  using leaf = mean_of_numbers<T>;
  using V = vector<T>;

  static HWY_INLINE void of(V x, V& number, V& one) {
    const auto is_number = hn::Eq(x, x);
    number = hn::IfThenElseZero(is_number, x);
    one = hn::IfThenElseZero(is_number, splat<T>(1));
  }
  static HWY_INLINE void store(states out, V /*size*/, V sum, V count) {
    hn::StoreU(sum, tag<T>(), out.as<T>());
    store_integers<T>(count, out.field(sizeof(int64_t)).as<int64_t>());
  }
  static HWY_INLINE tuple<T, int64_t> first(int /*size*/, V sum, V count) {
    return {hn::GetLane(sum), static_cast<int64_t>(hn::GetLane(count))};
  }
};

template <class Terms, class Value, class... V>
struct term_sums : Terms {
  using lane = typename Terms::lane;
  using leaf = typename Terms::template leaf<Value>;
  using values = vector<lane>;
  static constexpr int height = 3;

  static HWY_INLINE void lift(const Value* from, V&... s) { Terms::of(load<lane>(from), s...); }
  template <bool Lifted>
  static HWY_INLINE void combine(lane /*size*/, values /*share*/, V&... left, V... right) {
    ((left = hn::Add(left, right)), ...);
  }
  static constexpr bool lifts_fours = sizeof...(V) > 1;
  static HWY_INLINE void lift_four(values a, values b, values c, values d, V&... s) {
    _lift_two(a, b, s..., V(a)...);
    _add_two(c, d, s..., s...);
  }

  static void reduce(const kernel_call& call) {
    reduce_trees<term_sums, term_sums<Terms, lane, V...>, V...>(call);
  }

 private:
  // The second pack is taken by value only to declare it.
  static HWY_INLINE void _lift_two(values a, values b, V&... left, V... right) {
    Terms::of(a, left...);
    Terms::of(b, right...);
    ((left = hn::Add(left, right)), ...);
  }
  static HWY_INLINE void _add_two(values c, values d, V&... left, V... right) {
    _lift_two(c, d, right..., left...);
    ((left = hn::Add(left, right)), ...);
  }
};

void norm_tile(const kernel_call& call) {
  using V = vector<double>;
  if (call.type == element::float32) return term_sums<wide_squares, float, V>::reduce(call);
  if (call.type == element::float16) return term_sums<wide_squares, float16, V>::reduce(call);
  if (call.type == element::bfloat16) return term_sums<wide_squares, bfloat16, V>::reduce(call);
  term_sums<squares_in_classes, double, V, V, V>::reduce(call);
}

template <class T>
using nan_means = term_sums<numbers_and_ones<T>, T, vector<T>, vector<T>>;

void nan_mean_tile(const kernel_call& call) {
  if (call.type == element::float32) return nan_means<float>::reduce(call);
  nan_means<double>::reduce(call);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(norm_tile);
HWY_EXPORT(nan_mean_tile);

void norm_kernel(const kernel_call& call) { HWY_DYNAMIC_DISPATCH(norm_tile)(call); }
void nan_mean_kernel(const kernel_call& call) { HWY_DYNAMIC_DISPATCH(nan_mean_tile)(call); }

}  // namespace lanefold::detail::on_cpu
#endif
