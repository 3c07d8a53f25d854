// Whole arrays, and rows that take a wave or more.
//
// A row is one wave's work, or is cut into chunks of 2^k values for whole blocks of waves. 20,000
// floats in chunks of 4,096 take two blocks of four waves. Four waves each walk four tiles of 32
// lanes x 4 runs x 8 values, the fifth walks three tiles and one of 544 values, and three are idle.
// Each block joins its waves' states, and the block that finishes last joins the two.
#pragma once

#include <lanefold/gpu/meeting.hpp>
#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/two_word_sums.hpp>
#include <lanefold/gpu/walk.hpp>

namespace lanefold::detail {

template <class Parameter>
struct rows_kernel {
  using tune = tuning_of<Parameter>;
  using R = typename Parameter::reducer_type;
  using state = typename R::state;
  static constexpr int resident_threads = tune::row_residents;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = parameter.work;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    if (place >= work.waves) return;
    const auto [row, chunk] = work.chunks.divide(place);
    const auto offsets = parameter.axes.output_offsets(row);
    if (work.length == 0) {
      if (wave.rank() == 0) parameter.write(offsets, parameter.task.nothing());
      return;
    }

    const auto values = parameter.sequence_at(offsets);
    const auto write = [&](const auto& result) { parameter.write(offsets, result); };
    if constexpr (decltype(values)::may_nest) {
      const auto reduce = [&, lanes = wave](const auto& reducer) {
        return walk_row<tune>(lanes, reducer, values, 0, work.length);
      };
      if (work.chunks.divisor == 1 && work.length <= tune::two_word_values * Port::wave_size &&
          settle_in_two_words(wave, parameter.task, wave.rank() == 0, reduce, write)) {
        return;
      }
    }

    const R& reducer = parameter.task.reducer;
    const int64_t begin = chunk * work.chunk;
    auto s = blank<state>();
    if (begin < work.length) {
      const bool in_turn = has<R, order_free> && work.interleaved;
      const int64_t end = in_turn ? work.length : begin + lesser(work.length - begin, work.chunk);
      const int64_t step = row_tile<tune, Port> * (in_turn ? work.chunks.divisor : 1);
      s = walk_row<tune>(wave, reducer, values, begin, end, step);
    }

    if (work.chunks.divisor > 1) {
      constexpr int waves = tune::threads / Port::wave_size;
      const int seat = static_cast<int>(chunk) & (waves - 1);
      const int present = at_most(work.filled_chunks - chunk, waves);
      if (!join_block<tune>(wave, seat, reducer, s, present)) return;

      const int64_t blocks = work.chunks.divisor / waves;
      const auto meeting = slots_from<state>(blocks == 1 ? 0 : row * blocks, parameter.space, work);
      if (!climb<tune>(wave, wave, reducer, s, chunk / waves, blocks, meeting)) return;
    }
    if (wave.rank() == 0) write(parameter.task.finish(s));
  }
};

}  // namespace lanefold::detail
