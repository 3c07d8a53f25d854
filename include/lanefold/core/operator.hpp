// The operator concept, and how an operator is bound to an element type to make a reducer.
#pragma once

#include <lanefold/core/leaves.hpp>

namespace lanefold {

/// An operator over values of type `T`. It may also have:
///
///   identity()                       the state of nothing
///   static constexpr bool order_free no order of the values changes the result
///   lift_init(init)                  the state of an init, given as the result's type
///   tile(array<T, N>, first)         the state of N = 2^k neighbours, with the tree's bits
template <class Op, class T>
concept operator_for = requires(const Op& op, const T& value, detail::int64_t index) {
  requires detail::trivially_copyable<decltype(op.lift(value, index))>;
  requires detail::same<decltype(op.lift(value, index)),
                        decltype(op.combine(op.lift(value, index), op.lift(value, index)))>;
  op.finish(op.lift(value, index));
};

/// What `op.lift` gives for a `T`, and what `op.finish` gives for that.
template <class Op, class T>
using state_t = decltype(detail::declared<Op>().lift(detail::declared<T>(), detail::int64_t{}));
template <class Op, class T>
using result_t = decltype(detail::declared<Op>().finish(detail::declared<state_t<Op, T>>()));

namespace detail {

/// What the combinators above an operator ask of it.
inline constexpr unsigned in_any_order = 1;
inline constexpr unsigned skipping_nan = 2;

/// No one of these members would do, since a user's operator may have its name.
template <class Op>
concept is_reducer = requires {
  typename Op::value;
  typename Op::state;
  requires same<decltype(Op::properties), const unsigned>;
};

/// The reducer for `op` over values of type `T`, which may be masked. Masks and `Context` are
/// pushed down to the leaves.
template <class T, unsigned Context = 0, class Op>
LF_INLINE auto bind(const Op& op) {
  using value = unmasked_t<T>;
  if constexpr (requires { Op::_is_operator; }) {
    return op.template _bind<T, Context>();
  } else if constexpr (!is_reducer<Op> && operator_for<Op, value>) {
    return detail::bind<T, Context>(user_leaf<value, Op>{op});
  } else if constexpr (!is_reducer<Op>) {
    static_assert(operator_for<Op, value>,
                  "lanefold: an operator needs const members lift(value, index), combine(state, "
                  "state) and finish(state), with one trivially copyable state type; for a binary "
                  "function, write lf::fold(f)");
    return refused_leaf<T>{};
  } else if constexpr ((Context & in_any_order) != 0 && !has<Op, order_free>) {
    return detail::bind<T, Context>(unordered<Op>{op});
  } else if constexpr (!is_masked<T>) {
    return op;
  } else if constexpr (has_neutral<Op>) {
    return mapped<T, or_neutral<Op>, Op>{{op}, op};
  } else {
    return sparse<Op>{op};
  }
}

/// The state of a built-in operator or a combinator over values of type `T`. Users hold it as
/// `state_t`, and its layout is not theirs to rely on.
template <class T, class Contents>
struct typed_state {
  Contents _contents;
};

/// Gives the library's operators their public members. `Op::_bind<T, Context>()` is the definition.
template <class Op>
struct operator_base {
  static constexpr bool _is_operator = true;

  template <class T>
  LF_INLINE auto lift(const T& value, int64_t index) const {
    return _wrap<T>(_reducer<T>().lift(value, index));
  }
  template <class T, class S>
  LF_INLINE typed_state<T, S> combine(const typed_state<T, S>& left,
                                      const typed_state<T, S>& right) const {
    return {_reducer<T>().combine(left._contents, right._contents)};
  }
  template <class T, class S>
  LF_INLINE auto finish(const typed_state<T, S>& root) const {
    return _reducer<T>().finish(root._contents);
  }
  /// The state of no values of type `T`.
  template <class T>
  LF_INLINE auto identity() const {
    static_assert(has<decltype(_reducer<T>()), has_identity>,
                  "lanefold: this operator has no identity");
    return _wrap<T>(_reducer<T>().identity());
  }

 private:
  template <class T>
  LF_INLINE auto _reducer() const {
    return detail::bind<T>(static_cast<const Op&>(*this));
  }
  template <class T, class S>
  LF_INLINE static typed_state<T, S> _wrap(const S& contents) {
    return {contents};
  }
};

/// A built-in operator. `Op::_over<T>()` gives its leaf for `T`, or its formula in other operators.
/// Vendors' types arrive there as ours.
template <class Op>
struct builtin : operator_base<Op> {
  static constexpr bool _is_builtin = true;

  template <class T, unsigned Context>
  LF_INLINE auto _bind() const {
    using value = unmasked_t<T>;
    using ours = native_t<value>;
    if constexpr (same<value, ours>) {
      return detail::bind<T, Context>(static_cast<const Op&>(*this).template _over<value>());
    } else {
      const auto inner = _bind<conditional_t<is_masked<T>, masked<ours>, ours>, Context>();
      return mapped<T, convert_to<ours>, plain_t<decltype(inner)>>{{}, inner};
    }
  }
};

}  // namespace detail
}  // namespace lanefold
