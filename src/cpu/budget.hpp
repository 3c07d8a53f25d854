// The threads and the scratch that a job may take.
#pragma once

#include <lanefold/cpu/job.hpp>

namespace lanefold::detail::on_cpu {

/// The threads for so many times the least work that is worth one, by an executor's `threads`.
int threads_worth(int64_t worth, int most_threads);
/// The threads that a job of `values` values, in and out, is worth.
int threads_for(const job& work, int64_t values);

/// The scratch that all the threads may take for an input of `values`. With its small change, a
/// call stays under 1% of its input plus 4 MiB.
int64_t scratch_limit(const job& work, int64_t values);
/// As many of `threads` as stay within that, if each takes `bytes`.
int threads_that_fit(const job& work, int64_t values, int threads, int64_t bytes);

}  // namespace lanefold::detail::on_cpu
