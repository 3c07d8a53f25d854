// Axes and ragged segments.
#include <cmath>
#include <memory>

#include "harness.hpp"

namespace bench {
namespace {

/// The first output, the last, and more of them as far as that is quick.
template <class IsRight>
bool spot_check(int64_t outputs, int64_t length, const IsRight& is_right) {
  const int64_t samples = std::clamp<int64_t>(200000 / (length + 1), 0, 200);
  for (int64_t k = 0; k < samples; ++k) {
    if (!is_right(static_cast<int64_t>(random_bits(k) % outputs))) return false;
  }
  return is_right(outputs - 1) && (samples == 0 || is_right(0));
}

/// Reduces the middle axis of (outer, length, inner).
template <class T, class Op>
contest middle_axis(const Op& op, int64_t outer, int64_t length, int64_t inner, int threads) {
  using result = lf::result_t<Op, T>;
  const T* const data = random_array<T>();
  auto* const out = static_cast<result*>(scratch_array());
  const auto run = [=] {
    lf::reduce_axes(lf::cpu{.threads = threads}, lf::view(data, {outer, length, inner}), {1}, op,
                    lf::view(out, {outer, inner}));
  };
  const auto is_right = [=](int64_t k) {
    const T* const first = data + k / inner * length * inner + k % inner;
    return equal(out[k], reference(op, length, [=](int64_t i) { return first[i * inner]; }));
  };
  return {data, outer * length * inner * int64_t{sizeof(T)},
          outer * inner * int64_t{sizeof(result)}, run,
          [=] { return spot_check(outer * inner, length, is_right); }};
}

template <class T>
contest middle_sum(int64_t outer, int64_t length, int64_t inner, int threads) {
  contest entry = middle_axis<T>(lf::sum, outer, length, inner, threads);
  // The peer gives each thread a row of partial sums, which would be unfair to it if very wide.
  if (std::is_same_v<T, float> && inner <= 1 << 17) {
    entry.peers.push_back({"Eigen", [=] {
                             eigen_sum_axis(random_array<float>(), outer, length, inner,
                                            static_cast<float*>(scratch_array()), threads);
                           }});
  }
  return entry;
}

void add_sum(const std::string& name, int64_t outer, int64_t length, int64_t inner) {
  add_case("sum " + name, 0, 0,
           [=](int threads) { return middle_sum<float>(outer, length, inner, threads); });
}

template <class Op>
void add_axis(const std::string& name, const Op& op, int64_t outer, int64_t length, int64_t inner) {
  add_case(name, 0, 0,
           [=](int threads) { return middle_axis<float>(op, outer, length, inner, threads); });
}

contest channel_variances(int threads) {
  constexpr int64_t images = 83, channels = 64, pixels = 112 * 112;
  const float* const data = random_array<float>();
  auto* const out = static_cast<float*>(scratch_array());
  const auto run = [=] {
    lf::reduce_axes(lf::cpu{.threads = threads}, lf::view(data, {images, channels, 112, 112}),
                    {0, 2, 3}, lf::variance, lf::view(out, channels));
  };
  const auto is_right = [=](int64_t k) {
    return out[k] == reference(lf::variance, images * pixels, [=](int64_t i) {
             return data[(i / pixels * channels + k) * pixels + i % pixels];
           });
  };
  return {data, images * channels * pixels * 4, 0, run,
          [=] { return spot_check(channels, images * pixels, is_right); }};
}

/// `length(u)` makes a segment's length from a number that is uniform in (0, 1].
void add_ragged(const std::string& name, const std::function<double(double)>& length) {
  add_case("ragged sum, " + name, 0, 0, [=](int threads) {
    constexpr int64_t size = input_bytes / 4;
    const auto offsets = std::make_shared<std::vector<int64_t>>(1, 0);
    while (offsets->back() < size) {
      const double uniform = static_cast<double>(random_bits(offsets->size()) >> 11 | 1) * 0x1p-53;
      offsets->push_back(std::min(offsets->back() + static_cast<int64_t>(length(uniform)), size));
    }
    const int64_t count = std::ssize(*offsets) - 1;
    const float* const data = random_array<float>();
    auto* const out = static_cast<float*>(scratch_array());
    const auto run = [=] {
      lf::reduce_segments(lf::cpu{.threads = threads}, lf::view(data, size), *offsets, lf::sum,
                          lf::view(out, count));
    };
    const auto is_right = [=](int64_t k) {
      const int64_t begin = (*offsets)[k];
      return out[k] == reference(lf::sum, (*offsets)[k + 1] - begin,
                                 [=](int64_t i) { return data[begin + i]; });
    };
    return contest{data, input_bytes, count * 12, run,
                   [=] { return spot_check(count, size / count, is_right); }};
  });
}

/// Rows of each length, summed along them and down the columns.
template <class T>
void add_sweep(const std::string& type) {
  constexpr int64_t size = input_bytes / sizeof(T);
  for (const bool rows : {true, false}) {
    for (const int64_t length :
         {1,      2,  3,  4,   5,   7,    9,    16,   17,    31,      33,
          63,     64, 65, 127, 255, 1023, 4096, 4097, 65537, 1 << 20, (1 << 23) + 1,
          1 << 26}) {
      const int64_t row = std::min(length, size);
      const std::string name = std::string("sweep of ") + (rows ? "rows, " : "columns, ") + type;
      add_case(name + ": " + std::to_string(row), 0.35, 0, [=](int threads) {
        return rows ? middle_sum<T>(size / row, row, 1, threads)
                    : middle_sum<T>(1, size / row, row, threads);
      });
    }
  }
}

}  // namespace

void add_shape_cases() {
  constexpr int64_t size = input_bytes / 4;
  add_sum("(8192, 8192), axis 0", 1, 8192, 8192);
  add_sum("(8192, 8192), axis 1", 8192, 8192, 1);
  add_sum("(2^24, 3), axis 0", 1, 1 << 24, 3);
  add_sum("(2^24, 3), axis 1", 1 << 24, 3, 1);
  add_sum("(4, 2^24), axis 1", 4, size / 4, 1);
  add_sum("(2^20, 50), axis 1", 1 << 20, 50, 1);
  add_sum("(64, 4096, 256), axis 1", 64, 4096, 256);
  add_axis("argmax (2^20, 50), axis 1", lf::argmax, 1 << 20, 50, 1);
  add_axis("argmax (8192, 8192), axis 0", lf::argmax, 1, 8192, 8192);
  add_axis("variance (2^16, 768), axis 1", lf::variance, 1 << 16, 768, 1);
  add_case("variance (83, 64, 112, 112), axes 0, 2, 3", 0, 0, channel_variances);

  for (const int mean : {4, 32, 256, 1000}) {
    add_ragged("mean length " + std::to_string(mean), [=](double u) { return u * (2 * mean + 1); });
  }
  add_ragged("lengths by a power law", [](double u) { return std::pow(u, -1 / 1.1); });
  add_ragged("4 huge segments", [](double /*u*/) { return size / 4; });

  add_sweep<float>("float32");
  add_sweep<lf::bfloat16>("bfloat16");
  add_sweep<double>("float64");
}

}  // namespace bench
