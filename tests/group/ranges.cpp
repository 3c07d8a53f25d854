// A group's reduction of a range in memory, whose bits do not depend on the group.
#include "harness.hpp"

namespace test {
namespace {

template <class Range>
struct same_range {
  Range range;

  LF_HOST_DEVICE Range operator()(int /*rank*/) const { return range; }
};

template <class Executor, class Scope, class Range, class Op, class Result>
void expect_range(const Executor& executor, Scope scope, const Range& range, const Op& op,
                  const Result& expected, const sizes& threads = {1, 7, 32, 48, 96, 200, 1024}) {
  const reduce_given<Scope, same_range<Range>, Op> body{scope, {range}, op};
  expect_in_groups(results_of<Result>(executor, threads, body), threads, 1024,
                   [&](int /*first*/, int /*count*/) { return expected; });
}

/// Expects the reference's bits for `size` values, `stride` apart from `first`.
template <class Executor, class Scope, class T, class Op>
void expect_view(const Executor& executor, Scope scope, const buffer<T>& input, const Op& op,
                 std::int64_t first, std::int64_t size, std::int64_t stride,
                 const sizes& threads = {1, 7, 32, 48, 96, 200, 1024}) {
  SCOPED_TRACE(std::to_string(size) + " values from " + std::to_string(first));
  const auto values = input.read();
  expect_range(executor, scope, lf::view(input.data() + first, {size}, {stride}), op,
               reference(op, size, [&](std::int64_t i) { return values[first + i * stride]; }),
               threads);
}

constexpr auto in_order = lf::fuse(fingerprint{}, lf::sum);
constexpr auto in_any_order = lf::fuse(lf::sum, lf::argmax);

TEST(range, has_the_same_bits_for_any_block_size) {
  at_each_wave_size([](const auto& executor) {
    sizes threads(1024);
    std::iota(threads.begin(), threads.end(), 1);
    const buffer input(random_values<float>(5003));
    expect_view(executor, whole_block{}, input, in_order, 0, 5003, 1, threads);
  });
}

TEST(range, of_any_length) {
  at_each_wave_size([](const auto& executor) {
    const buffer floats(random_values<float>(70001));
    const buffer bytes(random_values<std::int8_t>(70001));
    for (const int size : {0, 1, 2, 7, 8, 9, 255, 256, 257, 768, 1025, 8192, 8193, 70001}) {
      expect_view(executor, whole_block{}, floats, in_order, 0, size, 1);
      expect_view(executor, whole_block{}, bytes, in_any_order, 0, size, 1);
    }
  });
}

TEST(range, over_a_wave_or_a_part_of_one) {
  at_each_wave_size([](const auto& executor) {
    const buffer input(random_values<float>(1500));
    for (const int size : {0, 1, 9, 256, 1500}) {
      expect_view(executor, whole_wave{}, input, in_order, 0, size, 1, {1, 7, 64, 107});
      for (const int width : {1, 4, 16}) {
        expect_view(executor, part{width}, input, in_order, 0, size, 1, {7, 45});
      }
    }
  });
}

TEST(range, at_any_address_and_stride) {
  at_each_wave_size([](const auto& executor) {
    const buffer floats(random_values<float>(3100));
    const buffer bytes(random_values<std::int8_t>(3100));
    for (int first = 0; first < 16; ++first) {
      expect_view(executor, whole_block{}, floats, in_order, first, 3000, 1, {96});
      expect_view(executor, whole_block{}, bytes, in_any_order, first, 3000, 1, {96});
    }
    for (const int stride : {3, 0, -1}) {
      expect_view(executor, whole_block{}, floats, in_order, stride < 0 ? 2999 : 0, 1000, stride);
    }
  });
}

TEST(range, zipped) {
  at_each_wave_size([](const auto& executor) {
    const auto a = random_values<float>(1001, 1);
    const auto b = random_values<double>(1001, 2);
    const buffer first(a);
    const buffer second(b);
    for (const int shift : {0, 1}) {
      const auto pairs = [&](std::int64_t i) {
        return lf::pair<float, double>{a[i], b[i + shift]};
      };
      expect_range(executor, whole_block{}, lf::zip(first.view(0, 1000), second.view(shift, 1000)),
                   lf::dot, reference(lf::dot, 1000, pairs));
    }
  });
}

struct square_of_index {
  LF_HOST_DEVICE std::int64_t operator()(std::int64_t i) const { return i * i; }
};

TEST(range, masked_and_generated) {
  at_each_wave_size([](const auto& executor) {
    for (const int period : {1, 3, 700, 100000}) {
      std::vector<unsigned char> keep(2500);
      for (int i = 0; i < 2500; ++i) keep[i] = (i + 1) % period == 0 ? 2 : 0;
      const buffer<bool> mask(keep);
      expect_range(executor, whole_block{},
                   lf::where(mask.view(), lf::generate(2500, square_of_index{})), fingerprint{},
                   reference(fingerprint{}, 2500, square_of_index{},
                             [&](std::int64_t i) { return keep[i] != 0; }));
    }
  });
}

struct reduce_staged {
  const float* values;
  int size;

  template <class Thread>
  LF_HOST_DEVICE float operator()(Thread t) const {
    const auto block = t.block();
    auto& staged = lf::shared<float[777]>(t);
    for (int i = block.rank(); i < size; i += block.count()) staged[i] = values[i];
    block.sync();
    return lf::reduce(block, lf::view(staged, size), lf::sum, 3);
  }
};

TEST(range, in_shared_memory_with_an_init) {
  at_each_wave_size([](const auto& executor) {
    const auto values = random_values<float>(777);
    const buffer input(values);
    for (const int size : {0, 777}) {
      const float total = 3 + reference(lf::sum, size, [&](std::int64_t i) { return values[i]; });
      expect_in_groups(
          results_of<float>(executor, awkward_sizes, reduce_staged{input.data(), size}),
          awkward_sizes, 1024, [&](int /*first*/, int /*count*/) { return total; });
    }
  });
}

}  // namespace
}  // namespace test
