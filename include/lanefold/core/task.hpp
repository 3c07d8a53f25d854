// What one call asks for: an operator bound to the input's type, and the caller's init.
#pragma once

#include <lanefold/core/operator.hpp>

namespace lanefold::detail {

/// Stands for the init of a call that gives none.
struct no_init {};

/// Back ends build the tree with `reducer`, and turn its root into the result with `finish`.
template <class R, bool HasInit>
struct task {
  using reducer_type = R;
  using state = typename R::state;
  using result = result_of<R>;
  /// Whether an empty input has a result.
  static constexpr bool has_nothing = HasInit || has<R, has_identity>;

  R reducer;
  conditional_t<HasInit, state, no_init> init;

  LF_INLINE result finish(const state& root) const {
    if constexpr (HasInit) {
      return reducer.finish(reducer.combine(init, root));
    } else {
      return reducer.finish(root);
    }
  }
  /// Whether `finish` is no more than the reducer's own.
  LF_INLINE bool finishes_as_reducer() const { return !HasInit; }
  /// The result of an empty input. Callers have refused that input if there is none.
  LF_INLINE result nothing() const {
    if constexpr (HasInit) {
      return reducer.finish(init);
    } else if constexpr (has_nothing) {
      return reducer.finish(reducer.identity());
    } else {
      return blank<result>();
    }
  }
};

/// Whether a mask reaches a leaf that then has no result if every value drops out.
template <class R>
inline constexpr bool may_lack_result = false;
template <class Leaf>
inline constexpr bool may_lack_result<sparse<Leaf>> = !has<Leaf, has_identity>;
template <class T, class F, class Inner>
inline constexpr bool may_lack_result<mapped<T, F, Inner>> = may_lack_result<Inner>;
template <class Inner, class F, class Init>
inline constexpr bool may_lack_result<finished<Inner, F, Init>> = may_lack_result<Inner>;
template <class T, class... Parts>
inline constexpr bool may_lack_result<fused<T, Parts...>> = (may_lack_result<Parts> || ...);

template <class R, class Init>
concept takes_init = !same<Init, no_init> &&
                     requires(const R& reducer, const Init& init) { reducer.lift_init(init); };

/// Whether an argument stands where the standard library has its init, and we have the operator.
template <class Op, class Init, class T>
concept init_comes_first = number<native_t<Op>> || (same<Op, unmasked_t<T>> &&
                                                    !same<Init, no_init> && !operator_for<Op, Op>);

template <class T, class Op, class Init>
LF_INLINE auto make_task(const Op& op, const Init& init) {
  if constexpr (init_comes_first<Op, Init, T>) {
    static_assert(!init_comes_first<Op, Init, T>,
                  "lanefold: the operator comes before the init; write, say, lf::reduce(executor, "
                  "values, lf::sum, init)");
    return task<refused_leaf<T>, false>{};
  } else {
    const auto reducer = detail::bind<T>(op);
    using R = plain_t<decltype(reducer)>;
    if constexpr (takes_init<R, Init>) {
      return task<R, true>{reducer, reducer.lift_init(init)};
    } else {
      static_assert(same<Init, no_init>,
                    "lanefold: this operator takes no init; sums, products, min, max, bit "
                    "operations and fold "
                    "do");
      static_assert(
          !may_lack_result<R>,
          "lanefold: a mask may leave nothing, so the operator needs an identity or an init");
      return task<R, false>{reducer, {}};
    }
  }
}

}  // namespace lanefold::detail
