#if defined(__linux__)
#include <sched.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

#include "cpu/pool.hpp"

namespace lanefold::detail::on_cpu {
namespace {

int allowed_cores() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

/// The smaller of two limits, where 0 is none.
int tighter(int a, int b) { return a == 0 || b == 0 ? a + b : std::min(a, b); }

/// A quota of "max" or -1, or a missing file, is none.
int group_quota(const std::string& folder, bool unified) {
  long quota = 0, period = 0;
  if (unified) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>((quota + period - 1) / period) : 0;
}

/// The variable may be a list, whose first entry is for the outermost level. Anything but a
/// positive number is no limit.
int openmp_limit() {
  const char* const text = std::getenv("OMP_NUM_THREADS");
  int threads = 0;
  if (text != nullptr) std::istringstream(text) >> threads;
  return std::max(threads, 0);
}

}  // namespace

int quota_cores(const char* membership, const char* root) {
  int cores = 0;
  std::ifstream groups(membership);
  std::string number, controllers, path;
  while (getline(groups, number, ':') && getline(groups, controllers, ':') &&
         getline(groups, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A parent's quota binds too, and a container sees its own group as the root.
    for (;; path.resize(path.rfind('/'))) {
      cores = tighter(cores, group_quota(root + (unified ? path : "/cpu" + path), unified));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return cores;
}

int usable_cores() {
  // Affinity is read afresh: it is cheap, and a forked worker often narrows it.
  static const int quota = quota_cores("/proc/self/cgroup", "/sys/fs/cgroup");
  return std::max(tighter(allowed_cores(), quota), 1);
}

int default_threads() {
  static const int limit = openmp_limit();
  return tighter(usable_cores(), limit);
}

}  // namespace lanefold::detail::on_cpu
