// One-pass statistics, fused and masked reductions, and exact sums.
#include <cub/version.cuh>

#include "whole.hpp"

#if CUB_VERSION >= 300100
#include <cuda/execution>
#include <cuda/memory_resource>
#include <cuda/stream_ref>
#endif

namespace bench {
namespace {

template <class T, class Op>
void one(harness& h, const std::string& name, const Op& op, double target = 0) {
  if (!h.wants(name)) return;
  h.fill<T>();
  h.report({.name = name,
            .bytes = gib,
            .seconds = time_whole<T>(h, name, op),
            .ceiling_target = target});
}

template <class T>
void exact(harness& h, const std::string& type) {
  for (const spread how : {spread::normal, spread::every_exponent}) {
    const std::string name =
        "exact: exact_sum " + type + (how == spread::normal ? ", normal" : ", every exponent");
    if (!h.wants(name)) continue;
    h.fill<T>(how);
    const double seconds = time_whole<T>(h, name, lf::exact_sum);
    h.report({name, gib, seconds, "CUB's plain sum", time_cub_sum<T>(h), 0, 1 / 1.05});
#if CUB_VERSION >= 300100
    namespace execution = cuda::execution;
    const cuda::std::execution::env environment{
        cuda::stream_ref{h.gpu.stream()}, execution::require(execution::determinism::gpu_to_gpu)};
    h.report({name, gib, seconds, "CUB's gpu_to_gpu sum", h.time([&](int copy) {
                check(cub::DeviceReduce::Sum(h.input<T>(copy), h.output<T>(),
                                             static_cast<int>(gib / sizeof(T)), environment));
              })});
#endif
  }
}

}  // namespace

void statistics(harness& h) {
  const auto four = lf::fuse(lf::min, lf::max, lf::mean, lf::variance);
  one<float>(h, "statistics: mean float32", lf::mean);
  one<float>(h, "statistics: variance float32", lf::variance, 0.92);
  one<float>(h, "statistics: min, max, mean and variance float32", four, 0.92);
  one<float>(h, "statistics: norm2 float32", lf::norm2);
  one<float>(h, "statistics: skip_nan(sum) float32", lf::skip_nan(lf::sum));
  one<float>(h, "statistics: skip_nan(variance) float32", lf::skip_nan(lf::variance));
  one<lf::bfloat16>(h, "statistics: variance bfloat16", lf::variance);
  one<double>(h, "statistics: variance float64", lf::variance);
  one<double>(h, "statistics: norm2 float64", lf::norm2);
  exact<float>(h, "float32");
  exact<double>(h, "float64");
}

}  // namespace bench
