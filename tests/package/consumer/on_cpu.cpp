#include <vector>

#include <lanefold/lanefold.hpp>

int main() {
  const std::vector<float> ones(1'000'000, 1);
  return lanefold::reduce(lanefold::cpu{}, ones, lanefold::sum) == 1e6F ? 0 : 1;
}
