// Launches the kernel that does a plan. Host code only.
#pragma once

#include <lanefold/core/typed_request.hpp>
#include <lanefold/gpu/kernels.hpp>
#include <lanefold/gpu/scheduler.hpp>

namespace lanefold::detail {

template <class Cut, class Source, class R>
auto tuning_for() {
  if constexpr (scans<Cut>) {
    return type_tag<prefix_tuning<Source, R>>{};
  } else if constexpr (same<Cut, into_windows>) {
    return type_tag<window_tuning<Source, R>>{};
  } else if constexpr (same<Cut, from_states>) {
    return type_tag<join_tuning<typename R::state>>{};
  } else if constexpr (same<Cut, between_offsets>) {
    return type_tag<segment_tuning<Source, R>>{};
  } else if constexpr (cuts_buckets<Cut>) {
    return type_tag<bucket_tuning<Source, R, needs_places<Cut, R>>>{};
  } else {
    return type_tag<tuning<Source, R>>{};
  }
}

/// Only the kernels that a `Cut` can reach are compiled. `Queue` is one call's use of an executor:
///
///   facts()                        the device's
///   reserve(tickets, slot_bytes)   scratch, which is the call's until its next launch
///   reserve_for_keys(bytes)        scratch, which is the call's until its end
///   launch(blocks, kernel)
template <class Cut, int Capacity, class Queue, class Source, class Task, class Sink>
void launch_plan(Queue& queue, const request& call, const plan& shape, const Source& source,
                 const Task& task, const Sink& sink) {
  using R = typename Task::reducer_type;
  using tune = typename decltype(tuning_for<Cut, Source, R>())::type;
  constexpr bool segmented = same<Cut, between_offsets>;
  using parameter_type = conditional_t<
      segmented, segments_parameter<Source, Task, Sink>,
      conditional_t<cuts_buckets<Cut>, buckets_parameter<Source, Task, Sink, Capacity>,
                    conditional_t<same<Cut, from_states>, joins_parameter<Task, Sink>,
                                  axes_parameter<Source, Task, Sink, Capacity>>>>;
  const schedule work = make_schedule(shape, tune::facts, queue.facts());
  const std::size_t slot_bytes = work.slots * sizeof(typename Task::state);
  const meeting_space space = work.tickets == 0 && work.slots == 0
                                  ? meeting_space{}
                                  : queue.reserve(work.tickets, slot_bytes);
  parameter_type parameter{
      {source.along(shape.innermost().stride).from(skipped_by_source(shape)), task, sink}, {}};
  fill_frame(static_cast<typename parameter_type::frame_type*>(&parameter),
             {Sink::arrays, Capacity}, call, shape, work, space);

  const auto start = [&](const auto& kernel) {
    queue.launch(blocks_of(work, tune::facts, queue.facts()), kernel);
  };
  if constexpr (segmented) {
    start(segments_kernel<parameter_type>{parameter});
  } else if constexpr (cuts_buckets<Cut>) {
    start(buckets_kernel<parameter_type, needs_places<Cut, R>>{parameter});
  } else if constexpr (scans<Cut>) {
    start(prefixes_kernel<parameter_type, same<Cut, typed_prefixes<true>>>{parameter});
  } else if constexpr (same<Cut, into_windows>) {
    if constexpr (tune::held > 0) {
      if (work.kernel == kernel_kind::windows)
        return start(windows_kernel<parameter_type>{parameter});
    }
    start(long_windows_kernel<parameter_type>{parameter});
  } else if constexpr (same<Cut, from_states>) {
    start(joins_kernel<parameter_type>{parameter});
  } else if constexpr (same<Cut, into_subtrees>) {
    start(forest_kernel<parameter_type>{parameter});
  } else {
    if constexpr (cuts_axes<Cut>) {
      if (work.kernel == kernel_kind::threads)
        return start(threads_kernel<parameter_type>{parameter});
      if (work.kernel == kernel_kind::columns)
        return start(columns_kernel<parameter_type>{parameter});
      if (work.kernel == kernel_kind::pieces)
        return start(pieces_kernel<parameter_type, tune::piece>{parameter});
      if constexpr (tune::half_piece > 0) {
        if (work.kernel == kernel_kind::half_pieces) {
          return start(pieces_kernel<parameter_type, tune::half_piece>{parameter});
        }
      }
    }
    start(rows_kernel<parameter_type>{parameter});
  }
}

}  // namespace lanefold::detail
