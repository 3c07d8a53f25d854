// Columns: outputs that are neighbours in memory.
//
// A wave lies across 2^k outputs, and its other lanes go down them. For a wide matrix that is 32
// columns and one lane each. For three columns it is four teams of eight lanes, one team idle, so
// that a wave still reads one dense stretch of memory. Long columns are cut into chunks, as rows
// are.
#pragma once

#include <lanefold/gpu/job.hpp>
#include <lanefold/gpu/meeting.hpp>
#include <lanefold/gpu/walk.hpp>

namespace lanefold::detail {

template <class Job>
struct columns_kernel {
  using tune = tuning_of<Job>;
  using state = typename Job::reducer_type::state;
  static constexpr int resident_threads = tune::other_residents;

  Job job;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = job.work;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    if (place >= work.waves) return;
    // Neighbouring waves take neighbouring columns of the same chunk.
    const auto [band, across] = work.waves_per_span.divide(place);
    const auto [span, chunk] = work.chunks.divide(band);
    const interleaved_lanes<Port> team(wave.rank(), work.column_bits);
    const int64_t column = (across << work.column_bits) + team.column();
    // A team with no column repeats the last, and writes nothing.
    const auto offsets = job.axes.output_offsets(span * work.span + lesser(column, work.span - 1));

    const int64_t begin = chunk * work.chunk;
    const int64_t end = begin + lesser(work.length - begin, work.chunk);
    state s = walk_column<tune>(team, job.task.reducer, job.line_at(offsets), begin, end);

    const int64_t chunks = work.chunks.divisor;
    if (chunks > 1) {
      const int64_t first = (span * work.waves_per_span.divisor + across) * chunks;
      state* slots = static_cast<state*>(job.space.slots) + (first << work.column_bits);
      const fenced_slots<state> meeting{job.space.tickets + first, slots + team.column(),
                                        1 << work.column_bits};
      if (!climb<tune>(wave, team, job.task.reducer, s, chunk, chunks, meeting)) return;
    }
    if (team.rank() == 0 && column < work.span) job.write(offsets, job.task.finish(s));
  }
};

}  // namespace lanefold::detail
