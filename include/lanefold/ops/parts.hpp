// Running a real operator over both parts of complex values, or over converted ones.
#pragma once

#include <lanefold/ops/combinators.hpp>

namespace lanefold::detail {

template <bool Imaginary>
struct part_of {
  static constexpr bool _total = true;
  template <class T>
  LF_INLINE T operator()(const complex<T>& z) const {
    return Imaginary ? z.im : z.re;
  }
};

/// Gives the tuple of `op` over the real parts and `op` over the imaginary parts.
template <class Op>
LF_INLINE auto on_both_parts(Op op) {
  return lanefold::fuse(lanefold::map(part_of<false>{}, op), lanefold::map(part_of<true>{}, op));
}

/// `op` over values `From`, converted to `To` if they are not that already.
template <class To, class From, class Op>
LF_INLINE auto converting(Op op) {
  if constexpr (same<To, From>) {
    return op;
  } else {
    return lanefold::map(convert_to<To>{}, op);
  }
}

}  // namespace lanefold::detail
