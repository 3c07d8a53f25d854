// The range, mean and deviation of each channel of an 8-bit image, in one pass over its pixels.
#include <cmath>
#include <cstdint>

#include "targets.hpp"

int main() {
  return example::run_whole_arrays([](const auto& executor) {
    constexpr int height = 120;
    constexpr int width = 160;
    constexpr int channels = 3;
    std::mt19937 engine(1);
    example::vector<std::uint8_t> pixels(std::size_t{height} * width * channels);
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      pixels[i] = static_cast<std::uint8_t>(10 * (i % channels) + engine() % (50 << i % channels));
    }
    example::vector<std::uint8_t> least(channels);
    example::vector<std::uint8_t> greatest(channels);
    example::vector<double> mean(channels);
    example::vector<double> deviation(channels);

    lf::reduce_axes(executor, lf::view(pixels.data(), {height, width, channels}), {0, 1},
                    lf::fuse(lf::min, lf::max, lf::mean, lf::stddev),
                    lf::outputs(least, greatest, mean, deviation));
    example::wait(executor);

    for (int c = 0; c < channels; ++c) {
      std::printf("channel %d: %d to %d, mean %.6f, deviation %.6f\n", c, least[c], greatest[c],
                  mean[c], deviation[c]);
      double sum = 0;
      double squares = 0;
      for (std::size_t i = c; i < pixels.size(); i += channels) {
        sum += pixels[i];
        squares += pixels[i] * pixels[i];
      }
      const double exact_mean = sum / (height * width);
      const double variance = squares / (height * width) - exact_mean * exact_mean;
      example::require(least[c] == 10 * c && greatest[c] == 10 * c + (50 << c) - 1 &&
                           mean[c] == exact_mean &&
                           std::abs(deviation[c] - std::sqrt(variance)) < 1e-9,
                       "a channel is wrong");
    }
  });
}
