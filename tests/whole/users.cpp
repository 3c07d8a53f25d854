// Users' functions and operators, and the inputs and outputs beside plain arrays.
#include <bit>
#include <cmath>
#include <complex>

#include "support/calls.hpp"

namespace test {
namespace {

/// Gives back a value in [1, limit], and raises a flag on any other.
struct guarded {
  int* flag;
  std::int64_t limit;
  LF_INLINE std::int64_t operator()(std::int64_t x) const {
    if (x < 1 || x > limit) *flag = 1;
    return x;
  }
};
struct guarded_successor {
  guarded guard;
  LF_INLINE std::int64_t operator()(std::int64_t i) const { return guard(i + 1); }
};

constexpr std::int64_t ragged_sizes[] = {0, 1, 3, 31, 33, 255, 1025, 4099, 70'001};

TEST(Users, AMapSeesOnlyValuesThatCount) {
  on_each_executor([](const auto& on) {
    const buffer<int> flag{0};
    const auto op = lf::map(guarded{flag.data(), 1000}, lf::sum);
    random source(1);
    for (const std::int64_t size : ragged_sizes) {
      std::vector<int> values(size + 99, -1);
      std::vector<unsigned char> mask(size + 99, 1);
      std::int64_t total = 0;
      for (std::int64_t i = 1; i <= size; ++i) {
        mask[i] = source.value<bool>();
        if (mask[i] != 0) total += values[i] = static_cast<int>(source.between(1, 1000));
      }
      const buffer<int> some(values);
      const buffer<bool> keep(mask);
      EXPECT_EQ(lf::reduce(on, lf::where(keep.view(1, size), some.view(1, size)), op), total);
      some.write(std::vector(size, 2), 1);
      EXPECT_EQ(lf::reduce(on, some.view(1, size), op), 2 * size);
      ASSERT_EQ(flag.read(0), 0) << size;
    }
  });
}

TEST(Users, AGeneratorSeesOnlyItsIndices) {
  on_each_executor([](const auto& on) {
    const buffer<int> flag{0};
    for (const std::int64_t size : ragged_sizes) {
      const auto values = lf::generate(size, guarded_successor{{flag.data(), size}});
      EXPECT_EQ(lf::reduce(on, values, lf::sum), size * (size + 1) / 2);
      ASSERT_EQ(flag.read(0), 0) << size;
    }
  });
}

/// An order-free sum of value x index with a tile hook, which also counts the values that it took.
struct weighted {
  struct state {
    std::uint64_t total;
    std::uint64_t tiled;
  };
  static constexpr bool order_free = true;

  LF_INLINE state lift(std::uint32_t x, std::int64_t index) const {
    return {x * static_cast<std::uint64_t>(index), 0};
  }
  LF_INLINE state combine(state a, state b) const { return {a.total + b.total, a.tiled + b.tiled}; }
  LF_INLINE state finish(state root) const { return root; }
  LF_INLINE state identity() const { return {0, 0}; }
  template <int N>
  LF_INLINE state tile(const lf::array<std::uint32_t, N>& values, std::int64_t first) const {
    state all{0, N};
    for (int i = 0; i < N; ++i) all.total += lift(values[i], first + i).total;
    return all;
  }
};

TEST(Users, ATileHookTakesTheBulkEvenInAFuse) {
  on_each_executor([](const auto& on) {
    for (const std::int64_t size : ragged_sizes) {
      const auto values = random_values<std::uint32_t>(size);
      const auto [found, print] =
          reduced<std::uint32_t>(on, values, lf::fuse(weighted{}, fingerprint{}));
      const auto alone = reduced<std::uint32_t>(on, values, weighted{});
      EXPECT_EQ(print, reference(fingerprint{}, values));
      for (const weighted::state each : {found, alone}) {
        EXPECT_EQ(each.total, reference(weighted{}, values).total);
        EXPECT_GE(each.tiled + 8192, static_cast<std::uint64_t>(size));
      }
    }
  });
}

TEST(Users, InitStandsOnTheLeft) {
  on_each_executor([](const auto& on) {
    const affine init{3, 5};
    const auto op = lf::fold(compose{});
    EXPECT_BITS(reduced<affine>(on, {}, op, init), init);
    for (const int size : {1, 1000, 300'001}) {
      const auto values = random_values<affine>(size);
      affine serial = init;
      for (const affine& x : values) serial = compose{}(serial, x);
      EXPECT_BITS(reduced<affine>(on, values, op, init), serial);
    }
    // Outside the tree: as its first leaf, it would absorb each half in turn.
    EXPECT_BITS(reduced<float>(on, {1, 1}, lf::sum, 1 << 24), 0x1p24F + 2);
  });
}

struct negate {
  LF_INLINE double operator()(float x) const { return -double{x}; }
};

TEST(Users, ResultsAreTransformedConvertedAndSpread) {
  on_each_executor([](const auto& on) {
    const buffer<float> values{3, 1e10F, -7.5};
    const buffer<double> negated(1);
    const buffer<std::int16_t> saturated(1);
    const buffer<std::uint8_t> index(1);
    const buffer<lf::float16> least(1);
    lf::reduce_into(
        on, values.view(), lf::fuse(lf::then(lf::min, negate{}), lf::sum, lf::argmax, lf::minmax),
        lf::outputs(negated.data(), saturated.view(), lf::outputs(lf::discard, index.data()),
                    lf::outputs(least.data(), lf::discard)));
    EXPECT_EQ(negated.read(0), 7.5);
    EXPECT_EQ(saturated.read(0), 32767);
    EXPECT_EQ(index.read(0), 1);
    EXPECT_EQ(least.read(0).bits, 0xc780);
  });
}

// The real part is a square less a negated square, which LLVM can turn into one fused operation.
TEST(Users, EachProductOfAComplexDotIsRounded) {
  on_each_executor([](const auto& on) {
    using complex = std::complex<double>;
    const double x = 1 + 0x1p-27;  // Its square is 1 + 2^-26 + 2^-54, and rounds down.
    const buffer<complex> a{{1, x}};
    const buffer<complex> b{{-1, x}};
    const buffer<complex> total(1);
    lf::reduce_into(on, lf::zip(a.view(), b.view()), lf::dot, total.data());
    EXPECT_EQ(total.read(0).real(), 0x1p-26);
  });
}

TEST(Users, AConvertedNanIsCanonicalInEveryPart) {
  on_each_executor([](const auto& on) {
    const buffer<float> values{1, -std::nanf("7")};
    const buffer<lf::bounds<double>> ends(1);
    lf::reduce_into(on, values.view(), lf::minmax, ends.data());
    EXPECT_EQ(std::bit_cast<std::uint64_t>(ends.read(0).min), 0x7ff8000000000000U);
    EXPECT_EQ(std::bit_cast<std::uint64_t>(ends.read(0).max), 0x7ff8000000000000U);
  });
}

/// A type whose namespace has functions with the names of the library's own.
namespace crowded {
struct amount {
  int cents;
  LF_INLINE amount operator+(amount other) const { return {cents + other.cents}; }
};
template <class To, class From>
To convert(const From&) = delete;
template <class To, class From>
To bit_cast(const From&) = delete;
}  // namespace crowded

TEST(Users, TheirFunctionsDoNotCaptureOurCalls) {
  on_each_executor([](const auto& on) {
    const buffer<crowded::amount> amounts{{1}, {20}, {300}};
    EXPECT_EQ(lf::reduce(on, amounts.view(), lf::sum).cents, 321);
  });
}

TEST(Users, StandardComplexArraysAreTakenAsTheyAre) {
  on_each_executor([](const auto& on) {
    using complex = std::complex<double>;
    const buffer<complex> a{{1, 2}, {3, -1}};
    const buffer<complex> b{{0, 1}, {2, 2}};
    const buffer<complex> total(1);
    lf::reduce_into(on, lf::zip(a.view(), b.view()), lf::dot, total.data());
    EXPECT_EQ(total.read(0), complex(6, 9));
  });
}

TEST(Users, MasksOfIntegersCoverAZipOfUnlikeInputs) {
  on_each_executor([](const auto& on) {
    constexpr int size = 10'001;

    const buffer<int> flag{0};
    auto keep = random_values<std::int16_t>(size);
    const auto weights = random_values<std::int8_t>(size);
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < size; ++i) {
      keep[i] &= 0x100;
      if (keep[i] != 0) total += weights[i] * (i + 1);
    }
    const buffer mask(keep);
    const buffer narrow(weights);
    const auto pairs =
        lf::zip(narrow.view(), lf::generate(size, guarded_successor{{flag.data(), size}}));
    EXPECT_EQ(lf::reduce(on, lf::where(mask.view(), pairs), lf::dot), total);
    EXPECT_EQ(flag.read(0), 0);
  });
}

}  // namespace
}  // namespace test
