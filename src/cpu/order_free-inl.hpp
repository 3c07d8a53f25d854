// A tile in the fastest order, for a leaf that allows any.
//
// `Op` has `value`, `lane`, `state`, and
//
//   lift(values)        a vector of them
//   combine(a, b)       of vectors
//   identity            a lane
//   finish(lane), store(vector, states)
#if defined(LF_DETAIL_ORDER_FREE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_ORDER_FREE_INL
#undef LF_DETAIL_ORDER_FREE_INL
#else
#define LF_DETAIL_ORDER_FREE_INL
#endif

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

template <class Op>
HWY_INLINE auto order_free_pair(const Op& op, const typename Op::value* from, int64_t stride) {
  return Op::combine(op.lift(from), op.lift(from + stride));
}

template <class Op>
struct order_free_pass {
  const Op& op;

  template <class... V>
  HWY_INLINE void operator()(const typename Op::value* from, int64_t apart, V&... ways) const {
    const int64_t width = lanes<typename Op::lane>();
    int way = 0;
    ((ways = Op::combine(ways, order_free_pair(op, from + way++ * apart, width))), ...);
  }
};

/// The lane of `count` values, which lie as `share_out` says.
template <class Op>
HWY_INLINE typename Op::lane order_free_line(const Op& op, const typename Op::value* from,
                                             int count, lookahead& ahead, int64_t apart = 0) {
  using lane = typename Op::lane;
  const int64_t width = lanes<lane>();
  const auto nothing = splat<lane>(Op::identity);
  auto a = nothing;
  if (count < width) {
    alignas(cache_line_bytes) typename Op::value padded[most_lanes<lane>] = {};
    for (int i = 0; i < count; ++i) __builtin_memcpy(padded + i, from + i, sizeof(*from));
    return join_lanes<Op, lane>(
        hn::IfThenElse(hn::FirstN(tag<lane>(), static_cast<size_t>(count)), op.lift(padded), a));
  }
  int64_t i = 0;
  if (count >= 8 * width) {
    auto b = a, c = a, d = a;
    const four_ways ways = share_out<typename Op::value>(count, 2 * width, apart);
    ways.execute<2 * most_lanes<lane>>(from, ahead, order_free_pass<Op>{op}, a, b, c, d);
    i = ways.covered(2 * width);
    a = Op::combine(Op::combine(a, b), Op::combine(c, d));
  }
  for (; i + width <= count; i += width) {
    advance<lane, typename Op::value>(ahead);
    a = Op::combine(a, op.lift(from + i));
  }
  if (i != count) {
    const auto seen = hn::FirstN(tag<lane>(), static_cast<size_t>(width - (count - i)));
    a = Op::combine(a, hn::IfThenElse(seen, nothing, op.lift(from + count - width)));
  }
  return join_lanes<Op, lane>(a);
}

template <class Op>
HWY_NOINLINE void order_free_along(const Op op, const kernel_call& call) {
  lookahead ahead = call.shape.ahead;
  for (int l = 0; l < call.shape.lines; ++l) {
    call.out.as<typename Op::state>()[l] = op.finish(
        order_free_line(op, line_of<typename Op::value>(call, l), call.shape.length, ahead));
  }
  call.shape.ahead = ahead;
}

template <class Op>
HWY_NOINLINE void order_free_across(const Op op, const kernel_call& call) {
  using value = typename Op::value;
  const int width = lanes<typename Op::lane>();
  const int lines = call.shape.lines;
  const int length = call.shape.length;
  const int64_t pitch = call.values.pitch;
  const value* const data = line_of<value>(call, 0);
  auto* const out = call.out.as<typename Op::state>();
  lookahead ahead = call.shape.ahead;
  for (int next = 0; next < length; next += width) {
    const int k = vector_start<typename Op::lane>(next, length);
    auto all = lines % 2 != 0 ? op.lift(data + k) : splat<typename Op::lane>(Op::identity);
    for (int l = lines % 2; l < lines; l += 2) {
      advance<typename Op::lane, value, 2>(ahead);
      all = Op::combine(all, order_free_pair(op, data + l * pitch + k, pitch));
    }
    op.store(all, out + k);
  }
  call.shape.ahead = ahead;
}

template <class Op>
HWY_INLINE void order_free_tile(const Op& op, const kernel_call& call) {
  call.shape.across ? order_free_across(op, call) : order_free_along(op, call);
}

/// For an `Op` whose lanes are the values, and whose state is a lane, widened at most.
template <class T, class Lane, class State>
struct plain_lanes {
  using value = T;
  using lane = Lane;
  using state = State;

  static HWY_INLINE vector<Lane> lift(const T* from) { return load<Lane>(from); }
  static HWY_INLINE State finish(Lane all) { return all; }
  static HWY_INLINE void store(vector<Lane> all, State* to) { HWY_NAMESPACE::store<Lane>(all, to); }
};

template <class T, class Lane, class State>
struct sum_lanes : plain_lanes<T, Lane, State> {
  static constexpr Lane identity = 0;
  static HWY_INLINE vector<Lane> combine(vector<Lane> a, vector<Lane> b) { return hn::Add(a, b); }
};

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
