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

TEST(KnownBits, Floats) { check_known<float>(flavour::ordinary, moments, {/*F*/}); }
TEST(KnownBits, Doubles) { check_known<double>(flavour::ordinary, moments, {/*D*/}); }
TEST(KnownBits, ComplexFloats) {
  check_known<lf::complex<float>>(flavour::near_one, fusing(lf::prod, lf::stddev), {/*C*/});
}

}  // namespace
}  // namespace test
