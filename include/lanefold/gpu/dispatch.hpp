// The back end of every executor that runs the GPU kernels. Host code only.
#pragma once

#include <lanefold/core/reduce.hpp>
#include <lanefold/gpu/frames.hpp>
#include <lanefold/gpu/kernels.hpp>

namespace lanefold::detail {

/// `Queue` is one call's use of an executor. It has:
///
///   facts()                                 the device's
///   reserve(tickets, slot_bytes)            scratch, which is the call's until it has launched
///   launch(blocks, kernel)
///   result_slot(bytes), wait()              memory that the host can read once it has waited
template <class Executor, class Queue>
struct kernel_backend {
  template <int Capacity, class Source, class Task>
  static auto reduce(const Executor& executor, const plan& shape, const Source& source,
                     const Task& task) {
    using result = typename Task::result;
    Queue queue(executor);
    auto* slot = static_cast<result*>(queue.result_slot(sizeof(result)));
    _launch<false, Capacity>(queue, shape, source, task, array_sink<result>{slot});
    queue.wait();
    return result(*slot);
  }

  template <int Capacity, class Source, class Task>
  static void reduce_forest(const Executor& executor, const plan& shape, const Source& source,
                            const Task& task, int64_t first, std::span<std::byte> roots) {
    using state = typename Task::state;
    using tune = tuning<Source, typename Task::reducer_type>;
    Queue queue(executor);
    void* const slots = queue.result_slot(roots.size());
    const schedule work = schedule_forest(shape, first, tune::facts, queue.facts());
    const auto job = _job<false, Capacity>(queue, work, shape, source, task,
                                           array_sink<state>{static_cast<state*>(slots)});
    _start(queue, forest_kernel<plain_t<decltype(job)>>{job});
    queue.wait();
    std::copy_n(static_cast<const std::byte*>(slots), roots.size(), roots.data());
  }

  template <int Capacity, class Source, class Task, class Sink>
  static void reduce_into(const Executor& executor, const plan& shape, const Source& source,
                          const Task& task, const Sink& sink) {
    Queue queue(executor);
    _launch<false, Capacity>(queue, shape, source, task, sink);
  }

  template <class Source, class Task, class Sink>
  static void reduce_axes(const Executor& executor, const plan& shape, const Source& source,
                          const Task& task, const Sink& sink) {
    Queue queue(executor);
    _launch<true, max_rank>(queue, shape, source, task, sink);
  }

  template <class Source, class Task, class Sink>
  static void reduce_segments(const Executor& executor, const segments& all, const Source& source,
                              const Task& task, const Sink& sink, const int64_t* sink_strides) {
    if (all.count == 0) return;
    using kernel = segments_kernel<segments_job<Source, Task, Sink>>;
    Queue queue(executor);
    const schedule work = schedule_segments(all, kernel::tune::facts, queue.facts());
    kernel call{{{source, task, sink}, {{}, work, _reserve<Task>(queue, work), {}, 0, {}}}};
    set_segments(call.job, all, std::span(sink_strides, Sink::arrays));
    for_each_array(source, [&](int k, const auto& array) {
      call.job.hulls[k] = make_hull(array.data, sizeof(*array.data), array.step, all);
    });
    _start(queue, call);
  }

 private:
  template <class Task>
  static scratch _reserve(Queue& queue, const schedule& work) {
    if (work.tickets == 0) return {};
    return queue.reserve(work.tickets, work.slots * sizeof(typename Task::state));
  }

  template <class Kernel>
  static void _start(Queue& queue, const Kernel& kernel) {
    const int waves_per_block = Kernel::tune::threads / queue.facts().wave_size;
    queue.launch(divide_up(kernel.job.work.waves, waves_per_block), kernel);
  }

  template <bool ManyOutputs, int Capacity, class Source, class Task, class Sink>
  static auto _job(Queue& queue, const schedule& work, const plan& shape, const Source& source,
                   const Task& task, const Sink& sink) {
    using job_type = axes_job<Source, Task, Sink, Capacity>;
    const Source along_values = source.along(shape.reduced[shape.reduced_rank - 1].stride);
    job_type job{{along_values, task, sink}, {{}, work, _reserve<Task>(queue, work), {}}};
    for_each_array(source, [&](int k, const auto& array) {
      job.hulls[k] = make_hull(array.data, sizeof(*array.data), shape, k);
    });
    // `reduce` adds an output that the plan does not know of.
    set_axes(job.axes, shape, Source::arrays + (ManyOutputs ? Sink::arrays : 0));
    return job;
  }

  template <bool ManyOutputs, int Capacity, class Source, class Task, class Sink>
  static void _launch(Queue& queue, const plan& shape, const Source& source, const Task& task,
                      const Sink& sink) {
    using tune = tuning<Source, typename Task::reducer_type>;
    const schedule work = schedule_axes(shape, tune::facts, queue.facts());
    const auto job = _job<ManyOutputs, Capacity>(queue, work, shape, source, task, sink);
    using job_type = plain_t<decltype(job)>;
    if constexpr (ManyOutputs) {
      switch (work.kernel) {
        case kernel_kind::threads:
          return _start(queue, threads_kernel<job_type>{job});
        case kernel_kind::columns:
          return _start(queue, columns_kernel<job_type>{job});
        case kernel_kind::pieces:
          return _start(queue, pieces_kernel<job_type, tune::piece>{job});
        case kernel_kind::half_pieces:
          if constexpr (tune::half_piece > 0) {
            return _start(queue, pieces_kernel<job_type, tune::half_piece>{job});
          }
          break;
        default:
          break;
      }
    }
    _start(queue, rows_kernel<job_type>{job});
  }
};

}  // namespace lanefold::detail
