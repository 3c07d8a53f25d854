// Constants that tie separately built programs to the same bits, whatever their compiler, flags and
// processor. They are the reference's results. A change to any of them breaks users' results too.
#include "support/calls.hpp"
#include "support/data.hpp"
#include "support/model.hpp"

namespace test {
namespace {

template <class T, class Op>
void check_known(flavour kind, const Op& op, const decltype(expected(op, sequence<T>{}))& known) {
  constexpr int size = 100'003;
  random source(2024);
  std::vector<T> values(size);
  for (T& x : values) x = flavoured_value<T>(source, kind, size);
  on_each_executor([&](const auto& on) {
    EXPECT_BITS(expected(op, sequence<T>{values.data(), size}), known);
    EXPECT_BITS(reduced<T>(on, values, operator_of(op)), known);
  });
}

// Each of these multiplies and then adds, which a compiler would fuse if it could.
const fusing moments(lf::sum, lf::mean, lf::sum_squares, lf::variance(1), lf::norm2);

TEST(KnownBits, Floats) {
  check_known<float>(
      flavour::ordinary, moments,
      {0x1.121fd6p+10F, 0x1.674a1cp-7F, 0x1.2f279p+21F, 0x1.8d574p+4F, 0x1.89f938p+10F});
}
TEST(KnownBits, Doubles) {
  check_known<double>(flavour::ordinary, moments,
                      {0x1.121fd278d5824p+10, 0x1.674a182254c7ep-7, 0x1.2f278f5e4cc4cp+21,
                       0x1.8d574116995cep+4, 0x1.89f93768cc6f4p+10});
}
TEST(KnownBits, ComplexFloats) {
  check_known<lf::complex<float>>(flavour::near_one, fusing(lf::prod, lf::stddev),
                                  {{0x1.94ba24p+33F, 0x1.3edcecp+34F}, 0x1.00111cp+0F});
}

}  // namespace
}  // namespace test
