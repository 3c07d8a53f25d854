// Prints the results of two builds of results.cpp.
#include <cmath>
#include <cstdio>
#include <limits>
#include <string>

#include "support/bits.hpp"
#include "support/random.hpp"

namespace {

template <class T>
std::vector<std::vector<T>> inputs() {
  using limits = std::numeric_limits<T>;
  const T inf = limits::infinity(), tiny = limits::denorm_min();
  std::vector<std::vector<T>> all = {{0, 0.25, 0.5, 0.75, -40, -3, 1, 2},
                                     {1, limits::quiet_NaN(), 3, 4, 5, 6, 7, 8},
                                     {1, 2, 3, inf, 5, 6, 7, 8},
                                     {tiny, 3 * tiny, -2 * tiny, 0, 9 * tiny, tiny, tiny, tiny},
                                     {limits::max(), 1, -limits::max(), tiny, 1, 1, 1, 1}};
  for (const T each : {-T{0}, -inf, limits::quiet_NaN()}) all.emplace_back(8, each);
  for (const int size : {8, 12, 100, 50'001}) {
    all.push_back(test::random_values<T>(size, size));
    all.push_back(all.back());
    for (T& x : all.back()) x = std::ldexp(x, limits::min_exponent / 2 - 4);
    all.push_back(all.back());
    for (T& x : all.back()) x = 1 + std::ldexp(x, -limits::min_exponent / 2 - 8);
  }
  return all;
}

}  // namespace

std::vector<std::vector<float>> float_inputs() { return inputs<float>(); }
std::vector<std::vector<double>> double_inputs() { return inputs<double>(); }
void append_bits(std::string& text, const void* object, std::size_t size) {
  text += test::hexadecimal(object, size) + ' ';
}

std::string FIRST_RESULTS();
std::string SECOND_RESULTS();

int main() { return std::puts((FIRST_RESULTS() + SECOND_RESULTS()).c_str()) < 0 ? 1 : 0; }
