// Wave and block sums inside a kernel, with the result in every thread, beside CUB's and a
// broadcast.
#include <cmath>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "harness.hpp"

namespace bench {
namespace {

constexpr int threads = 256;
constexpr int rounds = 256;
constexpr int blocks = 8192;

template <class T>
struct our_wave {
  __device__ T operator()(T x) const { return lf::reduce(lf::this_wave(), x, lf::sum_as<T>); }
};
template <class T>
struct our_known_wave {
  __device__ T operator()(T x) const {
    return lf::reduce(lf::this_block<threads>().wave(), x, lf::sum_as<T>);
  }
};
template <class T>
struct our_block {
  __device__ T operator()(T x) const { return lf::reduce(lf::this_block(), x, lf::sum_as<T>); }
};
template <class T>
struct our_known_block {
  __device__ T operator()(T x) const {
    return lf::reduce(lf::this_block<threads>(), x, lf::sum_as<T>);
  }
};

template <class T>
struct cub_wave {
  __device__ T operator()(T x) const {
    __shared__ typename cub::WarpReduce<T>::TempStorage storage[threads / 32];
    return __shfl_sync(~0U, cub::WarpReduce<T>(storage[threadIdx.x / 32]).Sum(x), 0);
  }
};
template <class T>
struct cub_block {
  __device__ T operator()(T x) const {
    __shared__ typename cub::BlockReduce<T, threads>::TempStorage storage;
    __shared__ T total;
    const T in_first = cub::BlockReduce<T, threads>(storage).Sum(x);
    if (threadIdx.x == 0) total = in_first;
    __syncthreads();
    return total;
  }
};

/// Each round needs the last one's sum, and memory is touched only at the ends.
template <class T, class Sum>
__global__ __launch_bounds__(threads) void repeat(const T* input, T* output) {
  const unsigned i = blockIdx.x * threads + threadIdx.x;
  const T own = input[i];
  T x = own;
  for (int round = 0; round < rounds; ++round) {
    if constexpr (std::is_integral_v<T>) {
      x = own ^ Sum {}(x);
    } else {
      x = own + Sum{}(x)*T(1.0 / 1024);
    }
  }
  output[i] = x;
}

template <class T, class Ours, class Theirs>
void compare(harness& h, const std::string& name) {
  if (!h.wants(name)) return;
  h.fill<T>();
  const auto launcher = [&](auto kernel) -> launch {
    return [&h, kernel](int copy) {
      kernel<<<blocks, threads, 0, h.gpu.stream()>>>(h.input<T>(copy), h.output<T>());
    };
  };
  const launch ours = launcher(repeat<T, Ours>);
  const launch theirs = launcher(repeat<T, Theirs>);
  h.run_once<T>(ours, threads);
  const double found = h.result<T>(threads - 1);
  h.run_once<T>(theirs, threads);
  // CUB adds in another order.
  require(std::abs(found - h.result<T>(threads - 1)) < 1e-5, name);
  h.report({name, 0, h.time(ours), "CUB", h.time(theirs), 0, 0.97});
}

template <class T>
void of_type(harness& h, const std::string& type) {
  compare<T, our_wave<T>, cub_wave<T>>(h, "kernel: wave sum " + type);
  compare<T, our_known_wave<T>, cub_wave<T>>(h, "kernel: wave sum " + type + ", known block size");
  compare<T, our_block<T>, cub_block<T>>(h, "kernel: block sum " + type);
  compare<T, our_known_block<T>, cub_block<T>>(h, "kernel: block sum " + type + ", known size");
}

}  // namespace

void groups(harness& h) {
  of_type<float>(h, "float32");
  of_type<double>(h, "float64");
  of_type<std::uint32_t>(h, "uint32");
}

}  // namespace bench
