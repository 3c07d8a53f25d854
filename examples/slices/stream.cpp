// A sequence that arrives in chunks, one whose halves are reduced apart, and a field that arrives a
// year at a time.
#include <algorithm>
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
  std::vector<std::span<float>> chunks;
  for (std::size_t at = 0; at < all.size(); at += chunks.back().size()) {
    chunks.push_back(values.subspan(at, std::min(at / 2 + 3, all.size() - at)));
  }

  lf::accumulator<float, decltype(lf::sum)> total{lf::sum};
  for (const auto& chunk : chunks) total.add(lf::cpu{}, chunk);
  const float streamed = total.result();

  lf::accumulator<float, decltype(lf::sum)> front{lf::sum}, back{lf::sum, {.offset = 1234}};
  back.add(lf::cpu{}, values.subspan(1234));
  front.add(lf::cpu{}, values.first(1234));
  front.merge(back);

  const float at_once = lf::reduce(lf::cpu{}, values, lf::sum);
  std::printf("one call %a\n%zu chunks %a\ntwo merged %a\n", at_once, chunks.size(), streamed,
              front.result());

  constexpr std::size_t cells = 900, year_values = 365 * cells;
  const std::vector years{values.first(year_values), values.subspan(year_values, year_values)};
  std::vector<float> means(cells), means_at_once(cells);

  lf::axes_accumulator<float, decltype(lf::mean)> climate{lf::mean, {0}};
  for (const auto& year : years) climate.add(lf::cpu{}, lf::view(year.data(), {365, cells}));
  climate.result(lf::cpu{}, means);

  lf::reduce_axes(lf::cpu{}, lf::view(all.data(), {730, cells}), {0}, lf::mean, means_at_once);
  return streamed == at_once && front.result() == at_once && means == means_at_once ? 0 : 1;
}
