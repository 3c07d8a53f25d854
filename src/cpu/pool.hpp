// The process's one pool of threads.
#pragma once

#include <cstdint>

namespace lanefold::detail::on_cpu {

/// The processors that this process may use, by its affinity and its control groups' quotas.
int usable_cores();

/// The most threads of a call that sets no limit: the usable cores, or `OMP_NUM_THREADS` if that is
/// fewer. Dask, joblib and torchrun set that variable in their workers.
int default_threads();

/// The groups' quota, from the given list of groups and root of their files. 0 if there is none.
int quota_cores(const char* membership, const char* root);

/// Where share `k` starts, if `total` things are cut into `shares` that differ by one at most.
constexpr std::int64_t share_start(std::int64_t total, std::int64_t k, std::int64_t shares) {
  return total / shares * k + total % shares * k / shares;
}

/// How many of the pool's threads have just had work, and would start on more at once.
int awake_helpers();

void execute_items(int threads, std::int64_t items, void (*body)(const void*, std::int64_t),
                   const void* context);

/// Calls `body(item)` for each item below `items`, on up to `threads` threads, the caller among
/// them, in the standard float mode. If the pool is busy the caller does it all. The first
/// exception stops the rest, and is thrown here once no thread is at work.
template <class Body>
void parallel_for(int threads, std::int64_t items, const Body& body) {
  const auto erased = [](const void* context, std::int64_t item) {
    (*static_cast<const Body*>(context))(item);
  };
  execute_items(threads, items, erased, &body);
}

}  // namespace lanefold::detail::on_cpu
