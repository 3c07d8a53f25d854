// A floating-point mode that no result may depend on.
#pragma once

#include <bit>
#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace test {

/// Rounds upwards and flushes subnormals, as another library might leave a thread.
class odd_float_mode {
 public:
  odd_float_mode() {
    std::fegetenv(&_saved);
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#else
    std::fenv_t flushing;
    std::fegetenv(&flushing);
    flushing.__fpcr |= 1U << 24;
    std::fesetenv(&flushing);
#endif
  }
  ~odd_float_mode() { std::fesetenv(&_saved); }
  odd_float_mode(const odd_float_mode&) = delete;
  odd_float_mode& operator=(const odd_float_mode&) = delete;

  static bool is_on() {
    const volatile float least = 0x1p-149F;
    const volatile float one = 1;
    return std::bit_cast<std::uint32_t>(least + least) == 0 && one + 0x1p-60F > 1;
  }

 private:
  std::fenv_t _saved{};
};

}  // namespace test
