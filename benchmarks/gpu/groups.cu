// Wave and block sums inside a kernel, with the result in every thread, beside CUB's and a
// broadcast; and running sums, beside CUB's scans.
#include <algorithm>
#include <cmath>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "harness.hpp"

namespace bench {
namespace {

constexpr int rounds = 256;
constexpr int grid_threads = 1 << 21;

template <class T>
struct our_wave {
  __device__ T operator()(T x) const { return lf::reduce(lf::this_wave(), x, lf::sum_as<T>); }
};
template <class T, int Threads>
struct our_known_wave {
  __device__ T operator()(T x) const {
    return lf::reduce(lf::this_block<Threads>().wave(), x, lf::sum_as<T>);
  }
};
template <class T>
struct our_block {
  __device__ T operator()(T x) const { return lf::reduce(lf::this_block(), x, lf::sum_as<T>); }
};
template <class T, int Threads>
struct our_known_block {
  __device__ T operator()(T x) const {
    return lf::reduce(lf::this_block<Threads>(), x, lf::sum_as<T>);
  }
};

template <class T, int Threads>
struct cub_wave {
  __device__ T operator()(T x) const {
    __shared__ typename cub::WarpReduce<T>::TempStorage storage[Threads / 32];
    return __shfl_sync(~0U, cub::WarpReduce<T>(storage[threadIdx.x / 32]).Sum(x), 0);
  }
};
template <class T, int Threads, cub::BlockReduceAlgorithm Method>
struct cub_block {
  __device__ T operator()(T x) const {
    __shared__ typename cub::BlockReduce<T, Threads, Method>::TempStorage storage;
    __shared__ T total;
    const T in_first = cub::BlockReduce<T, Threads, Method>(storage).Sum(x);
    if (threadIdx.x == 0) total = in_first;
    __syncthreads();
    return total;
  }
};

template <class T, int Threads>
struct our_wave_scan {
  __device__ T operator()(T x) const {
    return lf::scan(lf::this_block<Threads>().wave(), x, lf::sum_as<T>);
  }
};
template <class T, int Threads>
struct our_block_scan {
  __device__ T operator()(T x) const {
    return lf::scan(lf::this_block<Threads>(), x, lf::sum_as<T>);
  }
};
template <class T, int Threads>
struct cub_wave_scan {
  __device__ T operator()(T x) const {
    __shared__ typename cub::WarpScan<T>::TempStorage storage[Threads / 32];
    cub::WarpScan<T>(storage[threadIdx.x / 32]).InclusiveSum(x, x);
    return x;
  }
};
template <class T, int Threads, cub::BlockScanAlgorithm Method>
struct cub_block_scan {
  __device__ T operator()(T x) const {
    __shared__ typename cub::BlockScan<T, Threads, Method>::TempStorage storage;
    cub::BlockScan<T, Threads, Method>(storage).InclusiveSum(x, x);
    __syncthreads();  // The next round uses the storage again.
    return x;
  }
};

/// Each round needs the last one's sum, and memory is touched only at the ends.
template <class T, int Threads, class Sum>
__global__ __launch_bounds__(Threads) void repeat(const T* input, T* output) {
  const unsigned i = blockIdx.x * Threads + threadIdx.x;
  const T own = input[i];
  T x = own;
  for (int round = 0; round < rounds; ++round) {
    if constexpr (std::is_integral_v<T>) {
      x = own ^ Sum {}(x);
    } else {
      x = own + Sum{}(x)*T(0.25 / Threads);
    }
  }
  output[i] = x;
}

/// The peer is the fastest of `Theirs`.
template <class T, int Threads, class Ours, class... Theirs>
void compare(harness& h, const std::string& name, const char* peer, double target) {
  if (!h.wants(name)) return;
  h.fill<T>();
  const auto launcher = [&](auto kernel) -> launch {
    return [&h, kernel](int copy) {
      kernel<<<grid_threads / Threads, Threads, 0, h.gpu.stream()>>>(h.input<T>(copy),
                                                                     h.output<T>());
    };
  };
  const launch ours = launcher(repeat<T, Threads, Ours>);
  h.run_once<T>(ours, Threads);
  const double found = h.result<T>(Threads - 1);
  double best = INFINITY;
  for (const launch& theirs : {launcher(repeat<T, Threads, Theirs>)...}) {
    h.run_once<T>(theirs, Threads);
    // CUB adds in another order.
    require(std::abs(found - h.result<T>(Threads - 1)) < 1e-5, name);
    best = std::min<double>(best, h.time(theirs));
  }
  h.report({name, 0, h.time(ours), peer, best, 0, target});
}

template <class T, int Threads, class Ours>
void beside_block_reduce(harness& h, const std::string& name) {
  using usual = cub_block<T, Threads, cub::BLOCK_REDUCE_WARP_REDUCTIONS>;
  using raking = cub_block<T, Threads, cub::BLOCK_REDUCE_RAKING>;
  using commuting = cub_block<T, Threads, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>;
  compare<T, Threads, Ours, usual>(h, name, "CUB", 0.97);
  compare<T, Threads, Ours, usual, raking, commuting>(h, name, "CUB's best algorithm", 0);
}

template <class T, int Threads>
void block_sums(harness& h, const std::string& type) {
  const std::string name =
      "kernel: block sum " + type + ", " + std::to_string(Threads) + " threads";
  beside_block_reduce<T, Threads, our_block<T>>(h, name);
  beside_block_reduce<T, Threads, our_known_block<T, Threads>>(h, name + ", known size");
}

template <class T, int Threads>
void block_scans(harness& h, const std::string& type) {
  using ours = our_block_scan<T, Threads>;
  using usual = cub_block_scan<T, Threads, cub::BLOCK_SCAN_RAKING>;
  using by_waves = cub_block_scan<T, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  const std::string name =
      "kernel: block scan " + type + ", " + std::to_string(Threads) + " threads, known size";
  compare<T, Threads, ours, usual>(h, name, "CUB", 0.9);
  compare<T, Threads, ours, usual, by_waves>(h, name, "CUB's best algorithm", 0);
}

template <class T>
void of_type(harness& h, const std::string& type) {
  const std::string name = "kernel: wave sum " + type;
  compare<T, 256, our_wave<T>, cub_wave<T, 256>>(h, name, "CUB", 0.97);
  compare<T, 256, our_known_wave<T, 256>, cub_wave<T, 256>>(h, name + ", known block size", "CUB",
                                                            0.97);
  block_sums<T, 256>(h, type);
  block_sums<T, 1024>(h, type);
  compare<T, 256, our_wave_scan<T, 256>, cub_wave_scan<T, 256>>(
      h, "kernel: wave scan " + type + ", known block size", "CUB", 0.9);
  block_scans<T, 256>(h, type);
  block_scans<T, 1024>(h, type);
}

}  // namespace

void groups(harness& h) {
  of_type<float>(h, "float32");
  of_type<double>(h, "float64");
  of_type<std::uint32_t>(h, "uint32");
}

}  // namespace bench
