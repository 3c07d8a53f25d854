// Layer norm and softmax, a block to a row. Each kernel is written once, and takes a row's
// statistics from `lf::reduce(block, range)` or from a loop and CUB's `BlockReduce`.
#include <cmath>
#include <cub/block/block_reduce.cuh>

#include "harness.hpp"

namespace bench {
namespace {

constexpr int threads = 256;

/// Calls `visit(i)` for this thread's share of a row's `float4`s.
template <class Visit>
__device__ void for_each_quad(int columns, const Visit& visit) {
  for (int i = threadIdx.x; i < columns / 4; i += threads) visit(i);
}

__device__ float4 quad(const float* row, int i) { return reinterpret_cast<const float4*>(row)[i]; }

struct exp_below {
  float top;
  __host__ __device__ float operator()(float x) const { return expf(x - top); }
};

struct with_lanefold {
  __device__ static float2 mean_and_variance(const float* row, int columns) {
    const auto [mean, variance] = _reduce(row, columns, lf::fuse(lf::mean, lf::variance));
    return {mean, variance};
  }
  __device__ static float max(const float* row, int columns) {
    return _reduce(row, columns, lf::max);
  }
  __device__ static float sum(const float* row, int columns, exp_below term) {
    return _reduce(row, columns, lf::map(term, lf::sum));
  }

 private:
  template <class Op>
  __device__ static auto _reduce(const float* row, int columns, const Op& op) {
    return lf::reduce(lf::this_block<threads>(), lf::view(row, columns), op);
  }
};

struct with_cub {
  /// From a sum and a sum of squares: the quickest way, though a large mean spoils it.
  __device__ static float2 mean_and_variance(const float* row, int columns) {
    const float2 sums = _reduce(
        row, columns, float2{0, 0}, [](float x) { return float2{x, x * x}; },
        [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
    const float mean = sums.x / columns;
    return {mean, sums.y / columns - mean * mean};
  }
  __device__ static float max(const float* row, int columns) {
    return _reduce(
        row, columns, -INFINITY, [](float x) { return x; },
        [](float a, float b) { return fmaxf(a, b); });
  }
  __device__ static float sum(const float* row, int columns, exp_below term) {
    return _reduce(row, columns, 0.0F, term, [](float a, float b) { return a + b; });
  }

 private:
  template <class T, class Lift, class Combine>
  __device__ static T _reduce(const float* row, int columns, T mine, Lift lift, Combine combine) {
    __shared__ typename cub::BlockReduce<T, threads>::TempStorage storage;
    __shared__ T total;
    for_each_quad(columns, [&](int i) {
      const float4 x = quad(row, i);
      mine = combine(mine, combine(combine(lift(x.x), lift(x.y)), combine(lift(x.z), lift(x.w))));
    });
    const T in_first = cub::BlockReduce<T, threads>(storage).Reduce(mine, combine);
    if (threadIdx.x == 0) total = in_first;
    __syncthreads();
    return total;
  }
};

template <class F>
__device__ void write_row(const float* row, float* out, int columns, const F& f) {
  for_each_quad(columns, [&](int i) {
    const float4 x = quad(row, i);
    reinterpret_cast<float4*>(out)[i] = {f(x.x), f(x.y), f(x.z), f(x.w)};
  });
}

template <class With>
__global__ __launch_bounds__(threads) void layer_norm(const float* in, float* out, int columns) {
  const int64_t start = int64_t{blockIdx.x} * columns;
  const float2 moments = With::mean_and_variance(in + start, columns);
  const float scale = rsqrtf(moments.y + 1e-5F);
  write_row(in + start, out + start, columns, [&](float x) { return (x - moments.x) * scale; });
}

template <class With>
__global__ __launch_bounds__(threads) void softmax(const float* in, float* out, int columns) {
  const int64_t start = int64_t{blockIdx.x} * columns;
  const exp_below term{With::max(in + start, columns)};
  const float scale = 1 / With::sum(in + start, columns, term);
  write_row(in + start, out + start, columns, [&](float x) { return term(x) * scale; });
}

using layer = void(const float*, float*, int);

void compare(harness& h, const std::string& kind, int columns, layer* ours, layer* theirs) {
  const std::string name = "layer: " + kind + ", rows of " + std::to_string(columns);
  if (!h.wants(name)) return;
  h.fill<float>();
  const int rows = gib / sizeof(float) / columns;
  const int64_t size = int64_t{rows} * columns;
  const auto launcher = [&](layer* kernel) -> launch {
    return [&h, kernel, rows, columns](int copy) {
      kernel<<<rows, threads, 0, h.gpu.stream()>>>(h.input<float>(copy), h.output<float>(),
                                                   columns);
    };
  };
  for (const int64_t at : {int64_t{0}, size / 3, size - 1}) {
    h.run_once<float>(launcher(ours), size);
    const float found = h.result<float>(at);
    h.run_once<float>(launcher(theirs), size);
    require(std::abs(found - h.result<float>(at)) <= 1e-3 * std::abs(found), name);
  }
  h.report({name, 2.0 * size * sizeof(float), h.time(launcher(ours)), "CUB",
            h.time(launcher(theirs)), 0, 0.97});
}

}  // namespace

void layers(harness& h) {
  for (const int columns : {768, 1024, 2048, 4096, 5120, 8192, 32768}) {
    compare(h, "layer norm", columns, layer_norm<with_lanefold>, layer_norm<with_cub>);
    compare(h, "softmax", columns, softmax<with_lanefold>, softmax<with_cub>);
  }
}

}  // namespace bench
