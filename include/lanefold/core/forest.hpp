// Any range of the sequence is a short list of the tree's subtrees: a forest.
#pragma once

#include <lanefold/core/reducer.hpp>

namespace lanefold::detail {

/// The height of the largest subtree that starts at `begin` and ends by `end`.
LF_INLINE int subtree_height(int64_t begin, int64_t end) {
  const int fits = 63 - leading_zeros(static_cast<uint64_t>(end - begin));
  return begin == 0 ? fits : lesser(fits, trailing_zeros(static_cast<uint64_t>(begin)));
}

/// The height of the largest subtree in [begin, end) that has `position`: it is the largest that
/// has neither `begin - 1` nor `end`.
LF_INLINE int height_around(int64_t position, int64_t begin, int64_t end) {
  return 63 - leading_zeros(lesser<uint64_t>(position ^ (begin - 1), position ^ end));
}

/// The number of largest subtrees in [begin, end), which is not empty. They grow up to the roundest
/// number in the range, and then shrink.
LF_INLINE int subtree_count(int64_t begin, int64_t end) {
  const int top = 63 - leading_zeros(static_cast<uint64_t>(begin ^ end));
  const int64_t roundest = end >> top << top;
  return count_ones(roundest - begin) + count_ones(end - roundest);
}
/// Those of [1, 2^63 - 1).
inline constexpr int max_subtrees = 124;

/// The states of the largest subtrees in [begin, end), left to right. The unit of position is the
/// caller's: values, or tiles of 2^k values. A range of n units has at most 2 log2 n subtrees, and
/// one that starts at 0 has at most log2 n + 1.
template <class State, int Capacity = 128>
class forest {
 public:
  LF_INLINE explicit forest(int64_t begin = 0) : _begin(begin), _end(begin) {}

  LF_INLINE int64_t begin() const { return _begin; }
  LF_INLINE int64_t end() const { return _end; }
  LF_INLINE bool empty() const { return _size == 0; }
  LF_INLINE int size() const { return _size; }
  LF_INLINE const State& operator[](int k) const { return _subtrees[k]; }

  /// Adds the subtree of 2^height units that starts at `end()`, a multiple of its size.
  template <class R>
  LF_INLINE void push(const R& reducer, State subtree, int height = 0) {
    int64_t size = int64_t{1} << height;
    int64_t start = _end;
    _end += size;
    // While it is a right child whose sibling lies in the range, that sibling is the last entry.
    for (; (start & size) != 0 && start - size >= _begin; start -= size, size *= 2) {
      subtree = reducer.combine(_subtrees[--_size], subtree);
    }
    _subtrees[_size++] = subtree;
  }

  /// Adds the forest that starts at `end()`.
  template <class R>
  LF_INLINE void join(const R& reducer, const forest& next) {
    for (int i = 0; i < next._size; ++i) {
      push(reducer, next._subtrees[i], subtree_height(_end, next._end));
    }
  }

  /// The tree over the range, which is not empty and starts a subtree at least as large as itself.
  /// The last unit may be a partial tile.
  template <class R>
  LF_INLINE State root(const R& reducer) const {
    if (_size < 1) __builtin_unreachable();  // Or g++ warns of the read below.
    State right = _subtrees[_size - 1];
    for (int i = _size - 2; i >= 0; --i) right = reducer.combine(_subtrees[i], right);
    return right;
  }

 private:
  int64_t _begin;
  int64_t _end;
  int _size = 0;
  union {  // Left uninitialised, so `State` needs no default constructor.
    State _subtrees[Capacity];
  };
};

}  // namespace lanefold::detail
