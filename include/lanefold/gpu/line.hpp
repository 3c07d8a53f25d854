// The values of one output, in order: along one axis of the input, or folded over several.
#pragma once

#include <lanefold/gpu/schedule.hpp>
#include <lanefold/gpu/window.hpp>

namespace lanefold::detail {

/// The geometry of a line that has one axis.
struct straight {
  static constexpr int capacity = 1;
};

template <class Source, class Geometry = straight>
struct line {
  using value = typename Source::value;
  static constexpr bool may_fold = Geometry::capacity > 1;

  /// It starts at the first value, and steps along the innermost axis.
  Source source;
  const hull* hulls;
  const Geometry* axes = nullptr;

  /// A line that starts at some value, unless the values asked for cross a fold.
  struct place {
    Source source;
    bool crosses;
  };

  LF_INLINE bool is_straight() const {
    if constexpr (may_fold) return !axes->is_folded();
    return true;
  }

  /// Where values [i, i + count) are.
  LF_INLINE place locate(int64_t i, int count) const {
    if constexpr (may_fold) {
      if (axes->is_folded()) {
        const divider& extent = axes->innermost().extent;
        const auto [fold, index] = extent.divide(i);
        const auto offsets =
            axes->template offsets<Source::arrays>(fold, axes->kept_rank, axes->rank - 1);
        return {source.moved(offsets.items).from(index), index + count > extent.divisor};
      }
    }
    return {source.from(i), false};
  }

  /// Values [i, i + count), where `count` <= N, one load each.
  template <int N>
  LF_INLINE array<value, N> load_scalars(int64_t i, int count) const {
    const place at = locate(i, count);
    if (!may_fold || !at.crosses) return load_each<N>(at.source, 0, count);
    auto values = blank<array<value, N>>();
    LF_DETAIL_ROLLED
    for (int k = 0; k < count; ++k) values[k] = locate(i + k, 1).source[0];
    return values;
  }
};

}  // namespace lanefold::detail
