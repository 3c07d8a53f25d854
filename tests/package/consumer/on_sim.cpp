#include <vector>

#include <lanefold/sim.hpp>

int main() {
  const std::vector<int> values{3, 9, 4};
  return lanefold::reduce(lanefold::sim{.wave_size = 64}, values, lanefold::max) == 9 ? 0 : 1;
}
