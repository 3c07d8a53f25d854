// The executor for this machine's processors. Only what depends on a call's types is here: the
// loops over one tile. The compiled library does the rest.
#pragma once

#include <lanefold/core/reduce.hpp>
#include <lanefold/cpu/sheet_steps.hpp>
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

template <bool Across, class R, class Task, class Sink>
void write_job_results(const job& work, states roots, int count, const spacing* places) {
  const auto& task = *static_cast<const Task*>(work.task);
  const auto& sink = *static_cast<const Sink*>(work.sink);
  if constexpr (Across && Sink::arrays == 1) {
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

/// The functions that build the tree. With one output no tile lies across, so less is compiled. The
/// arguments must outlive the job.
template <bool ManyOutputs, class R, class Source>
job job_for(const R& reducer, const Source& source) {
  constexpr bool across = ManyOutputs && demands_for<R, Source>.across;
  job work;
  work.needs = demands_for<R, Source>;
  work.needs.across = across;
  work.reducer = &reducer;
  work.source = &source;
  work.reduce = reduce_job_tile<across, R, Source>;
  work.combine = combine_job_states<across, R>;
  return work;
}

/// The same for arrays of states.
template <class R>
job join_job_for(const R& reducer) {
  using state = typename R::state;
  job work;
  work.needs = {
      1,     sizeof(state), greater<int>(alignof(state), cache_line_bytes), sizeof(state), true,
      false, false};
  work.reducer = &reducer;
  work.combine = combine_job_states<true, R>;
  work.has_one_plane = has_one_plane<R>();
  work.unpack = [](const job& /*self*/, const std::byte* from, int count, states out) {
    baseline_clone([=] {
      const auto* const all = reinterpret_cast<const state*>(from);
      const states to = out;
      const int64_t size = count;
      LF_DETAIL_INDEPENDENT
      for (int64_t k = 0; k < size; ++k) write_state<R>(to, k, all[k]);
    });
  };
  return work;
}

}  // namespace detail::on_cpu

template <>
struct detail::backend<cpu> {
  static void check(const cpu& executor, const request& call, const plan& /*shape*/) {
    require_host_memory(call);
    if (executor.threads < 0) refuse("threads is ", executor.threads, ", and cannot be negative");
  }

  template <class Request>
  static void execute(const cpu& executor, const Request& call, const plan& shape) {
    using R = typename Request::task_type::reducer_type;
    if constexpr (needs_places<typename Request::cut_type, R>) {
      using source = typename Request::source_type;
      _execute(executor, call, shape, placed_leaf<R>{call.task.reducer},
               joined_source<place_values, array_source<int64_t>, source>{{}, call.source});
    } else {
      _execute(executor, call, shape, call.task.reducer, call.source);
    }
  }

  static constexpr bool allocates_on_gpu = false;
  static std::shared_ptr<void> allocate(const cpu& /*executor*/, std::size_t bytes) {
    return on_cpu::allocate_large(bytes);
  }
  static void sort_keys(const cpu& executor, const request& /*call*/, const plan& shape) {
    on_cpu::sort_keys(shape, executor.threads);
  }

 private:
  template <class Request, class R, class Source>
  static void _execute(const cpu& executor, const Request& call, const plan& shape,
                       const R& reducer, const Source& source) {
    using task = typename Request::task_type;
    using cut = typename Request::cut_type;
    constexpr bool many = cuts_axes<cut> || same<cut, between_offsets> || cuts_buckets<cut>;
    constexpr bool across =
        keeps_shape<cut> || same<cut, from_states> ||
        (many && on_cpu::demands_for<R, array_source<typename R::value>>.across);
    on_cpu::job work = [&] {
      if constexpr (keeps_shape<cut>) {
        return on_cpu::sheet_job_for<scans<cut>>(reducer, source);
      } else if constexpr (same<cut, from_states>) {
        return on_cpu::join_job_for(reducer);
      } else {
        return on_cpu::job_for<many>(reducer, source);
      }
    }();
    work.threads = executor.threads;
    work.sink = &call.sink;
    work.write = on_cpu::write_job_results<across, R, task, typename Request::sink_type>;
    work.wants_places = needs_places<cut, typename task::reducer_type>;
    on_cpu::execute(work, call, shape);
  }
};

}  // namespace lanefold
