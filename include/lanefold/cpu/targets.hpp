// The instruction sets that `lf::cpu` chooses among at run time. Tests force each in turn.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lanefold::detail {

/// The names of those that this machine runs, best first.
std::vector<std::string> cpu_targets();

/// While it lives, every call in the process uses the kernels of one of `cpu_targets()`, and the
/// widest clone of the portable loops that such a machine could run. No call may be under way when
/// it is made or destroyed.
class forced_cpu_target {
 public:
  explicit forced_cpu_target(const std::string& name);
  ~forced_cpu_target();
  forced_cpu_target(const forced_cpu_target&) = delete;
  forced_cpu_target& operator=(const forced_cpu_target&) = delete;

 private:
  std::int64_t _previous;
};

}  // namespace lanefold::detail
