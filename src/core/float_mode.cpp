#include <lanefold/core/float_mode.hpp>

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#include <cfenv>
#endif

namespace lanefold::detail {
namespace {

#if defined(__x86_64__)
// MXCSR without its six sticky flags: nearest, no flushing, every exception masked.
constexpr std::uint64_t sticky_flags = 0x3f;
constexpr std::uint64_t standard_mode = 0x1f80;
std::uint64_t read_mode() { return _mm_getcsr() & ~sticky_flags; }
void write_mode(std::uint64_t mode) {
  _mm_setcsr(static_cast<unsigned>(mode | (_mm_getcsr() & sticky_flags)));
}
#elif defined(__aarch64__)
constexpr std::uint64_t standard_mode = 0;
std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t standard_mode = FE_TONEAREST;
std::uint64_t read_mode() { return static_cast<std::uint64_t>(std::fegetround()); }
void write_mode(std::uint64_t mode) { std::fesetround(static_cast<int>(mode)); }
#endif

}  // namespace

// Writing the mode stalls the pipeline, and nearly every thread is in the standard one already.
standard_float_mode::standard_float_mode() noexcept : _saved(read_mode()) {
  if (_saved != standard_mode) write_mode(standard_mode);
}

standard_float_mode::~standard_float_mode() {
  if (_saved != standard_mode) write_mode(_saved);
}

}  // namespace lanefold::detail
