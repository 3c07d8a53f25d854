// The seeded order of blocks and threads. It is the same with every standard library.
#pragma once

#include <cstdint>
#include <numeric>
#include <utility>

namespace lanefold::detail::simulator {

class order {
 public:
  explicit order(std::uint64_t seed = 0) : _state(seed) {}

  /// A number in [0, bound), for a bound of at most 2^32. The generator is SplitMix64.
  std::uint64_t below(std::uint64_t bound) {
    std::uint64_t x = _state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return (x >> 32) * bound >> 32;
  }

  void shuffle(int* items, int count) {
    for (int i = count - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }

  /// Calls `function` once with each of [0, count), with no memory for the list.
  template <class F>
  void visit(std::uint64_t count, const F& function) {
    std::uint64_t step = below(count);
    while (std::gcd(step, count) != 1) step = below(count);
    const std::uint64_t first = below(count);
    for (std::uint64_t i = 0; i < count; ++i) function((first + i * step) % count);
  }

 private:
  std::uint64_t _state;
};

}  // namespace lanefold::detail::simulator
