// A kernel's parameter: what it reduces, and a frame that says where. A frame depends on no element
// type or operator, so the host can fill one for a kernel that is compiled at run time.
#pragma once

#include <lanefold/core/offsets.hpp>
#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/window.hpp>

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
