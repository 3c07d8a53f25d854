// Moving windows whose states do not fit in a block's registers, by doubling (core/windows.hpp).
//
// A block takes a chunk of the outputs of 2^k sequences, which lie side by side in its threads. It
// keeps its states in shared memory if they fit, and else in scratch, where a few blocks take all
// the chunks in turn.
#pragma once

#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/tuning.hpp>
#include <lanefold/group/block.hpp>

namespace lanefold::detail {

template <class Parameter>
struct long_windows_kernel {
  using source_type = typename Parameter::source_type;
  using state = typename Parameter::reducer_type::state;
  using tune = window_tuning<source_type, typename Parameter::reducer_type>;
  static constexpr int resident_threads = tune::facts.resident_threads;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = parameter.work;
    const int64_t shares = work.chunks.divisor * work.waves_per_span.divisor;
    LF_DETAIL_ROLLED
    for (int64_t share = t.block_index(); share < shares; share += t.block_count()) {
      if (work.slots == 0) {
        using room = array<state, greater<int>(window_shared_bytes / sizeof(state), 1)>;
        _reduce<int, Port>(share, Port::template shared<room, tune>().items);
      } else {
        const int64_t own = work.slots / t.block_count() * t.block_index();
        _reduce<int64_t, Port>(share, static_cast<state*>(parameter.space.slots) + own);
      }
    }
  }

 private:
  /// A step doubles small states several times. That takes more `combine`s, and fewer trips through
  /// memory, with more loads in flight.
  static constexpr int _levels = sizeof(state) <= 8 ? 3 : 1;
  static constexpr int _radix = 1 << _levels;

  template <class Index, class Port>
  LF_INLINE void _reduce(int64_t share, state* room) const {
    constexpr int inputs = source_type::arrays;
    const schedule& work = parameter.work;
    const auto& reducer = parameter.task.reducer;
    const block_group<Port, tune::threads> block;
    const int bits = work.column_bits, column = block.rank() & ((1 << bits) - 1);
    const auto [chunk, group] = work.waves_per_span.divide(share);
    const int64_t number = (group << bits) + column;
    const auto offsets = parameter.axes.output_offsets(lesser(number, work.outputs - 1));

    const int64_t begin = chunk * work.chunk;
    const window_chunk<Index> part(work.reach, work.length, begin,
                                   lesser(begin + work.chunk, work.length));
    // The thread's places are `first`, `first + step`, and so on. With no sequence it has none.
    const Index first = number < work.outputs ? block.rank() >> bits : part.values;
    const int step = tune::threads >> bits;
    state* trees = room + column;
    state* doubled = trees + (part.values << bits);
    state* const tails = doubled + (part.values << bits);

    const source_type source = parameter.source.moved(offsets.items).from(part.first_value);
    for (Index i = first; i < part.values; i += step) {
      trees[i << bits] = reducer.lift(source[i], part.first_value + i);
    }
    LF_DETAIL_ROLLED
    for (Index size = 1; size <= part.longest; size *= _radix) {
      block.sync();
      const auto tree_from = [&]<int Runs>(constant<Runs>, Index i) {
        return balanced_tree<Runs>(reducer, [&](int j) { return trees[(i + j * size) << bits]; });
      };
      for (Index k = first; k < part.outputs && part.may_need((_radix - 1) * size); k += step) {
        const auto window = part.window(k);
        if ((window.count & (_radix - 1) * size) == 0) continue;
        state tail = (window.count & (size - 1)) != 0 ? tails[k << bits] : blank<state>();
        for_each_index<_levels>([&]<int Level>(constant<Level>) {
          const Index values = size << Level;
          if ((window.count & values) == 0) return;
          const state run =
              tree_from(constant<1 << Level>{}, window.start + (window.count & -2 * values));
          if ((window.count & (values - 1)) == 0) {
            tail = run;
          } else {
            tail = reducer.combine(run, tail);
          }
        });
        tails[k << bits] = tail;
      }
      const Index grown = _radix * size;
      for (Index i = first; i + grown <= part.values && grown <= part.longest; i += step) {
        doubled[i << bits] = tree_from(constant<_radix>{}, i);
      }
      state* const spent = trees;
      trees = doubled;
      doubled = spent;
    }

    const int64_t* const strides = parameter.axes.innermost().stride;
    for (Index k = first; k < part.outputs; k += step) {
      auto at = offsets;
      LF_DETAIL_UNROLL
      for (int a = inputs; a < at.size(); ++a) at[a] += (begin + k) * strides[a];
      parameter.write(at, parameter.task.finish(tails[k << bits]));
    }
    block.sync();
  }
};

}  // namespace lanefold::detail
