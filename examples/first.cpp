#include <cstdio>
#include <vector>

#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

int main() {
  std::vector<float> x(10'000'000, 0.1F);
  x[42] = 7;
  const float alone = lf::reduce(lf::cpu{.threads = 1}, x, lf::sum);
  const auto [sum, top] = lf::reduce(lf::cpu{}, x, lf::fuse(lf::sum, lf::argmax));  // one pass
  std::printf("sum %.1f, and the greatest value is %g\n", sum, top.value);
  return sum == alone && top.index == 42 ? 0 : 1;  // Threads change no bit.
}
