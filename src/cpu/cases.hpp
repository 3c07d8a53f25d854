// The steps of `execute`.
#pragma once

#include <lanefold/cpu/job.hpp>

namespace lanefold::detail::on_cpu {

// What `execute` does in each case of a plan. A forest is not empty, nor are prefixes or windows.
void execute_axes(const job& work, const plan& shape);
void execute_keys(job& work, const plan& unsorted);
/// For buckets that have no keys left to sort.
void execute_buckets(job& work, const plan& shape);
void execute_forest(const job& work, const plan& shape);
void execute_joins(const job& work, const plan& shape, const state_chain& chain);
void execute_prefixes(const job& work, const plan& shape);
void execute_windows(const job& work, const plan& shape);

/// `check_offsets`, on the job's threads.
void check_on_threads(const job& work, const segments& all);
/// Does segments with valid offsets, of the values along `line`.
void reduce_segments(const job& work, const segments& all, const axis& line,
                     const int64_t* output_strides);

}  // namespace lanefold::detail::on_cpu
