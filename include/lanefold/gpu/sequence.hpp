// The values of one output, in order: along one axis of the input, or along several nested ones.
#pragma once

#include <lanefold/gpu/cover.hpp>
#include <lanefold/gpu/schedule.hpp>

namespace lanefold::detail {

/// The geometry of a sequence that has one axis.
struct straight {
  static constexpr int capacity = 1;
};

template <class Source, class Geometry = straight>
struct sequence {
  using value = typename Source::value;
  static constexpr bool may_nest = Geometry::capacity > 1;

  /// It starts at the first value, or if that is nested at the first that is skipped, and steps
  /// along the innermost axis.
  Source source;
  const hull* hulls;
  const Geometry* axes = nullptr;

  /// A sequence that starts at some value, unless the values asked for cross the end of the
  /// innermost axis.
  struct place {
    Source source;
    bool crosses;
  };

  LF_INLINE bool is_straight() const {
    if constexpr (may_nest) return !axes->is_nested();
    return true;
  }

  /// Where values [i, i + count) are.
  LF_INLINE place locate(int64_t i, int count) const {
    if constexpr (may_nest) {
      if (axes->is_nested()) {
        const divider& extent = axes->innermost().extent;
        const auto [outer, index] = extent.divide(axes->skipped + i);
        const auto offsets =
            axes->template offsets<Source::arrays>(outer, axes->kept_rank, axes->rank - 1);
        return {source.moved(offsets.items).from(index), index + count > extent.divisor};
      }
    }
    return {source.from(i), false};
  }

  /// Values [i, i + count), where `count` <= N, one load each.
  template <int N>
  LF_INLINE array<value, N> load_scalars(int64_t i, int count) const {
    const place at = locate(i, count);
    if (!may_nest || !at.crosses) return load_each<N>(at.source, 0, count);
    auto values = blank<array<value, N>>();
    LF_DETAIL_ROLLED
    for (int k = 0; k < count; ++k) values[k] = locate(i + k, 1).source[0];
    return values;
  }
};

}  // namespace lanefold::detail
