// The subtrees of a thread's earlier tiles, in its own memory: one for each set bit of their count.
//
// The caller keeps that count. A compiler puts all of an object in memory if any part of it has an
// index that varies, and a GPU writes each change of that memory through to L2.
#pragma once

#include <lanefold/core/reducer.hpp>

namespace lanefold::detail {

/// It has room for 2^`Depth` - 1 tiles.
template <class R, int Depth>
class tile_stack {
  using state = typename R::state;

 public:
  LF_INLINE tile_stack() {}  // NOLINT(modernize-use-equals-default): the states stay unset.

  /// Adds the tile that follows the first `tiles`.
  LF_INLINE void push(const R& reducer, uint64_t tiles, state s) {
    int level = 0;
    LF_DETAIL_ROLLED
    for (; (tiles >> level & 1) != 0; ++level) s = reducer.combine(_levels[level], s);
    _levels[level] = s;
  }
  /// Calls `visit(subtree)` for those of the first `tiles`, from the smallest to the largest.
  template <class Visit>
  LF_INLINE void for_each(uint64_t tiles, const Visit& visit) const {
    LF_DETAIL_ROLLED
    for (; tiles != 0; tiles &= tiles - 1) visit(state(_levels[trailing_zeros(tiles)]));
  }
  /// The tree over the first `tiles`, and a `last` one that may be partial.
  LF_INLINE state root_with(const R& reducer, uint64_t tiles, state last) const {
    for_each(tiles, [&](const state& subtree) { last = reducer.combine(subtree, last); });
    return last;
  }

 private:
  union {
    state _levels[Depth];
  };
};

/// If the order is free, one state has all the tiles.
template <has<order_free> R, int Depth>
class tile_stack<R, Depth> {
  using state = typename R::state;

 public:
  LF_INLINE void push(const R& reducer, uint64_t tiles, const state& s) {
    _total = root_with(reducer, tiles, s);
  }
  template <class Visit>
  LF_INLINE void for_each(uint64_t tiles, const Visit& visit) const {
    if (tiles != 0) visit(_total);
  }
  LF_INLINE state root_with(const R& reducer, uint64_t tiles, const state& last) const {
    if (tiles == 0) return last;
    return reducer.combine(_total, last);
  }

 private:
  state _total = blank<state>();
};

}  // namespace lanefold::detail
