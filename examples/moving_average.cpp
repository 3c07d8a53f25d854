// Running sums, moving means, and an exponential moving average, which is a scan too.
#include <cmath>
#include <cstdint>

#include "targets.hpp"

/// y[i] = (1 - rate) y[i - 1] + rate x[i], from y[-1] = 0. A state is the map from the average
/// before its values to the one after them, and such maps compose.
struct exponential_average {
  struct map {
    double scale;
    double shift;
  };
  double rate;

  LF_HOST_DEVICE map lift(float x, std::int64_t /*index*/) const { return {1 - rate, rate * x}; }
  LF_HOST_DEVICE static map combine(map first, map second) {
    return {first.scale * second.scale, first.shift * second.scale + second.shift};
  }
  LF_HOST_DEVICE static double finish(map all) { return all.shift; }
};

int main() {
  return example::run_whole_arrays([](const auto& executor) {
    const example::vector<float> x = {3, 1, 4, 1, 5};
    example::vector<float> sums(5), starts(5), lows(5), means(5);
    lf::scan(executor, x, lf::sum, sums);
    lf::exclusive_scan(executor, x, lf::sum, starts, 100);
    lf::scan(executor, x, {.reverse = true}, lf::min, lows);
    lf::reduce_windows(executor, x, {.size = 2}, lf::mean, means);
    example::wait(executor);
    using floats = example::vector<float>;
    example::require(sums == floats{3, 4, 8, 9, 14} && starts == floats{100, 103, 104, 108, 109} &&
                         lows == floats{1, 1, 1, 1, 5} && means == floats{3, 2, 2.5, 2.5, 3},
                     "a value is wrong");

    const auto signal = example::random_floats(1'000'000);
    example::vector<double> smooth(signal.size());
    lf::scan(executor, signal, exponential_average{0.01}, smooth);
    example::wait(executor);
    double average = 0;
    for (std::size_t i = 0; i < signal.size(); ++i) {
      average = 0.99 * average + 0.01 * signal[i];
      example::require(std::abs(smooth[i] - average) < 1e-12, "an average is wrong");
    }
  });
}
