// Exact sums, by error-free extraction in doubles.
//
// A block's largest and least exponents bound its bits. A running sum that starts at 1.5 x 2^k
// stays in one binade, so `t = s + x; x -= t - s; s = t` moves the bits of x from 2^(k - 52) up
// into it and leaves the rest in x, with no rounding lost. Each such level takes over 40 bits, and
// its sum goes into the fixed-point state as an integer. Ordinary doubles need two levels. Floats
// need one, which is their plain sum in doubles, so that is made while their exponents are scanned.
#include "cpu/highway.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/exact.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {
namespace {

using V = vector<double>;

constexpr int block = 2048;
/// Past this many, adding each value to the state is faster.
constexpr int most_levels = 14;
/// The running sums of a level, for the adder's latency.
constexpr int chains = 4;
/// The levels of so many values' blocks need no carry between them.
constexpr int carry_period = 8 * block;

/// Every value is below 2^top in magnitude, and a multiple of 2^bottom.
struct bit_range {
  int top;
  int bottom;
};

template <class T>
constexpr int exponent_bias = format<T>::special_exponent / 2;
/// Of the least subnormal.
template <class T>
constexpr int least_exponent = 1 - exponent_bias<T> - format<T>::fraction_bits;

template <class T>
HWY_INLINE void scan(const T* from, vector<uint32_t>& most, vector<uint32_t>& least) {
  using bits = bits_t<T>;
  const auto doubled = hn::Add(load<bits>(from), load<bits>(from));
  most = hn::Max(most, hn::BitCast(tag<uint32_t>(), doubled));
  // Zeros wrap round to the top. A power of two drops a binade, which is only cautious.
  least = hn::Min(least, hn::BitCast(tag<uint32_t>(), hn::Sub(doubled, splat<bits>(1))));
}

/// a + b and a - b, on the multipliers where they can: the adders have other work.
HWY_INLINE V plus(V a, V b) {
  return HWY_NATIVE_FMA ? hn::MulAdd(splat(1.0), b, a) : hn::Add(a, b);
}
HWY_INLINE V minus(V a, V b) {
  return HWY_NATIVE_FMA ? hn::NegMulAdd(splat(1.0), b, a) : hn::Sub(a, b);
}

template <class T>
constexpr bool sums_in_scan = same<T, float> && HWY_TARGET != HWY_SCALAR;

/// If `sums_in_scan`, it adds the values to the chains.
template <class T>
HWY_INLINE bit_range range_of(const T* from, int count, lookahead& shared, V& a, V& b, V& c, V& d) {
  using bits = bits_t<T>;
  bits most = 0, least = ~bits{0};
  if constexpr (HWY_TARGET == HWY_SCALAR) {
    for (int i = 0; i < count; ++i) {
      const bits doubled = bit_cast<bits>(from[i]) << 1;
      most = greater(most, doubled), least = lesser<bits>(least, doubled - 1);
    }
  } else {
    // Only the upper word of a double matters, and 32-bit lanes compare faster.
    auto mosts = splat<uint32_t>(0), leasts = splat(~uint32_t{0});
    lookahead ahead = shared;
    for (int i = 0; i < count; i += chains * lanes<double>()) {
      advance<double, T, chains>(ahead);
      scan(from + i, mosts, leasts);
      scan(from + i + lanes<T>(), mosts, leasts);
      if constexpr (sums_in_scan<T>) {
        a = plus(a, load<double>(from + i));
        b = plus(b, load<double>(from + i + lanes<double>()));
        c = plus(c, load<double>(from + i + 2 * lanes<double>()));
        d = plus(d, load<double>(from + i + 3 * lanes<double>()));
      } else {
        scan(from + i + 2 * lanes<T>(), mosts, leasts);
        scan(from + i + 3 * lanes<T>(), mosts, leasts);
      }
    }
    shared = ahead;
    most = join_lanes<end_of<bits, true>, bits>(hn::BitCast(tag<bits>(), mosts));
    least = join_lanes<end_of<bits, false>, bits>(hn::BitCast(tag<bits>(), leasts));
  }
  const auto exponent = [](bits doubled) {
    return greater(static_cast<int>(doubled >> (format<T>::fraction_bits + 1)), 1);
  };
  return {exponent(most) - exponent_bias<T> + 1, exponent(least) - 1 + least_exponent<T>};
}

HWY_INLINE V start_of(int unit) {
  return splat(bit_cast<double>(static_cast<uint64_t>(unit + 52 + 1023) << 52 | uint64_t{1} << 51));
}

/// `Levels` extractions from one vector. `Last`: the last of them leaves nothing.
template <int Levels, bool Last, class From>
HWY_INLINE void extract(const From* from, double* rest, V& high, V& low) {
  V x = load<double>(from);
  const V sum = hn::Add(high, x);
  if constexpr (Levels == 2) {
    x = minus(x, minus(sum, high));
    const V low_sum = hn::Add(low, x);
    if constexpr (!Last) store<double>(hn::Sub(x, hn::Sub(low_sum, low)), rest);
    low = low_sum;
  }
  high = sum;
}

struct integer_total {
  static HWY_INLINE auto combine(vector<int64_t> a, vector<int64_t> b) { return hn::Add(a, b); }
};

/// Inside a binade, the bits of a double count its units.
template <class T>
HWY_INLINE void deposit(fixed_point<T>& total, int unit, V a, V b, V c, V d) {
  const tag<uint64_t> units;
  const auto all = hn::Add(hn::Add(hn::BitCast(units, a), hn::BitCast(units, b)),
                           hn::Add(hn::BitCast(units, c), hn::BitCast(units, d)));
  const auto starts = hn::ShiftLeft<2>(hn::BitCast(units, start_of(unit)));
  const auto gained = hn::BitCast(tag<int64_t>(), hn::Sub(all, starts));
  total.add(total.split(join_lanes<integer_total, int64_t>(gained), unit - least_exponent<T>));
}

/// Takes the bits from 2^high_unit up, and with two levels those from 2^low_unit up.
template <int Levels, bool Last, class From, class T>
HWY_NOINLINE void pass(const From* from, double* rest, int count, int high_unit, int low_unit,
                       fixed_point<T>& total, lookahead& shared) {
  const int64_t width = lanes<double>();
  V a = start_of(high_unit), b = a, c = a, d = a;
  V e = start_of(low_unit), f = e, g = e, h = e;
  lookahead ahead = shared;
  for (int64_t i = 0; i < count; i += chains * width) {
    advance<double, From, chains>(ahead);
    extract<Levels, Last>(from + i, rest + i, a, e);
    extract<Levels, Last>(from + i + width, rest + i + width, b, f);
    extract<Levels, Last>(from + i + 2 * width, rest + i + 2 * width, c, g);
    extract<Levels, Last>(from + i + 3 * width, rest + i + 3 * width, d, h);
  }
  shared = ahead;
  deposit(total, high_unit, a, b, c, d);
  if constexpr (Levels == 2) deposit(total, low_unit, e, f, g, h);
}

/// Takes up to two levels off `range`, and says whether anything is left in `rest`.
template <class From, class T>
HWY_INLINE bool descend(const From* from, double* rest, int count, int level_bits, bit_range& range,
                        fixed_point<T>& total, lookahead& ahead) {
  const int high = greater(range.top - level_bits, range.bottom);
  const int low = greater(high - level_bits, range.bottom);
  range.top = low;
  if (high == range.bottom) {
    pass<1, true>(from, rest, count, high, low, total, ahead);
  } else if (low == range.bottom) {
    pass<2, true>(from, rest, count, high, low, total, ahead);
  } else {
    pass<2, false>(from, rest, count, high, low, total, ahead);
  }
  return low != range.bottom;
}

template <class T>
void add_each(const T* from, int count, fixed_point<T>& total) {
  for (int i = 0; i < count; ++i) {
    total.add(from[i]);
    if (i % 512 == 511) total.carry();
  }
}

/// `count` is at most `block`, and fills every chain equally.
template <class T>
HWY_INLINE void add_block(const T* from, int count, fixed_point<T>& total, lookahead& ahead) {
  V a = hn::Zero(tag<double>()), b = a, c = a, d = a;
  bit_range range = range_of(from, count, ahead, a, b, c, d);
  if (range.bottom >= range.top) return;  // Zeros only.
  // A chain gains at most 2^50 units, so it stays in its binade.
  const int level_bits = 50 - ceil_log2(count / (chains * lanes<double>()));
  const bool special = range.top > exponent_bias<T> + 1;
  if (special || range.top - level_bits + 52 > 1023 ||
      range.top - range.bottom > most_levels * level_bits) {
    return add_each(from, count, total);
  }
  if (sums_in_scan<T> && range.top - range.bottom <= level_bits) {
    const V start = start_of(range.bottom);
    return deposit(total, range.bottom, hn::Add(start, a), hn::Add(start, b), hn::Add(start, c),
                   hn::Add(start, d));
  }
  alignas(cache_line_bytes) double rest[block];
  lookahead idle;
  bool more =
      descend(from, rest, count, level_bits, range, total, exact_passes<T> == 1 ? idle : ahead);
  while (more) more = descend(rest, rest, count, level_bits, range, total, idle);
}

template <class T>
void exact(const kernel_call& call) {
  const int step = chains * lanes<double>();
  const int length = call.shape.length;
  lookahead ahead = call.shape.ahead;
  // A long line comes with no lookahead, but its blocks are read one at a time.
  constexpr int fetched_values = split_bytes / sizeof(T);
  const bool unfetched = ahead.step == 0 && length >= fetched_values;
  for (int l = 0; l < call.shape.lines; ++l) {
    const T* const from = line_of<T>(call, l);
    fixed_point<T> total{};
    const int whole = length - length % step;
    add_each(from + whole, length - whole, total);
    for (int i = 0; i < whole; i += block) {
      if (unfetched && i % fetched_values == 0) {
        const auto next = reinterpret_cast<std::uintptr_t>(from + i) + split_bytes;
        ahead = {next, next + split_bytes / 2, cache_line_bytes / exact_passes<T>};
      }
      if (i % carry_period == carry_period - block) total.carry();
      add_block(from + i, lesser(block, whole - i), total, ahead);
    }
    total.carry();
    call.out.as<fixed_point<T>>()[l] = total;
  }
  if (!unfetched) call.shape.ahead = ahead;
}

void exact_tile(const kernel_call& call) {
  call.type == element::float32 ? exact<float>(call) : exact<double>(call);
}

}  // namespace
}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::detail::on_cpu {

HWY_EXPORT(exact_tile);

void exact_kernel(const kernel_call& call) {
  // Longer rows are faster in blocks.
  constexpr int most_row_values = 200;
  const bool are_short = call.shape.cuts != nullptr || call.shape.length <= most_row_values;
  if (!are_short || !short_exact_kernel(call)) HWY_DYNAMIC_DISPATCH(exact_tile)(call);
}

}  // namespace lanefold::detail::on_cpu
#endif
