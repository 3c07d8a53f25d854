// Exact sums of short rows and segments, as one or two doubles that prove themselves exact.
//
// Every value is a multiple of the last place of the least one that is not zero, and so is every
// partial sum. A double holds such a multiple if the magnitudes add up to under 2^53 of that place.
// For floats, that makes a plain sum in doubles exact. For doubles, each addition's error is kept,
// and it makes the sum of those errors exact.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/short_exact.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/short_trees-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

using V = vector<double>;

/// A state is the sum, the sum of the magnitudes, the least of those that are not zero, and for
/// doubles the sum of the errors.
template <class... Errors>
struct checked_sums {
  using lane = double;
  /// It only gives the states' layout.
  using leaf =
      fused<double, sum_leaf<double, double>, sum_leaf<double, double>, sum_leaf<double, double>,
            conditional_t<true, sum_leaf<double, double>, Errors>...>;
  static constexpr int height = 3;

  static HWY_INLINE void lift(const double* from, V& sum, V& mass, V& least, Errors&... errors) {
    sum = load<double>(from);
    mass = hn::Abs(sum);
    least = hn::IfThenElse(hn::Eq(sum, splat(0.0)), splat(highest<double>()), mass);
    ((errors = splat(0.0)), ...);
  }
  template <bool Lifted>
  static HWY_INLINE void combine(double /*size*/, V /*share*/, V& sum, V& mass, V& least,
                                 Errors&... errors, V b_sum, V b_mass, V b_least,
                                 Errors... b_errors) {
    ((errors =
          Lifted ? error_of(sum, b_sum) : hn::Add(hn::Add(errors, b_errors), error_of(sum, b_sum))),
     ...);
    sum = hn::Add(sum, b_sum);
    mass = hn::Add(mass, b_mass);
    least = hn::Min(least, b_least);
  }
  template <class... Fields>
  static HWY_INLINE void store(states out, V /*size*/, Fields... fields) {
    store_fields<double>(out, fields...);
  }

  /// What rounding takes from a + b, by Knuth's method.
  static HWY_INLINE V error_of(V a, V b) {
    const V sum = hn::Add(a, b), b_part = hn::Sub(sum, a);
    return hn::Add(hn::Sub(a, hn::Sub(sum, b_part)), hn::Sub(b, b_part));
  }
};

/// A compiler would use a string instruction that is slow to start.
template <class T>
HWY_INLINE void clear(fixed_point<T>& total) {
  constexpr int size = sizeof(total);
#pragma GCC unroll 16
  for (int at = 0; at < size; at += lanes<uint8_t>()) {
    store<uint8_t>(splat<uint8_t>(0),
                   reinterpret_cast<uint8_t*>(&total) + vector_start<uint8_t>(at, size));
  }
}

/// `x` is finite, and a multiple of the least `T`.
template <class T>
HWY_INLINE void deposit(double x, fixed_point<T>& total) {
  using wide = format<double>;
  const auto bits = bit_cast<uint64_t>(x);
  const int exponent = static_cast<int>(bits >> wide::fraction_bits) & wide::special_exponent;
  const auto significand =
      static_cast<int64_t>((bits & wide::fraction) | (exponent != 0 ? wide::fraction + 1 : 0));
  // From the least double to the least float.
  const int position = greater(exponent - 1, 0) - (same<T, float> ? 1074 - 149 : 0);
  const int64_t magnitude = significand >> std::clamp(-position, 0, 63);
  const int64_t sign = static_cast<int64_t>(bits) >> 63;
  const auto amounts = total.split((magnitude ^ sign) - sign, greater(position, 0));
  total.limbs[amounts.index] += amounts.low;
  total.limbs[amounts.index + 1] += amounts.high;
}

template <class T, class... Errors>
bool sum_exactly(const kernel_call& call) {
  using sums = checked_sums<Errors...>;
  // A tile has no more of these large states.
  constexpr int most_outputs = same<T, float> ? 2 * most_segments : most_segments;
  if (call.shape.outputs() > most_outputs) return false;
  const borrowed<buffer<typename sums::leaf::state, most_outputs>> room;
  const states found = room->as_states();
  if (!short_trees<sums, V, V, V, Errors...>::template reduce<T>(
          {call.type, call.shape, call.values, found})) {
    return false;
  }
  // A float's last place is over 2^-24 of it. A double's is over 2^-53, and a tile's tree has under
  // 16 levels, whose errors are each at most 2^-53 of the mass. A factor of 2 covers its rounding.
  constexpr double most_spread = same<T, float> ? 0x1p28 : 0x1p48;
  const int outputs = call.shape.outputs();
  for (int k = 0; k < outputs; ++k) {
    const auto all = read_state<typename sums::leaf>(found, k);
    if (all._1 <= all._2 * most_spread && all._1 < 0x1p1022) {
      fixed_point<T>& total = call.out.as<fixed_point<T>>()[k];
      clear(total);
      deposit(all._0, total);
      if constexpr (same<T, double>) deposit(all._3, total);
      continue;
    }
    tile line{false, 1, call.shape.values(k), 0, {}, {}};
    const T* const from =
        call.shape.cuts != nullptr ? line_of<T>(call, 0) + call.shape.cuts[k] : line_of<T>(call, k);
    exact_kernel({call.type, line, {from, 0}, call.out.from(k)});
  }
  return true;
}

bool short_exact_tile(const kernel_call& call) {
  return call.type == element::float32 ? sum_exactly<float>(call) : sum_exactly<double, V>(call);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(short_exact_tile);

bool short_exact_kernel(const kernel_call& call) {
  return HWY_DYNAMIC_DISPATCH(short_exact_tile)(call);
}

}  // namespace lanefold::detail::on_cpu
#endif
