// Planning a launch, apart from performing it. Host code only, and none of it needs a GPU.
#pragma once

#include <lanefold/core/offsets.hpp>
#include <lanefold/core/plan.hpp>
#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/tuning.hpp>
#include <lanefold/gpu/window.hpp>

namespace lanefold::detail {

struct device_facts {
  int wave_size;
  int processors;
};

divider make_divider(int64_t divisor);

/// Chooses the kernel for a plan, and cuts the work. One output always takes the rows kernel.
schedule schedule_axes(const plan& shape, const kernel_facts& kernel, const device_facts& device);
/// For the forest kernel, over a whole plan that is not empty and starts at `first` in its
/// sequence.
schedule schedule_forest(const plan& shape, int64_t first, kernel_facts kernel,
                         const device_facts& device);
schedule schedule_segments(const segments& all, const kernel_facts& kernel,
                           const device_facts& device);

/// The greatest bits of an offset that is neither negative nor past the end.
uint64_t sound_limit(const segments& all);

/// The hull of the elements at `data` + [least, greatest].
hull make_hull(const void* data, std::size_t element_size, int64_t least, int64_t greatest);
/// The hull of input `array` of a plan.
hull make_hull(const void* data, std::size_t element_size, const plan& shape, int array);

}  // namespace lanefold::detail
