// Operators made from functions and from other operators.
#pragma once

#include <lanefold/core/operator.hpp>

namespace lanefold {
namespace detail {

struct no_identity {};

template <class T, class F, class Identity>
struct fold_leaf {
  using value = T;
  using state = T;
  static constexpr unsigned properties = same<Identity, no_identity> ? 0 : has_identity;

  F function;
  Identity start;

  LF_INLINE T lift(const T& x, int64_t /*index*/) const { return x; }
  LF_INLINE T combine(const T& a, const T& b) const {
    return detail::convert<T>(detail::call(function, a, b));
  }
  LF_INLINE T finish(const T& s) const { return s; }
  LF_INLINE T identity() const { return detail::convert<T>(start); }
  template <class Init>
  LF_INLINE T lift_init(const Init& init) const {
    return detail::convert<T>(init);
  }
};

template <class F, class Identity>
struct fold_op : operator_base<fold_op<F, Identity>> {
  F _function;
  Identity _identity;

  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    return detail::bind<T, Context>(fold_leaf<unmasked_t<T>, F, Identity>{_function, _identity});
  }
};

template <class F, class Op>
struct map_op : operator_base<map_op<F, Op>> {
  F _function;
  Op _op;

  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    using input = conditional_t<sees_mask<F>, T, unmasked_t<T>>;
    using image = decltype(detail::call(_function, declared<input>()));
    using next = conditional_t<same<input, T>, image, masked<unmasked_t<image>>>;
    const auto inner = detail::bind<next, Context>(_op);
    return mapped<T, F, plain_t<decltype(inner)>>{_function, inner};
  }
};

template <class Op, class F, class Init>
struct then_op : operator_base<then_op<Op, F, Init>> {
  Op _op;
  F _function;

  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    const auto inner = detail::bind<T, Context>(_op);
    return finished<plain_t<decltype(inner)>, F, Init>{inner, _function};
  }
};

template <class... Ops>
struct fuse_op : operator_base<fuse_op<Ops...>> {
  tuple<Ops...> _ops;

  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    return _bind_parts<T, Context>(indices_below<sizeof...(Ops)>{});
  }
  template <class T, unsigned Context, int... I>
  LF_INLINE auto _bind_parts(indices<I...> /*parts*/) const {
    return fused<T, decltype(detail::bind<T, Context>(declared<Ops>()))...>{
        {detail::bind<T, Context>(get<I>(_ops))...}};
  }
};

/// `Op`, with more bits in its context.
template <class Op, unsigned More>
struct context_op : operator_base<context_op<Op, More>> {
  Op _op;

  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    return detail::bind<T, (Context | More)>(_op);
  }
};

struct mask_nan {
  static constexpr bool _total = true;
  template <class T>
  LF_INLINE auto operator()(const T& x) const {
    if constexpr (integer_or_bool<T>) {
      return x;
    } else {
      return masked<T>{x, !_holds_nan(x)};
    }
  }
  template <class T>
  LF_INLINE static bool _holds_nan(const T& x) {
    static_assert(number<native_t<T>>, "lanefold: skip_nan needs numbers, or pairs of them");
    return is_nan(detail::convert<native_t<T>>(x));
  }
  template <class A, class B>
  LF_INLINE static bool _holds_nan(const pair<A, B>& x) {
    return _holds_nan(x.first) || _holds_nan(x.second);
  }
};

struct unchanged {
  template <class T>
  LF_INLINE T operator()(const T& x) const {
    return x;
  }
};

/// `then`, for a built-in that takes no init.
template <class Op, class F = unchanged>
LF_INLINE constexpr then_op<Op, F, refuses_init> conclude(Op op, F function = {}) {
  return {{}, op, function};
}

/// `op` over values `From`, converted to `To` if they are not that already.
template <class To, class From, class Op>
LF_INLINE auto converting(Op op) {
  if constexpr (same<To, From>) {
    return op;
  } else {
    return map_op<convert_to<To>, Op>{{}, {}, op};
  }
}

}  // namespace detail

/// The operator of an associative binary function. Values and the result have the input's type.
template <class F>
LF_INLINE constexpr detail::fold_op<F, detail::no_identity> fold(F function) {
  return {{}, function, {}};
}
/// The same, with `identity` as the result of nothing.
template <class F, class Identity>
LF_INLINE constexpr detail::fold_op<F, Identity> fold(F function, Identity identity) {
  return {{}, function, identity};
}

/// Reduces `function(value)` with `op`. The function never sees a masked-out value.
template <class F, class Op>
LF_INLINE constexpr detail::map_op<F, Op> map(F function, Op op) {
  return {{}, function, op};
}

/// Gives `function(result)`. An init goes to `op`.
template <class Op, class F>
LF_INLINE constexpr detail::then_op<Op, F, detail::passes_init> then(Op op, F function) {
  return {{}, op, function};
}

/// Runs up to eight operators in one pass, and gives an `lf::tuple` of their results.
template <class... Ops>
LF_INLINE constexpr auto fuse(Ops... ops) {
  static_assert(sizeof...(Ops) >= 1 && sizeof...(Ops) <= detail::max_parts,
                "lanefold: fuse takes one to eight operators; nest it for more");
  return detail::fuse_op<Ops...>{{}, {ops...}};
}

/// Masks NaNs out. With nothing left, min and max give NaN.
template <class Op>
LF_INLINE constexpr auto skip_nan(Op op) {
  return lanefold::map(detail::mask_nan{}, detail::context_op<Op, detail::skipping_nan>{{}, op});
}

/// Lets a commutative operator take the fastest order, and gives up the promise of the same bits.
template <class Op>
LF_INLINE constexpr detail::context_op<Op, detail::in_any_order> any_order(Op op) {
  return {{}, op};
}

}  // namespace lanefold
