#include "cpu/highway.hpp"

#include <hwy/targets.h>

#include <atomic>
#include <lanefold/core/error.hpp>
#include <lanefold/cpu/clones.hpp>
#include <lanefold/cpu/targets.hpp>

namespace lanefold::detail {
namespace {

/// One of Highway's bits, or 0.
std::atomic<int64_t> forced_target{0};

/// Those that are compiled and that the machine runs. Highway gives better targets lower bits.
int64_t usable_targets() {
  static const int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  return targets;
}

void force(int64_t target) {
  forced_target = target;
  hwy::SetSupportedTargetsForTest(target);
  hwy::GetChosenTarget().Update(target != 0 ? target : usable_targets());
}

}  // namespace

on_cpu::clone on_cpu::widest_clone() {
  const int64_t forced = forced_target.load(std::memory_order_relaxed);
  const int64_t targets = forced != 0 ? forced : usable_targets();
  if ((targets & HWY_AVX3) != 0) return clone::avx512;
  return (targets & HWY_AVX2) != 0 ? clone::avx2 : clone::baseline;
}

std::vector<std::string> cpu_targets() {
  std::vector<std::string> names;
  for (int64_t rest = usable_targets(); rest != 0; rest &= rest - 1) {
    names.emplace_back(hwy::TargetName(rest & -rest));
  }
  return names;
}

forced_cpu_target::forced_cpu_target(const std::string& name) : _previous(forced_target) {
  for (int64_t rest = usable_targets(); rest != 0; rest &= rest - 1) {
    if (name == hwy::TargetName(rest & -rest)) {
      force(rest & -rest);
      return;
    }
  }
  refuse("this machine has no target ", name);
}

forced_cpu_target::~forced_cpu_target() { force(_previous); }

}  // namespace lanefold::detail
