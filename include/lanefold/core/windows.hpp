// Where moving windows lie, and how their trees are built by doubling.
//
// The trees of all runs of 2^k values give those of 2^(k + 1), with one `combine` each. A window of
// 13 values is runs of 8, 4 and 1. So as the runs grow, each output keeps the *tail* of its window:
// first the last value, then the last 5, then all 13. Nothing is ever subtracted.
#pragma once

#include <lanefold/core/traits.hpp>

namespace lanefold::detail {

/// No machine has room for the states of a longer window, and their sizes could overflow.
inline constexpr int64_t max_window_bytes = int64_t{1} << 44;

/// Window i has values i - `before` to i + `after`, of those that exist. Each is less than the
/// length of a sequence that has values.
struct window_reach {
  int64_t before;
  int64_t after;

  /// The most values that so many neighbouring outputs read, in a sequence of `length`.
  LF_INLINE int64_t values_for(int64_t outputs, int64_t length) const {
    const int64_t with_before = outputs + lesser(before, length - outputs);
    return with_before + lesser(after, length - with_before);
  }
};

/// Neighbouring outputs of one sequence. Outputs and values count from the first of each.
template <class Index>
class window_chunk {
 public:
  int64_t first_value;
  Index values;
  Index outputs;
  /// No window here has more values.
  Index longest;

  /// Outputs [begin, end) of a sequence of `length`.
  LF_INLINE window_chunk(window_reach reach, int64_t length, int64_t begin, int64_t end)
      : first_value(greater<int64_t>(begin - reach.before, 0)),
        values(static_cast<Index>(end + lesser(reach.after, length - end) - first_value)),
        outputs(static_cast<Index>(end - begin)),
        longest(static_cast<Index>(lesser<int64_t>(reach.values_for(1, length), values))),
        _start(static_cast<Index>(begin - reach.before - first_value)),
        _end(static_cast<Index>(begin + reach.after + 1 - first_value)) {}

  struct range {
    Index start;
    Index count;
  };
  LF_INLINE range window(Index k) const {
    const Index start = greater<Index>(_start + k, 0);
    return {start, lesser<Index>(_end + k, values) - start};
  }
  /// The outputs before the first whose window the start of the sequence does not cut off; and
  /// before the first whose window its end does. Either may lie outside the chunk.
  LF_INLINE Index cut_at_start() const { return -_start; }
  LF_INLINE Index uncut_at_end() const { return values - _end + 1; }

  /// False only if no window here has a run whose size is a bit of `sizes`.
  LF_INLINE bool may_need(Index sizes) const {
    return (longest & sizes) != 0 || cut_at_start() > 0 || uncut_at_end() < outputs;
  }

 private:
  /// Of output 0's window, if nothing cut it off.
  Index _start;
  Index _end;
};

}  // namespace lanefold::detail
