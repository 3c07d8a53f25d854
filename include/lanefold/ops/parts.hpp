// Running a real operator over both parts of complex values.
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

}  // namespace lanefold::detail
