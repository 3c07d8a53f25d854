// The mean and the spread of each month, at each point of a field that has a value for each day.
#include <cmath>
#include <cstdint>

#include "targets.hpp"

int main() {
  return example::run_whole_arrays([](const auto& executor) {
    constexpr std::int64_t days = 720, rows = 4, columns = 10, points = rows * columns;
    const auto values = example::random_floats(days * points);
    example::vector<std::int8_t> months(days);
    for (std::int64_t day = 0; day < days; ++day)
      months[day] = static_cast<std::int8_t>(day / 30 % 12);

    example::vector<float> means(12 * points), spreads(12 * points);
    lf::reduce_by_key(executor, lf::view(values.data(), {days, rows, columns}), months, {.axis = 0},
                      lf::fuse(lf::mean, lf::stddev),
                      lf::outputs(lf::view(means.data(), {12, rows, columns}),
                                  lf::view(spreads.data(), {12, rows, columns})));
    example::wait(executor);

    // The two Marches at point 7, taken alone, give the same bits.
    std::vector<float> march;
    for (std::int64_t day = 0; day < days; ++day) {
      if (months[day] == 2) march.push_back(values[day * points + 7]);
    }
    example::require(means[2 * points + 7] == lf::reduce(lf::cpu{}, march, lf::mean) &&
                         spreads[2 * points + 7] == lf::reduce(lf::cpu{}, march, lf::stddev),
                     "a month's figure is wrong");
  });
}
