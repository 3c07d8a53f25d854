// The executor for this machine's processors.
#pragma once

#include <lanefold/core/forest.hpp>
#include <lanefold/core/reduce.hpp>

namespace lanefold {

struct cpu {
  /// The most threads that a call uses, the caller's included. 0 is all that the process may use.
  int threads = 0;
};

template <>
struct detail::backend<cpu> {
  static void check(const cpu& executor, std::span<const layout> /*arrays*/) {
    if (executor.threads < 0) refuse("threads is ", executor.threads, ", and cannot be negative");
  }

  template <int Capacity, class Source, class Task>
  static auto reduce(const cpu&, const plan& plan, const Source& source, const Task& task) {
    return in_standard_float_mode([&] { return _one(plan, source, task); });
  }

  template <int Capacity, class Source, class Task, class Sink>
  static void reduce_into(const cpu&, const plan& plan, const Source& source, const Task& task,
                          const Sink& sink) {
    const standard_float_mode mode;
    for (int64_t k = 0; k < plan.outputs; ++k) {
      const auto at = _locate(plan.kept, plan.kept_rank, k);
      sink.write(at.data() + Source::arrays, _one(plan, source.moved(at.data()), task));
    }
  }

  template <class Source, class Task, class Sink>
  static void reduce_segments(const cpu&, const segments& all, const Source& source,
                              const Task& task, const Sink& sink, const int64_t* strides) {
    check_offsets(all);
    const standard_float_mode mode;
    for (int64_t k = 0; k < all.count; ++k) {
      int64_t at[max_arrays];
      for (int a = 0; a < max_arrays; ++a) at[a] = k * strides[a];
      const int64_t begin = all.offsets[k];
      sink.write(at, _tree(task, all.offsets[k + 1] - begin,
                           [&](int64_t i) { return source[begin + i]; }));
    }
  }

 private:
  static std::array<int64_t, max_arrays> _locate(const axis* axes, int rank, int64_t index) {
    std::array<int64_t, max_arrays> at{};
    for (int d = rank - 1; d >= 0; index /= axes[d--].extent) {
      for (int a = 0; a < max_arrays; ++a) at[a] += index % axes[d].extent * axes[d].stride[a];
    }
    return at;
  }
  template <class Task, class Value>
  static typename Task::result _tree(const Task& task, int64_t size, const Value& value) {
    if (size == 0) return task.nothing();
    forest<typename Task::state, 64> trees;
    for (int64_t i = 0; i < size; ++i) trees.push(task.reducer, task.reducer.lift(value(i), i));
    return task.finish(trees.root(task.reducer));
  }
  template <class Source, class Task>
  static typename Task::result _one(const plan& plan, const Source& source, const Task& task) {
    const Source line = source.along(plan.reduced[0].stride);
    return _tree(task, plan.length, [&](int64_t i) {
      if (plan.reduced_rank == 1) return line[i];
      return source.moved(_locate(plan.reduced, plan.reduced_rank, i).data())[0];
    });
  }
};

}  // namespace lanefold
