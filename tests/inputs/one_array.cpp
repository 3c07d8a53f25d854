// The ends and the count of a sequence, its other norms, and row-major order on request.
#include "support/calls.hpp"
#include "support/shapes.hpp"

namespace test {
namespace {

TEST(Ends, SeeOnlyValuesThatAreKept) {
  check_everywhere<call::whole, float, input::masked>(fusing(lf::first, lf::last, lf::count));
#if !defined(LF_HAS_GPU)  // There the arrays are in the GPU's memory.
  check<call::axes, std::int16_t, input::masked>(lf::cpu{}, fusing(lf::first, lf::last, lf::count));
  check<call::segments, float>(lf::cpu{}, skipping(lf::last));
#endif
}

TEST(Norms, OfOneAndOfInfinity) {
  const auto both = lf::fuse(lf::norm1, lf::norm_inf);
  check_everywhere<call::whole, lf::complex<float>>(fusing(lf::norm1, lf::norm_inf));
  using results = lf::tuple<double, double>;
  EXPECT_BITS(lf::reduce(lf::cpu{}, std::vector<std::int8_t>{-128, 2}, both), results{130, 128});
  for (const double scale : {0x1p-1070, 1.0, 0x1p1020}) {
    const std::vector<lf::complex<double>> z{{3 * scale, -4 * scale}, {0, scale}};
    EXPECT_BITS(lf::reduce(lf::cpu{}, z, both), results{6 * scale, 5 * scale});
  }
}

TEST(RowMajor, GivesATransposeTheBitsOfItsCopy) {
  constexpr int rows = 301, columns = 77;
  const auto values = random_values<float>(std::int64_t{rows} * columns);
  const float of_copy = reference(lf::sum, std::ssize(values), [&](std::int64_t i) {
    return values[i % columns * rows + i / columns];
  });
  ASSERT_NE(of_copy, reference(lf::sum, values));
  on_each_executor([&](const auto& on) {
    const buffer x(values);
    const lf::view transpose(x.data(), {rows, columns}, {1, rows});
    EXPECT_BITS(lf::reduce(on, lf::row_major(transpose), lf::sum), of_copy);
  });
}

}  // namespace
}  // namespace test
