// Running a real operator over both components of complex values.
#pragma once

#include <lanefold/ops/combinators.hpp>

namespace lanefold::detail {

template <bool Imaginary>
struct component_of {
  static constexpr bool _total = true;
  template <class T>
  LF_INLINE T operator()(const complex<T>& z) const {
    return Imaginary ? z.im : z.re;
  }
};

/// Gives the tuple of `op` over the real components and `op` over the imaginary components.
template <class Op>
LF_INLINE auto on_both_components(Op op) {
  return lanefold::fuse(lanefold::map(component_of<false>{}, op),
                        lanefold::map(component_of<true>{}, op));
}

}  // namespace lanefold::detail
