// Lanes that must not compile.
#include <lanefold/kernel.hpp>

namespace lf = lanefold;

int run(lf::simd<int, 64> v) {
#ifdef NO_LANES  // error: 1 to 64 lanes
  lf::simd<float, 0> none;
#endif
#ifdef TOO_MANY_LANES  // error: 1 to 64 lanes
  lf::mask<65> many;
#endif
#ifdef LANES_OF_BOOL  // error: a lane is an integer, a float or a double
  lf::simd<bool, 16> truths;
#endif
#ifdef BITS_OF_FLOATS  // error: bit operations need integer lanes
  lf::simd<float, 4>() & lf::simd<float, 4>();
#endif
#ifdef MASK_WITH_NO_IDENTITY  // error: the operator needs an identity or an init
  lf::reduce(lf::where(v > 0, v), lf::fold([](int a, int b) { return a + b; }));
#endif
  return lf::reduce(lf::where(v > 0, v), lf::max);
}
