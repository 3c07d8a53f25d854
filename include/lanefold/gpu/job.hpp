// A kernel's parameter: what it reduces, and a frame that says where. A frame depends on no element
// type or operator, so the host can fill one for a kernel that is compiled at run time.
#pragma once

#include <lanefold/core/offsets.hpp>
#include <lanefold/gpu/line.hpp>
#include <lanefold/gpu/schedule.hpp>

namespace lanefold::detail {

template <class Source, class Task, class Sink>
struct operands {
  using source_type = Source;
  using reducer_type = typename Task::reducer_type;

  Source source;
  Task task;
  Sink sink;
};

template <int Inputs, int Outputs, int Capacity>
struct axes_frame {
  using geometry_type = geometry<Inputs + Outputs, Capacity>;

  hull hulls[Inputs];
  schedule work;
  scratch space;
  geometry_type axes;
};

/// What every kernel for `reduce` and `reduce_axes` is given.
template <class Source, class Task, class Sink, int Capacity>
struct axes_job : operands<Source, Task, Sink>, axes_frame<Source::arrays, Sink::arrays, Capacity> {
  using offsets_type = array<int64_t, Source::arrays + Sink::arrays>;

  LF_INLINE line<Source, typename axes_job::geometry_type> line_at(
      const offsets_type& offsets) const {
    return {this->source.moved(offsets.items), this->hulls, &this->axes};
  }
  LF_INLINE void write(const offsets_type& offsets, const typename Task::result& result) const {
    this->sink.write(offsets.items + Source::arrays, result);
  }
};

template <int Inputs, int Outputs>
struct segments_frame {
  static constexpr int outputs = greater(Outputs, 1);

  hull hulls[Inputs];
  schedule work;
  scratch space;
  segments all;
  /// The greatest bits of an offset that need no clamping.
  uint64_t sound_limit;
  int64_t sink_strides[outputs];
};

template <class Source, class Task, class Sink>
struct segments_job : operands<Source, Task, Sink>, segments_frame<Source::arrays, Sink::arrays> {};

}  // namespace lanefold::detail
