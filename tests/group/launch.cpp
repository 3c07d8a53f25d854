// `lf::launch`, shared memory, and groups in a kernel that the user launches.
#include "harness.hpp"

namespace test {
namespace {

using position = lf::array<std::int64_t, 7>;

struct locate {
  template <class Thread>
  LF_HOST_DEVICE position operator()(Thread t) const {
    const auto block = t.block();
    return {t.index(),     t.block_index(),    t.block_count(),   block.rank(),
            block.count(), block.wave_index(), block.wave_count()};
  }
};

TEST(launch, gives_each_thread_its_place) {
  at_each_wave_size([](const auto& executor) {
    const int lanes = wave_size(executor);
    std::vector<position> expected(1200);
    for (int i = 0; i < 1200; ++i) {
      expected[i] = {i, i / 100, 12, i % 100, 100, i % 100 / lanes, 99 / lanes + 1};
    }
    EXPECT_TRUE(same_bits(results_of<position>(executor, {100}, locate{}, 12), expected));
  });
}

TEST(launch, refuses_a_bad_grid_and_runs_nothing_of_an_empty_one) {
  at_each_wave_size([](const auto& executor) {
    const buffer<position> out(2048);
    const record_results<locate, position> kernel{{}, out.data()};
    EXPECT_THROW(lf::launch(executor, 1, 0, kernel), std::invalid_argument);
    EXPECT_THROW(lf::launch(executor, 1, 1025, kernel), std::invalid_argument);
    EXPECT_THROW(lf::launch(executor, -1, 32, kernel), std::invalid_argument);
    EXPECT_THROW(lf::launch(executor, std::int64_t{1} << 31, 32, kernel), std::invalid_argument);
    lf::launch(executor, 0, 32, kernel);
    EXPECT_TRUE(same_bits(out.read(0), unwritten<position>()));
  });
}

struct share_two_objects {
  struct other;

  template <class Thread>
  LF_HOST_DEVICE int operator()(Thread t) const {
    if (t.block().rank() == 70) {
      lf::shared<int>(t) = static_cast<int>(t.block_index());
      lf::shared<int, other>(t) = 1000;
    }
    t.block().sync();
    return lf::shared<int>(t) + lf::shared<int, other>(t);
  }
};

TEST(launch, shares_one_object_for_each_block_and_tag) {
  at_each_wave_size([](const auto& executor) {
    std::vector<int> expected(500);
    for (int i = 0; i < 500; ++i) expected[i] = 1000 + i / 100;
    EXPECT_TRUE(same_bits(results_of<int>(executor, {100}, share_two_objects{}, 5), expected));
  });
}

#if defined(LF_HAS_GPU)

template <int Size>
__global__ __launch_bounds__(1024) void own_kernel(const int* values, std::uint64_t* of_wave,
                                                   std::uint64_t* of_block) {
  const unsigned i = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  of_wave[i] = lf::reduce(lf::this_wave(), values[i], fingerprint{});
  if constexpr (Size == 0) {
    of_block[i] = lf::reduce(lf::this_block(), values[i], fingerprint{});
  } else {
    of_block[i] = lf::reduce(lf::this_block<Size>(), values[i], fingerprint{});
  }
}

template <int Size>
void expect_own_kernel(dim3 shape, int lanes) {
  const auto size = static_cast<int>(shape.x * shape.y * shape.z);
  const auto values = random_values<int>(size);
  const buffer input(values);
  const buffer<std::uint64_t> of_wave(size);
  const buffer<std::uint64_t> of_block(size);
  own_kernel<Size><<<1, shape>>>(input.data(), of_wave.data(), of_block.data());
  check(GPU_API(GetLastError)());
  const auto expected = [&](int first, int count) {
    return reference(fingerprint{}, std::vector(&values[first], &values[first] + count));
  };
  expect_in_groups(of_wave.read(), {size}, lanes, expected);
  expect_in_groups(of_block.read(), {size}, 1024, expected);
}

TEST(own_kernel, has_groups_in_one_to_three_dimensions) {
  at_each_wave_size([](const auto& gpu) {
    for (const dim3 shape : {dim3(1), dim3(1000), dim3(16, 16), dim3(7, 9), dim3(1, 48),
                             dim3(5, 3, 7), dim3(10, 10, 10), dim3(4, 4, 64)}) {
      expect_own_kernel<0>(shape, gpu.wave_size());
    }
    expect_own_kernel<192>(dim3(6, 8, 4), gpu.wave_size());
  });
}

#endif

}  // namespace
}  // namespace test
