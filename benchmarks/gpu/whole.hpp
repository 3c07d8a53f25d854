// Timing one whole-array reduction of 1 GiB, and CUB's calls beside it.
#pragma once

#include <cub/device/device_reduce.cuh>

#include "harness.hpp"

namespace bench {

/// Checks `op` against the CPU's bits, and times it. The view starts `skip` elements in.
template <class T, class Op>
double time_whole(harness& h, const std::string& name, const Op& op, int skip = 0) {
  using result = lf::result_t<Op, T>;
  constexpr int64_t count = gib / sizeof(T);
  const launch work = [&](int copy) {
    lf::reduce_into(h.gpu, lf::view(h.input<T>(copy) + skip, count), op, h.output<result>());
  };
  h.run_once<result>(work);
  const result expected = lf::reduce(lf::cpu{}, lf::view(h.on_host<T>() + skip, count), op);
  require(same_bits(h.result<result>(), expected), name);
  return h.time(work);
}

/// CUB's sum, with its scratch allocated beforehand and a 32-bit count, which is its faster path.
template <class T, class Result>
void cub_sum(const harness& h, const T* input, int64_t count, Result* output) {
  std::size_t bytes = gib;
  check(cub::DeviceReduce::Sum(h.spare(), bytes, input, output, static_cast<int>(count),
                               h.gpu.stream()));
}

template <class T, class Result = T>
double time_cub_sum(const harness& h, int skip = 0) {
  return h.time(
      [&](int copy) { cub_sum(h, h.input<T>(copy) + skip, gib / sizeof(T), h.output<Result>()); });
}

}  // namespace bench
