// A kernel's parameter: what it reduces, and a frame that says where. A frame depends on no element
// type or operator, so `fill_frame` serves the kernels that are compiled at run time too. It writes
// the members of a frame one after another, in the order that they have here.
#pragma once

#include <lanefold/core/offsets.hpp>
#include <lanefold/core/state_chain.hpp>
#include <lanefold/core/view.hpp>
#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/sequence.hpp>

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
  using frame_type = axes_frame;
  using geometry_type = geometry<Inputs + Outputs, Capacity>;

  hull hulls[Inputs];
  schedule work;
  meeting_space space;
  geometry_type axes;
};

/// What every kernel for `reduce` and `reduce_axes` is given.
template <class Source, class Task, class Sink, int Capacity>
struct axes_parameter : operands<Source, Task, Sink>,
                        axes_frame<Source::arrays, Sink::arrays, Capacity> {
  using offsets_type = array<int64_t, Source::arrays + Sink::arrays>;

  LF_INLINE sequence<Source, typename axes_parameter::geometry_type> sequence_at(
      const offsets_type& offsets) const {
    return {this->source.moved(offsets.items), this->hulls, &this->axes};
  }
  LF_INLINE void write(const offsets_type& offsets, const typename Task::result& result) const {
    this->sink.write(offsets.items + Source::arrays, result);
  }
};

template <int Inputs, int Outputs>
struct segments_frame {
  using frame_type = segments_frame;
  static constexpr int outputs = greater(Outputs, 1);

  hull hulls[Inputs];
  schedule work;
  meeting_space space;
  segments all;
  /// The greatest bits of an offset that need no clamping.
  uint64_t sound_limit;
  int64_t sink_strides[outputs];
};

template <class Source, class Task, class Sink>
struct segments_parameter : operands<Source, Task, Sink>,
                            segments_frame<Source::arrays, Sink::arrays> {};

template <int Inputs, int Outputs, int Capacity>
struct buckets_frame {
  using frame_type = buckets_frame;
  static constexpr int outputs = Outputs;

  hull hulls[Inputs];
  schedule work;
  meeting_space space;
  segments all;
  integer_array places;
  geometry<Inputs + Outputs, Capacity> axes;
};

template <class Source, class Task, class Sink, int Capacity>
struct buckets_parameter : operands<Source, Task, Sink>,
                           buckets_frame<Source::arrays, Sink::arrays, Capacity> {};

template <int Outputs>
struct joins_frame {
  using frame_type = joins_frame;

  hull unused;
  schedule work;
  meeting_space space;
  state_chain chain;
  geometry<1 + Outputs, max_rank> axes;
};

/// The source only takes its place in the layout.
template <class Task, class Sink>
struct joins_parameter : operands<array_source<typename Task::state>, Task, Sink>,
                         joins_frame<Sink::arrays> {};

}  // namespace lanefold::detail
