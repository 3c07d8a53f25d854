// Planning a launch, apart from performing it. Host code only, and none of it needs a GPU.
#pragma once

#include <lanefold/core/plan.hpp>
#include <lanefold/gpu/cover.hpp>
#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/tuning.hpp>

namespace lanefold::detail {

struct device_facts {
  int wave_size;
  int processors;
};

divider make_divider(int64_t divisor);

/// Chooses the kernel for a plan, and shares out the work. One output always takes the rows kernel.
/// A forest is not empty.
schedule make_schedule(const plan& shape, const kernel_facts& kernel, const device_facts& device);

inline int64_t blocks_of(const schedule& work, const kernel_facts& kernel,
                         const device_facts& device) {
  return divide_up(work.waves, kernel.threads / device.wave_size);
}

/// The values by which a kernel's source has moved on. Along several axes, its frame skips them.
inline int64_t skipped_by_source(const plan& shape) {
  return shape.reduced_rank == 1 ? shape.skipped : 0;
}

/// The template arguments of a frame, beside the number of its request's inputs.
struct frame_facts {
  /// A result that goes back to the caller counts here, though the request has no such output.
  int outputs;
  int capacity;
};
/// Writes an `axes_frame`, a `segments_frame`, a `buckets_frame` or a `joins_frame`.
void fill_frame(void* frame, frame_facts type, const request& call, const plan& shape,
                const schedule& work, const meeting_space& space);

}  // namespace lanefold::detail
