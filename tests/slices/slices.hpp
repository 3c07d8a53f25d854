// What the tests of chunks and of ranks share: their operators, and seeded cuts.
#pragma once

#include <algorithm>

#include "support/test.hpp"

namespace test {

/// It shows any wrong value, index, order or bracket, beside built-ins that round or keep indices.
inline auto ordered() { return lf::fuse(fingerprint{}, lf::sum, lf::argmin); }
inline auto order_free() { return lf::fuse(lf::argmax, lf::exact_sum); }

/// The bounds of `parts` slices of `size` values. Some are empty, short, or near a power of two.
inline std::vector<std::int64_t> random_cuts(random& source, std::int64_t size, int parts) {
  std::vector<std::int64_t> cuts{0, size};
  while (std::ssize(cuts) <= parts) {
    std::int64_t cut = source.between(0, size);
    if (source.one_in(3)) cut = cuts[source.between(0, std::ssize(cuts) - 1)];
    if (source.one_in(4)) cut &= -(std::int64_t{1} << source.between(0, 14));
    if (source.one_in(3)) cut += source.between(-2, 2);
    cuts.push_back(std::clamp<std::int64_t>(cut, 0, size));
  }
  std::sort(cuts.begin(), cuts.end());
  return cuts;
}

/// Up to 2^17 values, and as often few as many.
inline std::vector<float> random_sequence(random& source) {
  const std::int64_t size = source.between(0, std::int64_t{1} << source.between(1, 17));
  return random_values<float>(size, source.bits());
}

/// One array in the host's memory and in the GPU's, real or simulated.
struct mirrored {
  std::vector<float> host;
  buffer<float> device{host};

  /// Calls `body(executor, values [begin, end))` with the CPU or with the GPU.
  template <class Body>
  auto on(bool use_gpu, std::int64_t begin, std::int64_t end, const Body& body) const {
    using slice = lf::view<const float>;
    if (!use_gpu) return body(lf::cpu{.threads = 3}, slice(host.data() + begin, end - begin));
#if defined(LF_HAS_GPU)
    static const lf::gpu gpu;
#elif defined(__SANITIZE_ADDRESS__) || defined(__clang_analyzer__)
    const one_width_sim gpu;
#else
    const lf::sim gpu{.wave_size = end % 2 == 0 ? 32 : 64, .seed = std::uint64_t(begin)};
#endif
    return body(gpu, slice(device.data() + begin, end - begin));
  }
};

/// The message of the `Error` that `body` throws.
template <class Error = std::invalid_argument, class Body>
std::string thrown_by(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace test
