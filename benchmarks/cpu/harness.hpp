// A case times lanefold, the read ceiling and its peers in turn, and adds a row to the table.
#pragma once

#include <functional>
#include <lanefold/lanefold.hpp>
#include <string>
#include <vector>

#include "peers.hpp"

namespace lf = lanefold;

namespace bench {

using std::int64_t;

inline constexpr int64_t input_bytes = 256 << 20;

struct peer {
  std::string name;
  std::function<void()> run;
};

struct contest {
  /// The ceiling reads these.
  const void* input;
  int64_t bytes_read;
  /// Outputs, masks and offsets.
  int64_t other_bytes = 0;
  std::function<void()> run;
  /// Whether the last run's result is right.
  std::function<bool()> check;
  std::vector<peer> peers = {};
  /// Stands in for the read loop as the ceiling.
  std::function<void()> ceiling = {};
};

/// `target` is the least ratio to the ceiling, or 0. Cases whose names differ only after a colon
/// share one row, which shows the slowest. `threads` is 0 for all.
void add_case(const std::string& name, double target, int threads,
              const std::function<contest(int threads)>& prepare);

void add_whole_cases();
void add_shape_cases();

/// In huge pages, as a large NumPy array is.
void* allocate(std::size_t bytes);
/// Twice `input_bytes`, for one case at a time.
void* scratch_array();
double random_normal(std::uint64_t index);
std::uint64_t random_bits(std::uint64_t index);

/// `input_bytes` of normal values, or of uniform integers.
template <class T>
const T* random_array() {
  static const T* const array = [] {
    auto* const values = static_cast<T*>(allocate(input_bytes));
    for (std::size_t i = 0; i < input_bytes / sizeof(T); ++i) {
      values[i] =
          std::is_integral_v<T> ? static_cast<T>(random_bits(i)) : static_cast<T>(random_normal(i));
    }
    return values;
  }();
  return array;
}

/// What the tree gives for `value(0)`, ..., `value(count - 1)`, one value at a time.
template <class Op, class Value>
auto reference(const Op& op, int64_t count, const Value& value) {
  using T = decltype(value(count));
  const auto reducer = lf::detail::bind<T>(op);
  if constexpr (lf::detail::has<decltype(reducer), lf::detail::has_identity>) {
    if (count == 0) return reducer.finish(reducer.identity());
  }
  lf::detail::forest<typename decltype(reducer)::state> trees;
  int64_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const auto values = lf::detail::make_array<16>([&](int k) { return value(i + k); });
    trees.push(reducer, lf::detail::reduce_tile(reducer, values, i), 4);
  }
  for (; i < count; ++i) trees.push(reducer, reducer.lift(value(i), i));
  return reducer.finish(trees.root(reducer));
}

template <class T>
bool equal(const T& a, const T& b) {
  if constexpr (constexpr int parts = lf::detail::part_count<T>; parts > 0) {
    return [&]<int... I>(lf::detail::indices<I...>) {
      return (equal(lf::get<I>(a), lf::get<I>(b)) && ...);
    }(lf::detail::indices_below<parts>{});
  } else {
    return a == b;
  }
}

}  // namespace bench
