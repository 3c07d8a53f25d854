// Joins arrays of states, for an accumulator or for ranks. A thread follows the chain for a few
// outputs at once, so that small states keep the memory busy too.
#pragma once

#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/team.hpp>
#include <lanefold/gpu/tuning.hpp>

namespace lanefold::detail {

template <class Parameter>
struct joins_kernel {
  using state = typename Parameter::reducer_type::state;
  using tune = join_tuning<state>;
  static constexpr int resident_threads = tune::threads;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = parameter.work;
    const state_chain& chain = parameter.chain;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    const int64_t first = place * work.outputs_per_wave + wave.rank();
    // Past the end, the last output is loaded again and not written.
    const auto output = [&](int k) {
      return lesser(first + k * Port::wave_size, work.outputs - 1);
    };
    const auto load = [&](int link) {
      const auto* const states = static_cast<const state*>(chain.arrays[link]);
      return make_array<tune::batch>([&](int k) { return states[output(k)]; });
    };

    auto joined = chain.count > 0 ? load(0) : blank<array<state, tune::batch>>();
    LF_DETAIL_ROLLED
    for (int link = 1; link < chain.count; ++link) {
      const auto next = load(link);
      const bool is_later = chain.is_later(link);
      LF_DETAIL_UNROLL
      for (int k = 0; k < tune::batch; ++k) {
        joined[k] = parameter.task.reducer.combine(is_later ? joined[k] : next[k],
                                                   is_later ? next[k] : joined[k]);
      }
    }
    LF_DETAIL_UNROLL
    for (int k = 0; k < tune::batch; ++k) {
      if (first + k * Port::wave_size >= work.outputs) return;
      const auto offsets = parameter.axes.output_offsets(output(k));
      parameter.sink.write(offsets.items + 1, chain.count > 0 ? parameter.task.finish(joined[k])
                                                              : parameter.task.nothing());
    }
  }
};

}  // namespace lanefold::detail
