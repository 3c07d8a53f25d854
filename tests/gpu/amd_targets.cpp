// What only the code for an AMD GPU shows. amd-checks compiles it.
#include <lanefold/kernel.hpp>

namespace lf = lanefold;

__global__ void root(double* x) {
#if defined(WAVE_SIZE) && defined(__HIP_DEVICE_COMPILE__)
  static_assert(decltype(lf::this_wave())::size() == WAVE_SIZE);
#endif
  *x = lf::norm2.finish(lf::norm2.lift(static_cast<int>(*x), 0));
}
