#include <lanefold/core/error.hpp>
#include <lanefold/cpu/targets.hpp>

namespace lanefold::detail {

std::vector<std::string> cpu_targets() { return {"baseline"}; }

forced_cpu_target::forced_cpu_target(const std::string& name) : _previous(nullptr) {
  if (name != "baseline") refuse("this machine has no target ", name);
}
forced_cpu_target::~forced_cpu_target() { static_cast<void>(_previous); }

}  // namespace lanefold::detail
