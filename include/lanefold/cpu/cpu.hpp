// The executor for this machine's processors. Only what depends on a call's types is here: the
// loops over one tile. The compiled library does the rest.
#pragma once

#include <lanefold/core/reduce.hpp>
#include <lanefold/cpu/walk.hpp>

namespace lanefold {

struct cpu {
  /// The most threads that a call uses, the caller's included. 0 is all that the process may use,
  /// or `OMP_NUM_THREADS` if that is fewer.
  int threads = 0;
};

namespace detail::on_cpu {

template <class R, class Source>
inline constexpr demands demands_for =
    demands_of<R, decltype(reader_of(declared<Source>(), nullptr))>();

template <bool Across, class R, class Source>
void reduce_job_tile(const job& work, tile& shape, const operand* arrays, states out) {
  walk<demands_for<R, Source>.tile_values, Across>(
      *static_cast<const R*>(work.reducer), shape,
      reader_of(*static_cast<const Source*>(work.source), arrays), out);
}

template <bool Across, class R>
void combine_job_states(const job& work, states left, states right, int count) {
  combine_leaves<Across>(*static_cast<const R*>(work.reducer), left, right, count);
}

template <class Task, class Sink>
void write_job_results(const job& work, states roots, int count, const spacing* places) {
  using R = typename Task::reducer_type;
  const auto& task = *static_cast<const Task*>(work.task);
  const auto& sink = *static_cast<const Sink*>(work.sink);
  if constexpr (Sink::arrays == 1 && demands_for<R, array_source<typename R::value>>.across) {
    if (roots.data != nullptr && places->list == nullptr && places->stride == 1) {
      return baseline_clone([=, &task, origin = places->origin] {
        const Sink to = sink;
        const states from = roots;
        const int64_t first = origin, size = count;
        LF_DETAIL_INDEPENDENT
        for (int64_t k = 0; k < size; ++k) {
          const int64_t at = first + k;
          to.write(&at, task.finish(read_state<R>(from, k)));
        }
      });
    }
  }
  for (int k = 0; k < count; ++k) {
    int64_t at[greater(Sink::arrays, 1)] = {};
    for (int a = 0; a < Sink::arrays; ++a) at[a] = places[a][k];
    sink.write(at, roots.data != nullptr ? task.finish(read_state<R>(roots, k)) : task.nothing());
  }
}

/// With one output no tile runs across, so less is compiled. The arguments must outlive the job.
template <bool ManyOutputs, class R, class Source>
job job_for(const cpu& executor, const R& reducer, const Source& source) {
  constexpr bool across = ManyOutputs && demands_for<R, Source>.across;
  job work;
  work.needs = demands_for<R, Source>;
  work.needs.across = across;
  work.threads = executor.threads;
  work.inputs = Source::arrays;
  work.outputs = 0;
  describe(source, work.input);
  work.reducer = &reducer;
  work.source = &source;
  work.reduce = reduce_job_tile<across, R, Source>;
  work.combine = combine_job_states<across, R>;
  return work;
}

template <class Source, class Task, class Sink>
job job_for(const cpu& executor, const Source& source, const Task& task, const Sink& sink) {
  job work = job_for<true>(executor, task.reducer, source);
  work.outputs = Sink::arrays;
  work.task = &task;
  work.sink = &sink;
  work.write = write_job_results<Task, Sink>;
  return work;
}

}  // namespace detail::on_cpu

template <>
struct detail::backend<cpu> {
  static void check(const cpu& executor, std::span<const layout> arrays) {
    require_host_memory(arrays);
    if (executor.threads < 0) refuse("threads is ", executor.threads, ", and cannot be negative");
  }

  template <int Capacity, class Source, class Task>
  static auto reduce(const cpu& executor, const plan& whole, const Source& source,
                     const Task& task) {
    return in_standard_float_mode([&] {
      if (whole.length == 0) return task.nothing();
      on_cpu::buffer<typename Task::state, 1> root;
      on_cpu::run_whole(on_cpu::job_for<false>(executor, task.reducer, source), whole,
                        root.as_states());
      return task.finish(on_cpu::read_state<typename Task::reducer_type>(root.as_states(), 0));
    });
  }

  template <int Capacity, class Source, class Task>
  static void reduce_forest(const cpu& executor, const plan& whole, const Source& source,
                            const Task& task, int64_t first, std::span<std::byte> roots) {
    const standard_float_mode mode;
    on_cpu::run_forest(on_cpu::job_for<false>(executor, task.reducer, source), whole, first,
                       roots.data());
  }

  template <int Capacity, class Source, class Task, class Sink>
  static void reduce_into(const cpu& executor, const plan& shape, const Source& source,
                          const Task& task, const Sink& sink) {
    const standard_float_mode mode;
    const int64_t origin[max_arrays] = {};
    sink.write(origin, reduce<1>(executor, shape, source, task));
  }

  template <class Source, class Task, class Sink>
  static void reduce_axes(const cpu& executor, const plan& shape, const Source& source,
                          const Task& task, const Sink& sink) {
    const standard_float_mode mode;
    on_cpu::run_axes(on_cpu::job_for(executor, source, task, sink), shape);
  }

  template <class Source, class Task, class Sink>
  static void reduce_segments(const cpu& executor, const segments& all, const Source& source,
                              const Task& task, const Sink& sink, const int64_t* strides) {
    const standard_float_mode mode;
    on_cpu::run_segments(on_cpu::job_for(executor, source, task, sink), all, strides);
  }
};

}  // namespace lanefold
