// Outputs of a few values, in any layout: each is one thread's work.
//
// So few bytes would not keep the memory busy, so a thread loads for several outputs before it
// reduces any: for floats, eight outputs of up to two values, four of up to four, and so on.
#pragma once

#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/team.hpp>
#include <lanefold/gpu/tuning.hpp>

namespace lanefold::detail {

template <class Parameter>
struct threads_kernel {
  using tune = tuning_of<Parameter>;
  static constexpr int resident_threads = tune::other_residents;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = parameter.work;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    const int64_t first = place * work.outputs_per_wave + wave.rank();
    const int outputs = at_most(work.outputs - first, work.outputs_per_wave - wave.rank());
    if (work.length == 0) {
      LF_DETAIL_ROLLED
      for (int k = 0; k < outputs; k += Port::wave_size) {
        parameter.write(parameter.axes.output_offsets(first + k), parameter.task.nothing());
      }
      return;
    }
    const auto length = static_cast<int>(work.length);
    if constexpr (tune::thread_values > 0) {
      if (!parameter.axes.is_nested()) return _reduce<2, Port::wave_size>(first, outputs, length);
    }
    LF_DETAIL_ROLLED
    for (int k = 0; k < outputs; k += Port::wave_size) {
      const auto offsets = parameter.axes.output_offsets(first + k);
      _finish(offsets, parameter.sequence_at(offsets).template load_scalars<tiny_length>(0, length),
              length);
    }
  }

 private:
  /// Outputs `first + k` for every `Stride`-th k below `outputs`. `Length` doubles until it
  /// suffices.
  template <int Length, int Stride>
  LF_INLINE void _reduce(int64_t first, int outputs, int length) const {
    if constexpr (Length < tune::thread_values) {
      if (length > Length) return _reduce<2 * Length, Stride>(first, outputs, length);
    }
    // Saying so spares the tests of the first half.
    length = greater(length, Length == 2 ? 1 : Length / 2 + 1);
    constexpr int batch = thread_batch(tune::thread_values, Length);
    LF_DETAIL_ROLLED
    for (int done = 0; done < outputs; done += batch * Stride) {
      // Past the end, the last output is loaded again and not written.
      const auto loaded = make_array<batch>([&](int k) {
        const auto offsets =
            parameter.axes.output_offsets(first + lesser(done + k * Stride, outputs - 1));
        return load_each<Length>(parameter.source.moved(offsets.items), 0, length);
      });
      LF_DETAIL_UNROLL
      for (int k = 0; k < batch; ++k) {
        const int index = done + k * Stride;
        if (index < outputs)
          _finish(parameter.axes.output_offsets(first + index), loaded[k], length);
      }
    }
  }

  template <class Values>
  LF_INLINE void _finish(const typename Parameter::offsets_type& offsets, const Values& values,
                         int length) const {
    parameter.write(offsets,
                    parameter.task.finish(reduce_tile(parameter.task.reducer, values, 0, length)));
  }
};

}  // namespace lanefold::detail
