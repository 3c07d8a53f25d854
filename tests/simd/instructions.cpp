// Compiled to assembly by instructions.cmake. Each function names, after `has:`, x86 vector
// instructions that it must contain.
#include <cstdint>

#include <lanefold/kernel.hpp>

namespace lf = lanefold;
using floats = lf::simd<float, 8>;
using doubles = lf::simd<double, 8>;
using ints = lf::simd<std::int32_t, 8>;
using shorts = lf::simd<std::int16_t, 16>;
using bytes = lf::simd<std::uint8_t, 64>;

extern "C" {

// has: (movups|movdqu) mulps addps
void arithmetic(const float* a, const float* b, float* out) {
  (floats::load(a) * floats::load(b) + 1).store(out);
}
// has: p(add|sub)w pmullw
void integer_arithmetic(const std::int16_t* a, std::int16_t* out) {
  (shorts::load_aligned(a) * shorts::load(out) + 1).store(out);
}
// has: cmp[a-z]*ps movmskps
std::uint64_t compare(const float* a) { return (floats::load(a) > 0).bits(); }
// has: pcmpeqb pmovmskb
std::uint64_t compare_bytes(const std::uint8_t* a) { return (bytes::load(a) == 7).bits(); }

// has: addps
float sum(const float* a) { return lf::reduce(floats::load(a), lf::sum); }
// has: addps
float ragged_sum(const float* a) { return lf::reduce(lf::simd<float, 27>::load(a), lf::sum); }
// has: addpd
double double_sum(const double* a) { return lf::reduce(doubles::load(a), lf::sum); }
// has: paddq
std::int64_t integer_sum(const std::int32_t* a) { return lf::reduce(ints::load(a), lf::sum); }
// has: paddw
std::uint64_t byte_sum(const std::uint8_t* a) { return lf::reduce(bytes::load(a), lf::sum); }
// has: minps
float least(const float* a) { return lf::reduce(floats::load(a), lf::min); }
// has: maxps
float greatest(const float* a) { return lf::reduce(floats::load(a), lf::max); }
// has: pmaxub
std::uint8_t greatest_byte(const std::uint8_t* a) { return lf::reduce(bytes::load(a), lf::max); }

// has: cmp[a-z]*ps addps
float masked_sum(const float* a) {
  const auto v = floats::load(a);
  return lf::reduce(lf::where(v > 0, v), lf::sum);
}
// has: cmp[a-z]*ps minps
float masked_least(const float* a) {
  const auto v = floats::load(a);
  return lf::reduce(lf::where(v > 0, v), lf::min);
}
// has: pcmpeqw pmaxsw
std::int16_t masked_greatest(const std::int16_t* a, std::uint64_t bits) {
  return lf::reduce(lf::where(lf::mask<16>::from_bits(bits), shorts::load(a)), lf::max);
}
}
