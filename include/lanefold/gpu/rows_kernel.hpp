// Whole arrays, and rows that take a wave or more.
//
// A row is cut into chunks of 2^k values, a wave each. 10,000 floats in chunks of 4,096 are three
// waves: two walk four full tiles of 32 lanes x 4 runs x 8 values, and the third walks one full
// tile and one of 784 values. Whichever finishes last joins the three states and writes the result.
#pragma once

#include <lanefold/gpu/walk.hpp>

namespace lanefold::detail {

template <class Job>
struct rows_kernel {
  using tune = tuning<typename Job::source_type, typename Job::reducer_type>;
  using state = typename Job::reducer_type::state;

  Job job;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const schedule& work = job.work;
    const auto [wave, place] = wave_in_grid<tune::threads>(t);
    if (place >= work.waves) return;
    const auto [row, chunk] = work.chunks.divide(place);
    const auto offsets = job.axes.output_offsets(row);
    if (work.length == 0) {
      if (wave.rank() == 0) job.write(offsets, job.task.nothing());
      return;
    }

    const int64_t begin = chunk * work.chunk;
    const int64_t end = begin + lesser(work.length - begin, work.chunk);
    state s = walk_row<tune>(wave, job.task.reducer, job.line_at(offsets), begin, end);

    const int64_t chunks = work.chunks.divisor;
    const int64_t first = chunks == 1 ? 0 : place - chunk;
    const meeting_place<state> meeting{job.space.tickets + first,
                                       static_cast<state*>(job.space.slots) + first, 1};
    if (climb<tune>(wave, wave, job.task.reducer, s, chunk, chunks, meeting) && wave.rank() == 0) {
      job.write(offsets, job.task.finish(s));
    }
  }
};

}  // namespace lanefold::detail
