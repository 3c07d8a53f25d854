// Holds an operator to the reference on every target, in shapes that reach each kind of tile.
#pragma once

#include <sys/mman.h>

#include <cmath>
#include <lanefold/cpu/targets.hpp>
#include <lanefold/lanefold.hpp>
#include <limits>

#include "support/bits.hpp"
#include "support/random.hpp"
#include "support/reference.hpp"

namespace lf = lanefold;

namespace test {

/// Any bits at all, for a type of up to 8 bytes: NaNs, subnormals, bools of 2 to 255.
template <class T>
stored_t<T> any_bits(random& source) {
  const auto bits = static_cast<lf::detail::bits_t<T>>(source.bits());
  return __builtin_bit_cast(stored_t<T>, bits);
}

/// Values that tie often, with the ends of the type among them.
template <class T>
stored_t<T> awkward(random& source) {
  if constexpr (lf::detail::complex_number<T>) {
    using real = typename T::value_type;
    return {awkward<real>(source), awkward<real>(source)};
  } else {
    if (source.one_in(300)) return any_bits<T>(source);
    if (source.one_in(300)) return lf::detail::highest<T>();
    if (source.one_in(300)) return lf::detail::lowest<T>();
    if constexpr (lf::detail::floating<T>) {
      if (source.one_in(500)) return static_cast<T>((source.one_in(2) ? 1 : -1) * std::nan(""));
      if (source.one_in(2)) return static_cast<T>(source.one_in(2) ? 0.0 : -0.0);
    }
    return static_cast<T>(source.between(-1, 0));
  }
}

inline constexpr std::int64_t most_values = 1 << 17;

template <class T>
std::vector<stored_t<T>> awkward_values() {
  random source(7);
  std::vector<stored_t<T>> values(most_values);
  for (auto& each : values) each = awkward<T>(source);
  return values;
}

struct matrix {
  std::int64_t outputs;
  std::int64_t length;
  std::int64_t output_stride;
  std::int64_t value_stride;
};

inline std::vector<matrix> matrices() {
  std::vector<matrix> all;
  for (const int length :
       {1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 31, 50, 63, 64, 65, 127, 128, 131, 255, 1000}) {
    for (const int outputs : {1, 3, 9, 21, 70}) {
      all.push_back({outputs, length, length, 1});
      all.push_back({outputs, length, 1, outputs});
    }
  }
  all.insert(all.end(), {{1, 100003, 0, 1},
                         {2, 33000, 33001, 1},
                         {5000, 3, 3, 1},
                         {2, 5001, 1, 2},
                         {3, 40001, 1, 3},
                         {4, 5001, 1, 4},
                         {9, 14001, 1, 9},
                         {17, 3001, 1, 17},
                         {4500, 21, 1, 4501},
                         {40, 50, 2, 90},
                         {40, 70, 0, 1}});
  return all;
}

/// `input(view)` makes the input from a function that gives any array's view, and `keep(place)`
/// says which places count.
template <class T, class Op, class Input, class Keep>
void expect_every_shape(const Op& op, const std::vector<stored_t<T>>& values, const Input& input,
                        const Keep& keep) {
  using result = lf::result_t<Op, T>;
  const auto expected_for = [&](std::int64_t start, std::int64_t length, std::int64_t stride) {
    return reference(
        op, length, [&](std::int64_t i) -> T { return values[start + i * stride]; },
        [&](std::int64_t i) { return keep(start + i * stride); });
  };
  const auto on_each_target = [](const std::vector<result>& expected, const auto& run) {
    for (const std::string& target : lf::detail::cpu_targets()) {
      const lf::detail::forced_cpu_target forced(target);
      for (const int threads : {1, 3}) {
        std::vector<result> actual(expected.size());
        run(lf::cpu{.threads = threads}, actual);
        ASSERT_TRUE(same_bits(actual, expected)) << target << ", " << threads << " threads";
      }
    }
  };
  for (const matrix& m : matrices()) {
    SCOPED_TRACE(testing::Message() << m.outputs << " x " << m.length << ", strides "
                                    << m.output_stride << " and " << m.value_stride);
    // It ends with the array, so that a read past the end faults.
    const std::int64_t start =
        most_values - 1 - (m.outputs - 1) * m.output_stride - (m.length - 1) * m.value_stride;
    std::vector<result> expected(m.outputs);
    for (std::int64_t k = 0; k < m.outputs; ++k) {
      expected[k] = expected_for(start + k * m.output_stride, m.length, m.value_stride);
    }
    const auto from = input([&](const auto* data) {
      return lf::view(data + start, {m.outputs, m.length}, {m.output_stride, m.value_stride});
    });
    on_each_target(expected,
                   [&](lf::cpu cpu, auto& to) { lf::reduce_axes(cpu, from, {1}, op, to); });
    if (testing::Test::HasFatalFailure()) return;
  }

  random source(3);
  std::vector<std::int64_t> offsets{5};
  std::vector<result> expected;
  while (offsets.back() < most_values) {
    const std::int64_t length =
        std::min(offsets.size() == 900 ? 50000 : source.between(0, source.one_in(9) ? 150 : 9),
                 most_values - offsets.back());
    expected.push_back(expected_for(offsets.back(), length, 1));
    offsets.push_back(offsets.back() + length);
  }
  const auto from = input([](const auto* data) { return lf::view(data, most_values); });
  on_each_target(expected,
                 [&](lf::cpu cpu, auto& to) { lf::reduce_segments(cpu, from, offsets, op, to); });
}

/// Calls `use(data)` with a copy of `most_values` values, between two runs that cannot be read.
template <class T, class Use>
void with_guard_pages(const std::vector<stored_t<T>>& values, const Use& use) {
  const std::size_t bytes = most_values * sizeof(T);  // A whole number of pages of any size.
  auto* const pages =
      static_cast<char*>(mmap(nullptr, 3 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + bytes, bytes, PROT_READ | PROT_WRITE), 0);
  use(static_cast<const T*>(std::memcpy(pages + bytes, values.data(), bytes)));
  munmap(pages, 3 * bytes);
}

template <class T, class Op>
void expect_every_shape(const Op& op, const std::vector<stored_t<T>>& values) {
  with_guard_pages<T>(values, [&](const T* data) {
    expect_every_shape<T>(
        op, values, [&](const auto& view) { return view(data); },
        [](std::int64_t /*place*/) { return true; });
  });
}

/// On ordinary values, and on awkward ones.
template <class T, class Op>
void expect_every_shape(const Op& op) {
  expect_every_shape<T>(op, random_values<T>(most_values));
  expect_every_shape<T>(op, awkward_values<T>());
}

}  // namespace test
