// Outputs of up to eight values, in any layout: each is one thread's work.
//
// So few bytes would not keep the memory busy, so a thread loads for several outputs before it
// reduces any: eight outputs of up to two values, four of up to four, or two of up to eight.
#pragma once

#include <lanefold/gpu/line.hpp>
#include <lanefold/gpu/team.hpp>
#include <lanefold/gpu/tuning.hpp>

namespace lanefold::detail {

template <class Job>
struct threads_kernel {
  using tune = tuning<typename Job::source_type, typename Job::reducer_type>;

  Job job;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = job.work;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    const int64_t first = place * work.outputs_per_wave + wave.rank();
    const int outputs = at_most(work.outputs - first, work.outputs_per_wave - wave.rank());
    if (work.length == 0) {
      LF_DETAIL_ROLLED
      for (int k = 0; k < outputs; k += Port::wave_size) {
        job.write(job.axes.output_offsets(first + k), job.task.nothing());
      }
      return;
    }
    if constexpr (tune::thread_values > 0) {
      if (work.length <= 2) return _reduce<2, Port::wave_size>(first, outputs);
      if (work.length <= 4) return _reduce<4, Port::wave_size>(first, outputs);
    }
    _reduce<max_thread_length, Port::wave_size>(first, outputs);
  }

 private:
  /// Outputs `first + k` for every `Stride`-th k below `outputs`.
  template <int Length, int Stride>
  LF_INLINE void _reduce(int64_t first, int outputs) const {
    constexpr int batch = greater(tune::thread_values / Length, 1);
    const auto length = static_cast<int>(job.work.length);
    int done = 0;
    // The usual layout, where an output's place is a multiplication.
    if (batch > 1 && job.axes.rank == 2) {
      const auto offsets = [&](int k) {
        return job.axes.template offsets<Job::offsets_type::size()>(first + k, 0, 1);
      };
      LF_DETAIL_ROLLED
      for (; done + (batch - 1) * Stride < outputs; done += batch * Stride) {
        const auto loaded = make_array<batch>([&](int k) {
          return load_each<Length>(job.source.moved(offsets(done + k * Stride).items), 0, length);
        });
        LF_DETAIL_UNROLL
        for (int k = 0; k < batch; ++k) _finish(offsets(done + k * Stride), loaded[k], length);
      }
    }
    LF_DETAIL_ROLLED
    for (; done < outputs; done += Stride) {
      const auto offsets = job.axes.output_offsets(first + done);
      _finish(offsets, job.line_at(offsets).template load_scalars<Length>(0, length), length);
    }
  }

  template <class Values>
  LF_INLINE void _finish(const typename Job::offsets_type& offsets, const Values& values,
                         int length) const {
    job.write(offsets, job.task.finish(reduce_tile(job.task.reducer, values, 0, length)));
  }
};

}  // namespace lanefold::detail
