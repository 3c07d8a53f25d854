// What lanefold is measured against. Each splits its work evenly over `threads` OpenMP threads.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bench {

inline constexpr int read_styles = 6;
/// Reads every byte, in one of the ways that is fastest on some processor.
std::uint64_t read_all(const void* data, std::size_t bytes, int threads, int style);

/// One thread, with as many vector accumulators as hide the adder's latency.
float unrolled_sum(const float* data, std::int64_t size);

float standard_sum(const float* data, std::int64_t size, int threads);
float openmp_sum(const float* data, std::int64_t size, int threads);
float openmp_max(const float* data, std::int64_t size, int threads);
float openmp_min(const float* data, std::int64_t size, int threads);
float eigen_sum(const float* data, std::int64_t size, int threads);
float eigen_max(const float* data, std::int64_t size, int threads);
float eigen_min(const float* data, std::int64_t size, int threads);
std::int64_t eigen_argmax(const float* data, std::int64_t size, int threads);
std::int64_t eigen_argmin(const float* data, std::int64_t size, int threads);

/// Sums the middle axis of a row-major array.
void eigen_sum_axis(const float* data, std::int64_t outer, std::int64_t length, std::int64_t inner,
                    float* out, int threads);

}  // namespace bench
