// Outputs of a few values, in any layout: each is one thread's work.
//
// So few bytes would not keep the memory busy, so a thread loads for several outputs before it
// reduces any: for floats, eight outputs of up to two values, four of up to four, and so on.
#pragma once

#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/two_word_sums.hpp>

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
    // A slice's task gives the full state, which two words are not.
    constexpr bool gives_results = same<typename decltype(parameter.task)::result,
                                        result_of<typename Parameter::reducer_type>>;
    if constexpr (tune::thread_values > 0 && (gives_results || !_in_two_words)) {
      const bool may_batch =
          !parameter.axes.is_nested() && (!_in_two_words || parameter.task.finishes_as_reducer());
      if (may_batch && _reduce<2, Port::wave_size>(first, outputs, length)) return;
    }
    constexpr int longest =
        _in_two_words ? greater(tiny_length, +tune::thread_values) : tiny_length;
    LF_DETAIL_ROLLED
    for (int k = 0; k < outputs; k += Port::wave_size) {
      const auto offsets = parameter.axes.output_offsets(first + k);
      const auto values = parameter.sequence_at(offsets).template load_scalars<longest>(0, length);
      const auto s = reduce_tile<false>(parameter.task.reducer, values, 0, length);
      parameter.write(offsets, parameter.task.finish(s));
    }
  }

 private:
  static constexpr bool _in_two_words = tries_two_words<typename Parameter::reducer_type>;

  /// Outputs `first + k` for every `Stride`-th k below `outputs`. `Length` doubles until it
  /// suffices. Returns whether all were written.
  template <int Length, int Stride>
  LF_INLINE bool _reduce(int64_t first, int outputs, int length) const {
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
        if (index < outputs && !_finish(first + index, loaded[k], length)) return false;
      }
    }
    return true;
  }

  template <class Values>
  LF_INLINE bool _finish(int64_t output, const Values& values, int length) const {
    const auto offsets = parameter.axes.output_offsets(output);
    if constexpr (_in_two_words) {
      const auto reducer = in_two_words(parameter.task.reducer);
      const auto s = reduce_tile(reducer, values, 0, length);
      if (!detail::is_exact(s)) return false;
      parameter.write(offsets, reducer.finish(s));
    } else {
      const auto s = reduce_tile<false>(parameter.task.reducer, values, 0, length);
      parameter.write(offsets, parameter.task.finish(s));
    }
    return true;
  }
};

}  // namespace lanefold::detail
