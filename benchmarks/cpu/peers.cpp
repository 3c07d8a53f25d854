#include "peers.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace bench {
namespace {

using std::int64_t;

constexpr int vector_bytes = EIGEN_MAX_ALIGN_BYTES;
using words = std::uint64_t __attribute__((vector_size(vector_bytes)));
using floats = float __attribute__((vector_size(vector_bytes)));

/// `part(begin, count)` of each thread's share, in order.
template <class Part>
auto shares(int64_t size, int threads, const Part& part) {
  std::vector<decltype(part(0, 0))> results(threads);
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int t = 0; t < threads; ++t) {
    const int64_t begin = size * t / threads;
    results[t] = part(begin, size * (t + 1) / threads - begin);
  }
  return results;
}

/// One thread pays for no team, which would outweigh a small sum.
template <class Part>
auto total(int64_t size, int threads, const Part& part) {
  if (threads == 1) return part(0, size);
  const auto parts = shares(size, threads, part);
  return std::accumulate(parts.begin() + 1, parts.end(), parts.front());
}

constexpr int step_bytes = 256;

template <int Streams, int Lead>
std::uint64_t read_steps(const char* data, int64_t steps) {
  words all{};
  const int64_t each = steps / Streams * step_bytes;
  for (int64_t i = 0; i < each; i += step_bytes) {
    for (int stream = 0; stream < Streams; ++stream) {
      const char* const from = data + stream * each + i;
      words some{};
      for (int k = 0; k < step_bytes; k += vector_bytes) {
        if (Lead != 0 && k % 64 == 0) __builtin_prefetch(from + k + Lead);
        words next;
        std::memcpy(&next, from + k, vector_bytes);
        some ^= next;
      }
      all ^= some;
    }
  }
  std::uint64_t folded = 0;
  for (int k = 0; k < vector_bytes / 8; ++k) folded ^= all[k];
  return folded;
}

/// Inlined into a parallel region, its accumulators would stay in memory.
[[gnu::noinline]] float simd_sum(const float* data, int64_t size) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < size; ++i) sum += data[i];
  return sum;
}

auto eigen(const float* data, int64_t size) { return Eigen::Map<const Eigen::ArrayXf>(data, size); }

template <bool Greatest>
int64_t eigen_position(const float* data, int64_t size, int threads) {
  const auto found = shares(size, threads, [=](int64_t begin, int64_t count) {
    Eigen::Index at = 0;
    Greatest ? eigen(data + begin, count).maxCoeff(&at) : eigen(data + begin, count).minCoeff(&at);
    return begin + at;
  });
  return *std::ranges::max_element(found, [=](int64_t a, int64_t b) {
    return Greatest ? data[a] < data[b] : data[a] > data[b];
  });
}

}  // namespace

std::uint64_t read_all(const void* data, std::size_t bytes, int threads, int style) {
  constexpr std::uint64_t (*loops[])(const char*, int64_t) = {
      read_steps<1, 0>, read_steps<1, 4096>, read_steps<4, 0>, read_steps<2, 2048>};
  const auto steps = static_cast<int64_t>(bytes / step_bytes);
  const auto part = [=, loop = loops[style < 4 ? style : style - 2]](int64_t begin, int64_t count) {
    return loop(static_cast<const char*>(data) + begin * step_bytes, count);
  };
  if (style < 4 || threads == 1) return total(steps, threads, part);
  // Where cores differ in speed, the faster take more pieces.
  constexpr int64_t piece = (1 << 20) / step_bytes;
  std::uint64_t all = 0;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(+ : all)
  for (int64_t begin = 0; begin < steps; begin += piece)
    all += part(begin, std::min(piece, steps - begin));
  return all;
}

float unrolled_sum(const float* data, int64_t size) {
  constexpr int lanes = vector_bytes / 4, chains = 8;
  floats sums[chains] = {};
  int64_t i = 0;
  for (; i + lanes * chains <= size; i += lanes * chains) {
    for (int k = 0; k < chains; ++k) {
      floats next;
      std::memcpy(&next, data + i + k * lanes, vector_bytes);
      sums[k] += next;
    }
  }
  const floats all = std::accumulate(sums, sums + chains, floats{});
  float sum = std::accumulate(data + i, data + size, 0.0F);
  for (int k = 0; k < lanes; ++k) sum += all[k];
  return sum;
}

float standard_sum(const float* data, int64_t size, int threads) {
  return total(size, threads, [=](int64_t begin, int64_t count) {
    return std::reduce(data + begin, data + begin + count);
  });
}

float openmp_sum(const float* data, int64_t size, int threads) {
  return total(size, threads, [=](int64_t i, int64_t n) { return simd_sum(data + i, n); });
}

float openmp_max(const float* data, int64_t size, int threads) {
  float most = data[0];
#pragma omp parallel for simd reduction(max : most) num_threads(threads)
  for (int64_t i = 0; i < size; ++i) most = data[i] > most ? data[i] : most;
  return most;
}

float openmp_min(const float* data, int64_t size, int threads) {
  float least = data[0];
#pragma omp parallel for simd reduction(min : least) num_threads(threads)
  for (int64_t i = 0; i < size; ++i) least = data[i] < least ? data[i] : least;
  return least;
}

float eigen_sum(const float* data, int64_t size, int threads) {
  return total(size, threads, [=](int64_t i, int64_t n) { return eigen(data + i, n).sum(); });
}

float eigen_max(const float* data, int64_t size, int threads) {
  return std::ranges::max(
      shares(size, threads, [=](int64_t i, int64_t n) { return eigen(data + i, n).maxCoeff(); }));
}

float eigen_min(const float* data, int64_t size, int threads) {
  return std::ranges::min(
      shares(size, threads, [=](int64_t i, int64_t n) { return eigen(data + i, n).minCoeff(); }));
}

int64_t eigen_argmax(const float* data, int64_t size, int threads) {
  return eigen_position<true>(data, size, threads);
}
int64_t eigen_argmin(const float* data, int64_t size, int threads) {
  return eigen_position<false>(data, size, threads);
}

void eigen_sum_axis(const float* data, int64_t outer, int64_t length, int64_t inner, float* out,
                    int threads) {
  using matrix = Eigen::Map<const Eigen::MatrixXf>;
  using column = Eigen::Map<Eigen::VectorXf>;
  if (inner == 1) {
    shares(outer, threads, [=](int64_t i, int64_t n) {
      column(out + i, n) = matrix(data + i * length, length, n).colwise().sum();
      return 0;
    });
    return;
  }
  // A product with ones is much faster than rowwise().sum().
  const auto add_up = [inner](const float* from, int64_t count, float* to) {
    static thread_local Eigen::VectorXf ones;
    if (ones.size() < count) ones.setOnes(count);
    column(to, inner).noalias() = matrix(from, inner, count) * ones.head(count);
  };
  if (outer > 1) {
    shares(outer, threads, [=](int64_t i, int64_t n) {
      for (int64_t k = i; k < i + n; ++k)
        add_up(data + k * length * inner, length, out + k * inner);
      return 0;
    });
    return;
  }
  column(out, inner).setZero();
  for (const auto& part : shares(length, threads, [=](int64_t i, int64_t n) {
         Eigen::VectorXf sums(inner);
         add_up(data + i * inner, n, sums.data());
         return sums;
       })) {
    column(out, inner) += part;
  }
}

}  // namespace bench
