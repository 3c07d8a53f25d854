// The leaves of a reducer that are not one operator's own: users' operators, and the adaptors for
// masks and for `any_order`.
#pragma once

#include <lanefold/core/reducer.hpp>

namespace lanefold::detail {

/// A user's operator over `T`. Its identity gives the result of nothing but never pads, unless the
/// operator is order-free: combining with it could change bits, as 0 + -0 does.
template <class T, class Op>
struct user_leaf {
  using value = T;
  using state = decltype(declared<Op>().lift(declared<T>(), int64_t{}));
  using result = plain_t<decltype(declared<Op>().finish(declared<state>()))>;
  static constexpr bool with_identity = requires(const Op& op) { op.identity(); };
  static constexpr bool in_no_order = requires { requires Op::order_free; };
  static constexpr unsigned properties =
      (with_identity ? has_identity : 0) |
      (in_no_order ? order_free | commutative | (with_identity ? pads : 0) : 0);

  Op op;
  /// The index of value 0, where the input is part of a longer sequence.
  int64_t origin = 0;

  LF_DETAIL_CALLS_USER_CODE
  LF_INLINE state lift(const T& x, int64_t index) const { return op.lift(x, origin + index); }
  LF_DETAIL_CALLS_USER_CODE
  LF_INLINE state combine(const state& a, const state& b) const { return op.combine(a, b); }
  LF_DETAIL_CALLS_USER_CODE
  LF_INLINE result finish(const state& s) const { return op.finish(s); }
  LF_DETAIL_CALLS_USER_CODE
  LF_INLINE state identity() const { return op.identity(); }
  LF_DETAIL_CALLS_USER_CODE
  template <class Init, class Self = Op>
    requires requires { declared<Self>().lift_init(declared<result>()); }
  LF_INLINE state lift_init(const Init& init) const {
    return op.lift_init(detail::convert<result>(init));
  }
  LF_DETAIL_CALLS_USER_CODE
  template <int N>
    requires requires(const array<T, N>& values) { declared<Op>().tile(values, int64_t{}); }
  LF_INLINE state tile(const array<T, N>& values, int64_t first) const {
    return op.tile(values, origin + first);
  }
};

/// Stands in for an operator that a `static_assert` has refused, so that no other error follows.
template <class T>
struct refused_leaf {
  using value = T;
  using state = int;
  static constexpr unsigned properties = exact_arithmetic;

  LF_INLINE int lift(const T& /*x*/, int64_t /*index*/) const { return 0; }
  LF_INLINE int combine(int a, int /*b*/) const { return a; }
  LF_INLINE int finish(int s) const { return s; }
  LF_INLINE int identity() const { return 0; }
  template <class Init>
  LF_INLINE int lift_init(const Init& /*init*/) const {
    return 0;
  }
};

/// `op` if it is `Valid` over values `T`. If not, the caller has a `static_assert` that says why.
template <bool Valid, class T, class Op>
LF_INLINE auto if_valid([[maybe_unused]] const Op& op) {
  if constexpr (Valid) {
    return op;
  } else {
    return refused_leaf<T>{};
  }
}

/// `Leaf`, with leave to take any order.
template <class Leaf>
struct unordered : Leaf {
  static constexpr unsigned properties =
      Leaf::properties | order_free | commutative | (has<Leaf, has_identity> ? pads : 0);
};

/// Replaces a masked-out value with the leaf's neutral one.
template <class Leaf>
struct or_neutral {
  static constexpr bool _total = true;
  static constexpr bool _sees_mask = true;

  Leaf leaf;

  LF_INLINE typename Leaf::value operator()(const masked<typename Leaf::value>& x) const {
    return x.keep ? x.value : leaf.neutral();
  }
};

/// `Leaf` over masked values, for a leaf with no neutral value. If its identity does not pad
/// either, the state is masked too.
template <class Leaf>
struct sparse {
  static constexpr bool flagged = !has<Leaf, pads>;
  using value = masked<typename Leaf::value>;
  using state = conditional_t<flagged, masked<typename Leaf::state>, typename Leaf::state>;
  static constexpr unsigned properties = Leaf::properties | pads;

  Leaf leaf;

  LF_INLINE state lift(const value& x, int64_t index) const {
    return x.keep ? present(leaf.lift(x.value, index)) : identity();
  }
  LF_INLINE state combine(const state& a, const state& b) const {
    if constexpr (flagged) {
      if (a.keep && b.keep) return present(leaf.combine(a.value, b.value));
      return a.keep ? a : b;
    } else {
      return leaf.combine(a, b);
    }
  }
  LF_INLINE auto finish(const state& s) const {
    if constexpr (!flagged) {
      return leaf.finish(s);
    } else if constexpr (has<Leaf, has_identity>) {
      return leaf.finish(s.keep ? s.value : leaf.identity());
    } else {
      return leaf.finish(s.value);  // The init is in it.
    }
  }
  LF_INLINE state identity() const {
    if constexpr (flagged) {
      return blank<state>();
    } else {
      return leaf.identity();
    }
  }
  template <class Init>
    requires requires(const Init& init) { declared<Leaf>().lift_init(init); }
  LF_INLINE state lift_init(const Init& init) const {
    return present(leaf.lift_init(init));
  }

  template <int N>
    requires requires(const array<value, N>& values) { declared<Leaf>().masked_tile(values); }
  LF_INLINE state tile(const array<value, N>& values, int64_t /*first*/) const {
    return leaf.masked_tile(values);
  }
  template <int N>
  LF_INLINE state partial_tile(const array<value, N>& values, int64_t first, int count) const {
    const auto kept = make_array<N>([&](int i) { return with_mask(i < count, values[i]); });
    return reduce_tile(*this, kept, first);
  }

  LF_INLINE static state present(const typename Leaf::state& s) {
    if constexpr (flagged) {
      return {s, true};
    } else {
      return s;
    }
  }
};

}  // namespace lanefold::detail
