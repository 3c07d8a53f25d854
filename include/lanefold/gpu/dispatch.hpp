// The back end of every executor that runs the GPU kernels. Host code only.
#pragma once

#include <lanefold/core/reduce.hpp>
#include <lanefold/gpu/kernels.hpp>
#include <lanefold/gpu/scheduler.hpp>

namespace lanefold::detail {

/// `Queue` is one call's use of an executor. It has:
///
///   facts()                                 the device's
///   reserve(tickets, slot_bytes)            scratch, which is the call's until it has launched
///   launch(blocks, kernel)
///   result_slot(bytes), wait()              memory that the host can read once it has waited
template <class Executor, class Queue>
struct kernel_backend {
  template <class Request>
  static void execute(const Executor& executor, const Request& call, const plan& shape) {
    if (shape.outputs == 0) return;
    Queue queue(executor);
    const auto launch_into = [&](const auto& sink) {
      _launch<typename Request::cut_type, Request::capacity>(queue, call, shape, call.source,
                                                             call.task, sink);
    };
    if constexpr (requires { call.sink.receive(nullptr); }) {
      using result = typename Request::task_type::result;
      void* const slot = queue.result_slot(call.sink.bytes());
      launch_into(array_sink<result>{static_cast<result*>(slot)});
      queue.wait();
      call.sink.receive(slot);
    } else {
      launch_into(call.sink);
    }
  }

 private:
  /// Only the kernels that a `Cut` can reach are compiled.
  template <class Cut, int Capacity, class Source, class Task, class Sink>
  static void _launch(Queue& queue, const request& call, const plan& shape, const Source& source,
                      const Task& task, const Sink& sink) {
    using R = typename Task::reducer_type;
    constexpr bool segmented = same<Cut, between_offsets>;
    using tune =
        conditional_t<keeps_shape<Cut>,
                      conditional_t<scans<Cut>, prefix_tuning<Source, R>, window_tuning<Source, R>>,
                      conditional_t<segmented, segment_tuning<Source, R>, tuning<Source, R>>>;
    using parameter_type = conditional_t<segmented, segments_parameter<Source, Task, Sink>,
                                         axes_parameter<Source, Task, Sink, Capacity>>;
    const schedule work = make_schedule(shape, tune::facts, queue.facts());
    const std::size_t slot_bytes = work.slots * sizeof(typename Task::state);
    const meeting_space space = work.tickets == 0 && work.slots == 0
                                    ? meeting_space{}
                                    : queue.reserve(work.tickets, slot_bytes);
    parameter_type parameter{{source.along(shape.innermost().stride), task, sink}, {}};
    fill_frame(static_cast<typename parameter_type::frame_type*>(&parameter),
               {Sink::arrays, Capacity}, call, shape, work, space);

    const auto start = [&](const auto& kernel) {
      queue.launch(blocks_of(work, tune::facts, queue.facts()), kernel);
    };
    if constexpr (segmented) {
      start(segments_kernel<parameter_type>{parameter});
    } else if constexpr (scans<Cut>) {
      start(prefixes_kernel<parameter_type, same<Cut, typed_prefixes<true>>>{parameter});
    } else if constexpr (same<Cut, into_windows>) {
      if constexpr (tune::held > 0) {
        if (work.kernel == kernel_kind::windows)
          return start(windows_kernel<parameter_type>{parameter});
      }
      start(long_windows_kernel<parameter_type>{parameter});
    } else if constexpr (same<Cut, into_subtrees>) {
      start(forest_kernel<parameter_type>{parameter});
    } else {
      if constexpr (same<Cut, along_axes>) {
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
};

}  // namespace lanefold::detail
