// Columns: outputs that are neighbours in memory.
//
// A wave lies across 2^k outputs, and its other lanes go down them. For a wide matrix that is 32
// columns and one lane each. For three columns it is four teams of eight lanes, one team idle, so
// that a wave still reads one dense stretch of memory. Long columns are cut into chunks, as rows
// are.
#pragma once

#include <lanefold/gpu/meeting.hpp>
#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/two_word_sums.hpp>
#include <lanefold/gpu/walk.hpp>

namespace lanefold::detail {

template <class Parameter>
struct columns_kernel {
  using tune = tuning_of<Parameter>;
  using state = typename Parameter::reducer_type::state;
  static constexpr int resident_threads = tune::column_residents;

  Parameter parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = parameter.work;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    if (place >= work.waves) return;
    // Neighbouring waves take neighbouring columns of the same chunk.
    const auto [band, across] = work.waves_per_span.divide(place);
    const auto [span, chunk] = work.chunks.divide(band);
    const interleaved_lanes<Port> team(wave.rank(), work.column_bits);
    const int64_t column = (across << work.column_bits) + team.column();
    // A team with no column repeats the last, and writes nothing.
    const auto offsets =
        parameter.axes.output_offsets(span * work.span + lesser(column, work.span - 1));

    const int64_t begin = chunk * work.chunk;
    const int64_t end = begin + lesser(work.length - begin, work.chunk);
    const auto reduce = [&](const auto& reducer) {
      return walk_column<tune>(team, reducer, parameter.sequence_at(offsets), begin, end);
    };
    const auto write = [&](const auto& result) { parameter.write(offsets, result); };
    const bool has_output = team.rank() == 0 && column < work.span;
    const int64_t chunks = work.chunks.divisor;
    if (chunks == 1 && work.length <= tune::two_word_values * team.size() &&
        settle_in_two_words(wave, parameter.task, has_output, reduce, write)) {
      return;
    }

    state s = reduce(parameter.task.reducer);
    if (chunks > 1) {
      const int64_t first = (span * work.waves_per_span.divisor + across) * chunks;
      state* slots = static_cast<state*>(parameter.space.slots) + (first << work.column_bits);
      const fenced_slots<state> meeting{parameter.space.tickets + first, slots + team.column(),
                                        1 << work.column_bits};
      if (!climb<tune>(wave, team, parameter.task.reducer, s, chunk, chunks, meeting)) return;
    }
    if (has_output) write(parameter.task.finish(s));
  }
};

}  // namespace lanefold::detail
