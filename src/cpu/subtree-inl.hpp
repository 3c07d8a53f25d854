// Subtrees of whole vectors, for a leaf whose order matters.
//
// A state is a few vectors, with a subtree in each lane. They travel as a pack of arguments, since
// SVE's vectors cannot be members. Across the outputs, two states combine lane by lane. Along a
// line their lanes are neighbours, so the even ones combine with the odd ones.
//
// `Op` has `leaf`, `lane`, `height` (of the subtree that is unrolled), and
//
//   lift(values, state...)
//   combine<Lifted>(left size, right share, left..., right...)   into left; `Lifted` if both are
//   lift_pairs(values, state...)      if `lifts_pairs`: the first level along, with no shuffle
//   lift_four(a, b, c, d, state...)   if `lifts_fours`: values are fewer to shuffle than states
//   store(out, size, state...)     every lane
//   first(size, state...)          lane 0, as the leaf's state
#if defined(LF_DETAIL_SUBTREE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_SUBTREE_INL
#undef LF_DETAIL_SUBTREE_INL
#else
#define LF_DETAIL_SUBTREE_INL
#endif

#include <bit>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

template <class Op, bool Along, class... V>
class subtrees {
  using lane = typename Op::lane;
  using value = typename Op::leaf::value;

 public:
  /// The subtree of 2^height vectors, `stride` values apart.
  static HWY_INLINE void reduce(const value* from, int64_t stride, int height, lookahead& ahead,
                                V&... s) {
    if (height < _least_height) return _short<_least_height - 1>(from, stride, height, ahead, s...);
    if constexpr (Along) {
      _rounds(from, stride, height, ahead, s...);
    } else {
      alignas(line_bytes) _entry counter[16];
      for (int unit = 0; unit < 1 << (height - Op::height); ++unit, from += stride << Op::height) {
        _short<Op::height>(from, stride, Op::height, ahead, s...);
        _push(counter, unit, Op::height, s...);
      }
    }
  }

  /// The subtree of `Count` vectors across the outputs, which need not be a power of two.
  template <int Count>
  static HWY_INLINE void reduce_few(const value* from, int64_t stride, V&... s) {
    constexpr int height = std::bit_width(unsigned{Count}) - 1;
    _unrolled<height, false>(from, stride, s...);
    if constexpr (Count != 1 << height) {
      _add_few<(1 << height), Count - (1 << height)>(from + (stride << height), stride, s..., s...);
    }
  }

  /// Joins two states whose lanes each hold `size` values.
  template <int Level = -1, bool Lifted = false>
  static HWY_INLINE void join(int size, V&... left, V... right) {
    if constexpr (Along) (unzip<lane, Level>(left, right), ...);
    Op::template combine<Lifted>(static_cast<lane>(size), lane{0.5}, left..., right...);
  }

 private:
  static constexpr int _vector_bytes = most_lanes<lane> * sizeof(value);
  static constexpr int _unshuffled = Along && requires { requires Op::lifts_pairs; } ? 1 : 0;
  template <int Height>
  static constexpr bool _is_square = most_lanes<lane> << _unshuffled <= 1 << Height;
  using _entry = lane[sizeof...(V) * most_lanes<lane>];

  /// Whether the unrolled subtree stops just short of the level that puts its lanes in order.
  static constexpr bool _mends = Along && Op::height == mending_level<lane>;
  static constexpr int _least_height = Op::height + (_mends ? 1 : 0);
  static constexpr int _round_height = sizeof...(V) == 1 ? 6 : 5;

  static HWY_INLINE void _load(const lane* from, V&... s) {
    ((s = hn::Load(tag<lane>(), from), from += most_lanes<lane>), ...);
  }
  static HWY_INLINE void _store(lane* to, V... s) {
    ((hn::Store(s, tag<lane>(), to), to += most_lanes<lane>), ...);
  }

  static HWY_INLINE void _rounds(const value* from, int64_t stride, int height, lookahead& ahead,
                                 V&... s) {
    const int64_t bytes = int64_t{_vector_bytes} << height;
    const int split = bytes < split_bytes ? 0 : (bytes < 4 * split_bytes ? 1 : 2);
    const int64_t part_stride = stride << (height - split);
    // A round takes 2^levels unrolled subtrees from each part, and joins them level by level: no
    // step waits for the one before. The rounds' results go into a binary counter for each part.
    const int levels = lesser(height - Op::height, _round_height) - split;
    const int rounds = 1 << (height - Op::height - split - levels);
    alignas(line_bytes) _entry units[1 << _round_height];
    alignas(line_bytes) _entry counters[5][12];
    for (int round = 0; round < rounds; ++round) {
      for (int unit = 0; unit < 1 << levels; ++unit, from += stride << Op::height) {
        for (int part = 0; part < 1 << split; ++part) {
          ahead.advance_by<(_vector_bytes << Op::height)>();
          _unrolled<Op::height, _is_square<_least_height>>(from + part * part_stride, stride, s...);
          _store(units[(part << levels) + unit], s...);
        }
      }
      if constexpr (_mends) _join_level<Op::height>(units, split + levels, Op::height, s...);
      for (int level = _mends ? 1 : 0; level < levels; ++level) {
        _join_level<-1>(units, split + levels - level, Op::height + level, s...);
      }
      if (rounds == 1 && split == 0) return;
      for (int part = 0; part < 1 << split; ++part) {
        _load(units[part], s...);
        _push(counters[part], round, Op::height + levels, s...);
        if (round + 1 == rounds) _push(counters[4], part, height - split, s...);
      }
    }
  }

  /// Halves 2^count_height subtrees of 2^height vectors.
  template <int Level>
  static HWY_INLINE void _join_level(_entry* units, int count_height, int height, V&... s) {
    for (int k = 0; k < 1 << (count_height - 1); ++k) {
      _load(units[2 * k + 1], s...);
      _join_stored<Level>(units[2 * k], 1 << height, s..., s...);
      _store(units[k], s...);
    }
  }

  /// Adds subtree number `index` of those of 2^height vectors, and leaves in `s` the one it ends.
  static HWY_INLINE void _push(_entry* counter, int index, int height, V&... s) {
    for (; (index & 1) != 0; index >>= 1) _join_stored(*counter++, 1 << height++, s..., s...);
    _store(*counter, s...);
  }

  template <int Height>
  static HWY_INLINE void _short(const value* from, int64_t stride, int height, lookahead& ahead,
                                V&... s) {
    if constexpr (Height > 0) {
      if (height < Height) return _short<Height - 1>(from, stride, height, ahead, s...);
    }
    ahead.advance_by<(_vector_bytes << Height)>();
    _unrolled<Height, _is_square<Height>>(from, stride, s...);
  }

  /// `Square`: the whole subtree has at least a vector for each lane.
  template <int Height, bool Square>
  static HWY_INLINE void _unrolled(const value* from, int64_t stride, V&... s) {
    if constexpr (Height == 0) {
      Op::lift(from, s...);
    } else if constexpr (Height == _unshuffled) {
      Op::lift_pairs(from, s...);
    } else if constexpr (Along && Height == 2 && requires { Op::lifts_fours; }) {
      auto a = load<lane>(from), c = load<lane>(from + 2 * stride);
      auto b = load<lane>(from + stride), d = load<lane>(from + 3 * stride);
      unzip<lane, Square ? 0 : -1>(a, b);
      unzip<lane, Square ? 0 : -1>(c, d);
      unzip<lane, Square ? 1 : -1>(a, c);
      unzip<lane, Square ? 1 : -1>(b, d);
      Op::lift_four(a, b, c, d, s...);
    } else {
      _unrolled<Height - 1, Square>(from, stride, s...);
      _add_right<Height - 1, Square>(from + (stride << (Height - 1)), stride, s..., s...);
    }
  }
  // Here and below, the second pack is taken by value only to declare it.
  template <int Height, bool Square>
  static HWY_INLINE void _add_right(const value* from, int64_t stride, V&... left, V... right) {
    _unrolled<Height, Square>(from, stride, right...);
    join<Square ? Height - _unshuffled : -1, Height == 0>(1 << Height, left..., right...);
  }

  template <int Left, int Right>
  static HWY_INLINE void _add_few(const value* from, int64_t stride, V&... left, V... right) {
    reduce_few<Right>(from, stride, right...);
    Op::template combine<Left == 1>(Left, lane{Right} / (Left + Right), left..., right...);
  }

  template <int Level = -1>
  static HWY_INLINE void _join_stored(const lane* from, int size, V&... right, V... left) {
    _load(from, left...);
    join<Level>(size, left..., right...);
    ((right = left), ...);
  }
};

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
