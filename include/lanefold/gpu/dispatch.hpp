// The back end of every executor that runs the GPU kernels. Host code only.
#pragma once

#include <lanefold/core/reduce.hpp>
#include <lanefold/gpu/partition.hpp>

namespace lanefold::detail {

/// Whether a source has no generator.
template <class Source>
inline constexpr bool is_stored = false;
template <class T>
inline constexpr bool is_stored<array_source<T>> = true;
template <class Join, class A, class B>
inline constexpr bool is_stored<joined_source<Join, A, B>> = is_stored<A> && is_stored<B>;

/// A source of that kind over other arrays.
template <class Source>
Source source_over(const layout* arrays) {
  if constexpr (requires { typename Source::join; }) {
    using first = decltype(Source::first);
    return {source_over<first>(arrays),
            source_over<decltype(Source::second)>(arrays + first::arrays)};
  } else {
    return {static_cast<const typename Source::value*>(arrays->data), 1};
  }
}

/// `Queue` is as for `launch_plan`. It also has `result_slot(bytes)`: memory that the host can read
/// once it has called `wait()`.
template <class Executor, class Queue>
struct kernel_backend {
  template <class Request>
  static void execute(const Executor& executor, const Request& call, const plan& shape) {
    using cut = typename Request::cut_type;
    if (shape.outputs == 0) return;
    Queue queue(executor);
    const auto launch_into = [&](const auto& sink) {
      launch_plan<cut, Request::capacity>(queue, call, shape, call.source, call.task, sink);
    };
    if constexpr (requires { call.sink.receive(nullptr); }) {
      using result = typename Request::task_type::result;
      void* const slot = queue.result_slot(call.sink.bytes());
      launch_into(array_sink<result>{static_cast<result*>(slot)});
      queue.wait();
      call.sink.receive(slot);
    } else if constexpr (same<cut, by_keys>) {
      _sort_and_launch(queue, call, shape);
    } else {
      if constexpr (same<cut, segments_along>) {
        if (shape.kind == plan_case::segments)
          return launch_plan<between_offsets, 1>(queue, call, shape, call.source, call.task,
                                                 call.sink);
      }
      launch_into(call.sink);
    }
  }

  // A template, so that only a program that makes an index compiles these kernels.
  template <class Request>
  static void sort_keys(const Executor& executor, const Request& call, const plan& shape) {
    Queue queue(executor);
    partition sort(call, shape, false);
    launch_partition(queue, sort);
  }

 private:
  template <class Request>
  static void _sort_and_launch(Queue& queue, const Request& call, const plan& shape) {
    using source = typename Request::source_type;
    constexpr bool may_move =
        is_stored<source> && !reads_index<typename Request::task_type::reducer_type>;
    partition sort(call, shape, may_move && shape.outputs == 1);
    launch_partition(queue, sort);
    if constexpr (may_move) {
      if (sort.sorted.kind == plan_case::segments) {
        const request moved{sort.sorted_inputs(), call.cut, call.op, call.outputs};
        return launch_plan<between_offsets, 1>(queue, moved, sort.sorted,
                                               source_over<source>(moved.inputs.data()), call.task,
                                               call.sink);
      }
    }
    launch_plan<by_index, Request::capacity>(queue, call, sort.sorted, call.source, call.task,
                                             call.sink);
  }
};

}  // namespace lanefold::detail
