// A value's *place* is its position along the input's axis. The values of a key are not neighbours
// there, so a reducer that looks at indices is given each value together with its place.
#pragma once

#include <lanefold/core/leaves.hpp>

namespace lanefold::detail {

/// Whether a reducer's `lift` may use its index.
template <class R>
inline constexpr bool reads_index =
    requires(const R& leaf, typename R::state& s) { leaf.shift(s, 0); };
template <class T, class Op>
inline constexpr bool reads_index<user_leaf<T, Op>> = true;
template <class Leaf>
inline constexpr bool reads_index<unordered<Leaf>> = reads_index<Leaf>;
template <class Leaf>
inline constexpr bool reads_index<sparse<Leaf>> = reads_index<Leaf>;
template <class T, class F, class Inner>
inline constexpr bool reads_index<mapped<T, F, Inner>> = reads_index<Inner>;
template <class Inner, class F, class Init>
inline constexpr bool reads_index<finished<Inner, F, Init>> = reads_index<Inner>;
template <class T, class... Parts>
inline constexpr bool reads_index<fused<T, Parts...>> = (reads_index<Parts> || ...);

template <class T>
struct placed {
  T value;
  int64_t place;
};

/// The `Join` of a source of places and a source of values.
struct place_values {
  template <class T>
  LF_INLINE placed<T> operator()(int64_t place, const T& value) const {
    return {value, place};
  }
};

/// All of `R` as one leaf, which takes each value's place for its index.
template <class R>
struct placed_leaf {
  using value = placed<typename R::value>;
  using state = typename R::state;
  static constexpr unsigned properties = R::properties;

  R whole;

  LF_INLINE state lift(const value& x, int64_t /*index*/) const {
    return whole.lift(x.value, x.place);
  }
  LF_INLINE state combine(const state& a, const state& b) const { return whole.combine(a, b); }
  LF_INLINE auto finish(const state& s) const { return whole.finish(s); }
  LF_INLINE state identity() const { return whole.identity(); }
};

}  // namespace lanefold::detail
