// A sequence that arrives in chunks, and one whose two parts are reduced apart.
#include <cmath>
#include <cstdio>
#include <span>
#include <vector>

#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

int main() {
  std::vector<float> all(1'000'000);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = std::sin(static_cast<float>(i));
  const std::span values(all);
  using running_sum = lf::accumulator<float, decltype(lf::sum)>;

  running_sum total{lf::sum};
  for (std::size_t at = 0; at < all.size(); at += 1000)
    total.add(lf::cpu{}, values.subspan(at, 1000));

  running_sum front{lf::sum}, back{lf::sum, {.offset = 1234}};
  back.add(lf::cpu{}, values.subspan(1234));
  front.add(lf::cpu{}, values.first(1234));
  front.merge(back);

  const float at_once = lf::reduce(lf::cpu{}, values, lf::sum);
  std::printf("%a\n%a\n%a\n", at_once, total.result(), front.result());
  return total.result() == at_once && front.result() == at_once ? 0 : 1;
}
