// Reductions of each thread's own value or array.
#include "harness.hpp"

namespace test {
namespace {

/// A user's type with `+`, whose rounding shows the order.
struct vector3 {
  float x, y, z;

  static vector3 from_bits(std::uint64_t bits) {
    random source(bits);
    return {source.value<float>(), source.value<float>(), source.value<float>()};
  }
  LF_HOST_DEVICE vector3 operator+(const vector3& b) const { return {x + b.x, y + b.y, z + b.z}; }
};

template <class T, class Op>
void expect_every_block_size(const Op& op) {
  at_each_wave_size([&](const auto& executor) {
    sizes threads(1024);
    std::iota(threads.begin(), threads.end(), 1);
    const auto values = random_values<T>(1024);
    expect_reference(executor, whole_wave{}, values, op, threads);
    expect_reference(executor, whole_block{}, values, op, threads);
  });
}

TEST(every_block_size, floats) { expect_every_block_size<float>(lf::sum); }
TEST(every_block_size, integers) { expect_every_block_size<std::int32_t>(lf::sum); }
TEST(every_block_size, words) { expect_every_block_size<std::int32_t>(lf::max); }
TEST(every_block_size, bools) { expect_every_block_size<std::int8_t>(lf::fuse(lf::any, lf::all)); }
TEST(every_block_size, the_first_greatest) { expect_every_block_size<std::int8_t>(lf::argmax); }
TEST(every_block_size, complex_float) { expect_every_block_size<lf::complex<float>>(lf::sum); }
TEST(every_block_size, complex_double) { expect_every_block_size<lf::complex<double>>(lf::sum); }
TEST(every_block_size, a_type_with_plus) { expect_every_block_size<vector3>(lf::sum); }
TEST(every_block_size, a_non_commutative_fold) {
  expect_every_block_size<affine>(lf::fold(compose{}));
}
TEST(every_block_size, the_whole_expression) { expect_every_block_size<int>(fingerprint{}); }

TEST(values, reduce_over_parts_of_a_wave) {
  at_each_wave_size([](const auto& executor) {
    const auto values = random_values<int>(1024);
    const auto op = lf::fuse(fingerprint{}, lf::sum);
    for (int width = 1; width <= wave_size(executor); width *= 2) {
      expect_reference(executor, part{width}, values, op);
    }
    expect_reference(executor, fixed_part<1>{}, values, op);
    expect_reference(executor, fixed_part<8>{}, values, op);
    expect_reference(executor, fixed_part<16>{}, values, op);
  });
}

TEST(values, reduce_over_blocks_of_known_size) {
  at_each_wave_size([](const auto& executor) {
    const auto values = random_values<float>(1024);
    expect_reference(executor, whole_block<1>{}, values, fingerprint{}, {1});
    expect_reference(executor, whole_block<96>{}, values, fingerprint{}, {96});
    expect_reference(executor, whole_block<96>{}, values, lf::sum, {96});
    expect_reference(executor, whole_block<128>{}, values, lf::max, {128});
    expect_reference(executor, whole_block<200>{}, values, lf::sum, {200});
    expect_reference(executor, whole_block<256>{}, values, lf::sum, {256});
    expect_reference(executor, whole_block<384>{}, values, lf::sum, {384});
    expect_reference(executor, whole_block<1024>{}, values, fingerprint{}, {1024});
  });
}

/// A thread gives four neighbours, or none if the bit of `keep` for its rank modulo 64 is clear.
struct four_values {
  const float* values;
  std::uint64_t keep;

  LF_HOST_DEVICE auto operator()(int rank) const {
    const float* const own = values + std::int64_t{4} * rank;
    const float four[4] = {own[0], own[1], own[2], own[3]};
    return lf::where((keep >> rank % 64 & 1) != 0, four);
  }
};

TEST(values, may_be_arrays_and_masked) {
  at_each_wave_size([](const auto& executor) {
    const auto values = random_values<float>(4096);
    const buffer input(values);
    const auto op = lf::fuse(fingerprint{}, lf::sum, lf::argmin);
    using op_type = std::remove_const_t<decltype(op)>;
    for (const std::uint64_t keep : {~std::uint64_t{0}, scramble(1), std::uint64_t{0}}) {
      const reduce_given<whole_block<>, four_values, op_type> body{{}, {input.data(), keep}, op};
      expect_in_groups(results_of<lf::result_t<op_type, float>>(executor, awkward_sizes, body),
                       awkward_sizes, 1024, [&](int /*first*/, int count) {
                         return reference(
                             op, 4 * count, [&](std::int64_t i) { return values[i]; },
                             [&](std::int64_t i) { return (keep >> i / 4 % 64 & 1) != 0; });
                       });
    }
  });
}

using extremes = lf::tuple<int, int, std::int64_t>;

struct only_lane {
  int lane;

  template <class Thread>
  LF_HOST_DEVICE extremes operator()(Thread t) const {
    const auto wave = t.wave();
    return lf::reduce(wave, lf::where(wave.rank() == lane, 100 + wave.rank()),
                      lf::fuse(lf::min, lf::max, lf::sum));
  }
};

TEST(values, of_a_single_lane_reach_all) {
  at_each_wave_size([](const auto& executor) {
    const int lanes = wave_size(executor);
    for (int lane = 0; lane <= lanes; ++lane) {
      const int value = 100 + lane;
      const extremes expected =
          lane < lanes ? extremes{value, value, value} : extremes{INT32_MAX, INT32_MIN, 0};
      ASSERT_TRUE(same_bits(results_of<extremes>(executor, {lanes}, only_lane{lane}),
                            std::vector(lanes, expected)));
    }
  });
}

using with_inits = lf::tuple<float, affine, affine>;

struct reduce_with_init {
  const affine* values;

  template <class Thread>
  LF_HOST_DEVICE with_inits operator()(Thread t) const {
    const auto block = t.block();
    const float halves[2] = {0.5F, 0.5F};
    const affine own = values[block.rank()];
    return {lf::reduce(block, halves, lf::sum, 100),
            lf::reduce(block, own, lf::fold(compose{}), affine{3, 5}),
            lf::reduce(block, lf::where(false, own), lf::fold(compose{}), affine{3, 5})};
  }
};

TEST(values, take_an_init_once_and_on_the_left) {
  at_each_wave_size([](const auto& executor) {
    const auto values = random_values<affine>(1024);
    const buffer input(values);
    expect_in_groups(
        results_of<with_inits>(executor, awkward_sizes, reduce_with_init{input.data()}),
        awkward_sizes, 1024, [&](int /*first*/, int count) {
          const affine init{3, 5};
          return with_inits{100 + static_cast<float>(count),
                            std::accumulate(&values[0], &values[0] + count, init, compose{}), init};
        });
  });
}

/// States of 1, 12 and 2 words follow each other through the block's buffer, with no barrier.
template <int Size>
struct loop_over_rows {
  static constexpr int rows = 6;
  using wide_result = lf::tuple<double, lf::indexed<double>>;
  using result = lf::tuple<float, wide_result, float, std::uint64_t>;

  const float* values;
  result* out;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const auto block = whole_block<Size>{}(t);
    for (int i = block.rank(); i < rows * block.count(); i += block.count()) {
      const float x = values[i];
      out[i] = {lf::reduce(block, x, lf::max),
                lf::reduce(block, double{x}, lf::fuse(lf::variance, lf::argmax)),
                lf::reduce(block, x, lf::sum), lf::reduce(block, x, fingerprint{})};
    }
  }
};

template <int Size, class Executor>
void expect_rows(Executor executor, int threads) {
  using kernel = loop_over_rows<Size>;
  const auto values = random_values<float>(kernel::rows * threads);
  std::vector<typename kernel::result> expected;
  for (auto first = values.begin(); first != values.end(); first += threads) {
    const std::vector<float> row(first, first + threads);
    const std::vector<double> doubles(first, first + threads);
    expected.insert(
        expected.end(), threads,
        {reference(lf::max, row), reference(lf::fuse(lf::variance, lf::argmax), doubles),
         reference(lf::sum, row), reference(fingerprint{}, row)});
  }
  const buffer input(values);
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    if constexpr (requires { executor.seed; }) executor.seed = seed;
    const buffer<typename kernel::result> out(values.size());
    lf::launch(executor, 1, threads, kernel{input.data(), out.data()});
    ASSERT_TRUE(same_bits(out.read(), expected)) << threads << " threads, seed " << seed;
  }
}

TEST(values, need_no_barrier_between_calls) {
  at_each_wave_size([](const auto& executor) {
    for (const int threads : {48, 192, 1000}) expect_rows<0>(executor, threads);
    expect_rows<192>(executor, 192);
  });
}

}  // namespace
}  // namespace test
