// The trees of a tile's segments or rows, all at once, with no branch on their lengths.
//
// A round cuts each sequence into shards of 16 values. As many shards as there are lanes are
// transposed, so that each lane builds the tree of one, and leaves out what lies past its end. The
// states of a sequence's shards are what the next round cuts. Sequences of 3, 0 and 300 values are
// 1, 1 and 19 shards; the last goes on as 2, and then 1.
//
// `Op` is as for `subtrees`, over values of its `lane` type.
#if defined(LF_DETAIL_SHORT_TREES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_SHORT_TREES_INL
#undef LF_DETAIL_SHORT_TREES_INL
#else
#define LF_DETAIL_SHORT_TREES_INL
#endif

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/scratch.hpp"
#include "cpu/tree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

/// The transposition needs arrays of vectors, which SVE has not. It has been timed only with AVX2.
inline constexpr bool has_short_trees = HWY_ARCH_X86 && most_lanes<double> >= 4;

template <class Op, class... V>
class short_trees {
  using lane = typename Op::lane;
  using leaf = typename Op::leaf;

 public:
  /// Reduces a tile of values `Value` if it has `cuts`, or rows that suit. Returns whether it did.
  /// An empty segment's state is not defined.
  template <class Value>
  static bool reduce(const kernel_call& call) {
    if constexpr (has_short_trees) {
      static_assert(stage_bytes / sizeof(Value) <= _most_values);
      const tile& shape = call.shape;
      const bool has_rows = shape.cuts == nullptr;
      if (has_rows && (shape.across || shape.lines < 2 || call.values.pitch != shape.length ||
                       shape.length > _most_values / shape.lines)) {
        return false;
      }
      for (int done = 0; done < shape.outputs(); done += _batch) {
        const int count = lesser(_batch, shape.outputs() - done);
        int32_t rows[_batch + 1];
        for (int k = 0; has_rows && k <= count; ++k) rows[k] = (done + k) * shape.length;
        _reduce<Value>(call, has_rows ? rows : shape.cuts + done, count, call.out.from(done));
      }
      return true;
    }
    return false;
  }

 private:
  static constexpr int _width = most_lanes<lane>;
  static constexpr int _height = 4;
  static constexpr int _span = 1 << _height;
  /// So many places of a shard are transposed at once. A second such part is often not needed.
  static constexpr int _part = greater(_width, _span / 2);
  static constexpr int _members = sizeof...(V);
  /// These two keep the work small enough to borrow. No large state is made from narrow values.
  static constexpr int _batch = 128;
  static constexpr int _most_values = stage_bytes / (_members > 3 ? sizeof(lane) : sizeof(float16));
  static constexpr int _most_shards = _most_values / _span + _batch + most_lanes<int32_t>;
  static constexpr std::size_t _level_size = _most_shards + _span;

  /// A part of a vector of shards, or of a member of their states: one line for each place.
  using _turned = lane[_part][_width];

  struct _work {
    /// The states of the last round's shards, and of the sequences that are done.
    alignas(cache_line_bytes) lane level[_members][_level_size];
    alignas(cache_line_bytes) lane roots[_members][_batch + _width];
    /// Where each shard starts, and how many values its sequence has from there on.
    int32_t starts[_most_shards];
    int32_t rests[_most_shards];
    int32_t sizes[_batch + most_lanes<int32_t>];

    /// Adds the shards of `size` values, in states of 2^`below`, to so many shards. Returns the new
    /// number. It writes more than those.
    HWY_INLINE int cut(int shards, int start, int size, int below) {
      constexpr int at_once = most_lanes<int32_t>;
      const int count = _shards_of(size, below);
      const auto places = hn::ShiftLeft<_height>(hn::Iota(tag<int32_t>(), 0));
      auto from = hn::Add(splat(start), places);
      auto rest = hn::Sub(splat(size), hn::ShiftLeftSame(places, below));
      for (int i = 0;;) {
        store<int32_t>(from, starts + shards + i);
        store<int32_t>(rest, rests + shards + i);
        i += at_once;
        if (i >= count) return shards + count;
        from = hn::Add(from, splat(at_once * _span));
        rest = hn::Sub(rest, splat(at_once * _span << below));
      }
    }

    /// Fills the last vector of so many shards with ones that may be read.
    HWY_INLINE void close(int shards) {
      store<int32_t>(splat(starts[shards - 1]), starts + shards);
      store<int32_t>(splat(0), rests + shards);
    }
  };

  /// A sequence, and the first of its shards in the last round.
  struct _sequence {
    int32_t output;
    int32_t first_shard;
  };

  static HWY_INLINE int _shards_of(int size, int below) {
    return (greater(size - 1, 0) >> (below + _height)) + 1;
  }

  /// Writes the sizes, and a vector of zeros after them. Returns the largest.
  static HWY_INLINE int _measure(const int32_t* cuts, int count, int32_t* sizes) {
    auto largests = splat(0);
    int k = 0;
    for (; k + lanes<int32_t>() <= count; k += lanes<int32_t>()) {
      const auto some = hn::Sub(load<int32_t>(cuts + k + 1), load<int32_t>(cuts + k));
      store<int32_t>(some, sizes + k);
      largests = hn::Max(largests, some);
    }
    int largest = join_lanes<end_of<int32_t, true>, int32_t>(largests);
    for (; k < count; ++k) largest = greater(largest, sizes[k] = cuts[k + 1] - cuts[k]);
    store<int32_t>(splat(0), sizes + count);
    return largest;
  }

  template <class Value>
  static HWY_NOINLINE void _reduce(const kernel_call& call, const int32_t* cuts, int count,
                                   states out) {
    const borrowed<_work> room;
    _work& work = *room;
    _sequence open[_batch];
    int shards = 0;
    if (_measure(cuts, count, work.sizes) <= _span) {
      shards = count;
      std::copy_n(cuts, count, work.starts);
      std::copy_n(work.sizes, count, work.rests);
    } else {
      for (int k = 0; k < count; ++k) {
        open[k] = {k, shards};
        shards = work.cut(shards, cuts[k], work.sizes[k], 0);
      }
    }
    work.close(shards);

    lookahead& ahead = call.shape.ahead;
    const std::uintptr_t step = ahead.step;
    ahead.step = divide_up<std::uintptr_t>(step * (cuts[count] - cuts[0]),
                                           divide_up(shards, _width) * _width * _span);
    const Value* const values = line_of<Value>(call, 0);
    // Nothing may be read after the last row, so its last shards are taken from a copy.
    const int end = call.shape.cuts != nullptr ? INT32_MAX : call.shape.lines * call.shape.length;
    int in_place = shards;
    while (in_place > 0 && work.starts[in_place - 1] + _span > end) --in_place;
    if (in_place != shards) in_place -= in_place % _width;
    _first_round(work, values, 0, in_place, ahead);
    if (in_place != shards) {
      buffer<Value, (_width + 1) * _span> last;
      const int origin = work.starts[in_place];
      std::copy(values + origin, values + end, last.data());
      for (int i = in_place; i < divide_up(shards, _width) * _width; ++i) work.starts[i] -= origin;
      _first_round(work, last.data(), in_place, shards, ahead);
    }
    ahead.step = step;

    if (shards != count) _later_rounds(work, open, count, shards);
    _write(out, shards != count ? work.roots[0] : work.level[0],
           shards != count ? std::size(work.roots[0]) : _level_size, work.sizes, count);
  }

  template <class Value>
  static HWY_NOINLINE void _first_round(_work& work, const Value* values, int begin, int end,
                                        lookahead& shared) {
    lookahead ahead = shared;
    for (int i = begin; i < end; i += _width) {
      _join_shards<true>(work, values, i, 1, ahead, V(hn::Zero(tag<lane>()))...,
                         V(hn::Zero(tag<lane>()))...);
    }
    shared = ahead;
  }

  /// No shard starts before its own place in `level`, so a round may write where it reads.
  static HWY_NOINLINE void _later_rounds(_work& work, _sequence* open, int count, int shards) {
    lookahead idle;
    for (int below = _height;; below += _height) {
      int left = 0;
      for (int k = 0; k < count; ++k) {
        const _sequence each = open[k];
#pragma GCC unroll 8
        for (int m = 0; m < _members; ++m) {
          work.roots[m][each.output] = work.level[m][each.first_shard];
        }
        open[left] = each;
        left += work.sizes[each.output] > 1 << below ? 1 : 0;
      }
      if (left == 0) return;
      for (auto& member : work.level) std::fill_n(member + shards, _span, lane{0});
      shards = 0;
      for (count = 0; count < left; ++count) {
        const int start = std::exchange(open[count].first_shard, shards);
        shards = work.cut(shards, start, work.sizes[open[count].output], below);
      }
      work.close(shards);
      for (int i = 0; i < shards; i += _width) {
        _join_shards<false>(work, work.level[0], i, static_cast<lane>(1 << below), idle,
                            V(hn::Zero(tag<lane>()))..., V(hn::Zero(tag<lane>()))...);
      }
    }
  }

  template <class Value>
  static HWY_INLINE void _transpose(const Value* from, const int32_t* starts, _turned& to) {
#pragma GCC unroll 2
    for (int place = 0; place < _part; place += _width) {
      vector<lane> square[_width];
#pragma GCC unroll 16
      for (int i = 0; i < _width; ++i) square[i] = load<lane>(from + starts[i] + place);
      _unzip_all<0>(square);
#pragma GCC unroll 16
      for (int i = 0; i < _width; ++i) hn::Store(square[i], tag<lane>(), to[place + i]);
    }
  }
  template <int Step>
  static HWY_INLINE void _unzip_all(vector<lane>* square) {
    if constexpr (1 << Step < _width) {
#pragma GCC unroll 16
      for (int i = 0; i < _width; ++i) {
        if ((i >> Step & 1) == 0) unzip<lane, Step>(square[i], square[i + (1 << Step)]);
      }
      _unzip_all<Step + 1>(square);
    }
  }

  static HWY_INLINE vector<lane> _load_counts(const int32_t* from) {
    if constexpr (same<lane, double>) {
      return load<double>(from);
    } else {
      return hn::ConvertTo(tag<lane>(), load<int32_t>(from));
    }
  }

  /// Writes the states of a vector of shards, from number `first` on. If `Lifts` they are of
  /// values, and else of the states in `level`, each of `unit` values. The packs only declare
  /// states.
  template <bool Lifts, class Value>
  static HWY_INLINE void _join_shards(_work& work, const Value* from, int first, lane unit,
                                      lookahead& ahead, V... all, V... part) {
    constexpr int arrays = Lifts ? 1 : _members;
    const auto size = splat<lane>(unit * _part);
    auto rests = _load_counts(work.rests + first);
#pragma GCC unroll 1
    for (int place = 0; place < _span; place += _part, rests = hn::Sub(rests, size)) {
      if (Lifts) ahead.advance_by<_width * _part * sizeof(Value)>();
      if (place != 0 && hn::AllTrue(tag<lane>(), hn::Le(rests, splat<lane>(0)))) break;
      alignas(cache_line_bytes) _turned turned[arrays];
#pragma GCC unroll 1
      for (int m = 0; m < arrays; ++m) {
        _transpose(from + m * _level_size + place, work.starts + first, turned[m]);
      }
      if (Lifts && hn::AllTrue(tag<lane>(), hn::Ge(rests, size))) {
        subtrees<Op, false, V...>::template reduce_few<_part>(turned[0][0], _width, part...);
      } else {
        _subtree<Lifts, std::countr_zero(unsigned{_part}), 0>(turned, unit, rests, part...);
      }
      if (place == 0) {
        ((all = part), ...);
      } else {
        _add_values<false>(unit * _part, rests, all..., all..., part...);
      }
    }
    int m = 0;
    (store<lane>(all, work.level[m++] + first), ...);
  }

  template <bool Lifts, int Height, int First>
  static HWY_INLINE void _subtree(const _turned* places, lane unit, vector<lane> rests, V&... s) {
    if constexpr (Height > 0) {
      _subtree<Lifts, Height - 1, First>(places, unit, rests, s...);
      _add_right<Lifts, Height - 1, First + (1 << (Height - 1))>(places, unit, rests, s..., s...);
    } else if constexpr (Lifts) {
      Op::lift(places[0][First], s...);
    } else {
      int m = 0;
      ((s = hn::Load(tag<lane>(), places[m++][First])), ...);
    }
  }
  /// Where a right subtree has values, the left one is full. The second pack is taken by value only
  /// to declare it.
  template <bool Lifts, int Height, int First>
  static HWY_INLINE void _add_right(const _turned* places, lane unit, vector<lane> rests,
                                    V&... left, V... right) {
    _subtree<Lifts, Height, First>(places, unit, rests, right...);
    _add_values<Lifts && Height == 0>(unit * (1 << Height),
                                      hn::Sub(rests, splat<lane>(unit * First)), left..., left...,
                                      right...);
  }
  /// Adds to states of `size` values those of the next `rests`, up to as many, where there are any.
  template <bool Lifted>
  static HWY_INLINE void _add_values(lane size, vector<lane> rests, V&... left, V... both,
                                     V... right) {
    const auto count = hn::Min(rests, splat(size));
    const auto share = Lifted ? splat<lane>(0.5) : hn::Div(count, hn::Add(count, splat(size)));
    Op::template combine<Lifted>(size, share, both..., right...);
    const auto has_values = hn::Gt(rests, splat<lane>(0));
    ((left = hn::IfThenElse(has_values, both, left)), ...);
  }

  /// `roots` has a line for each member, `pitch` apart.
  static HWY_NOINLINE void _write(states out, const lane* roots, std::size_t pitch,
                                  const int32_t* sizes, int count) {
    buffer<typename leaf::state, _width> few;
    for (int next = 0; next < count; next += _width) {
      const int k = vector_start<lane>(next, count);
      _store(count < _width ? few.as_states() : out.from(k), roots + k, pitch,
             _load_counts(sizes + k), V(hn::Zero(tag<lane>()))...);
    }
    for (int k = 0; count < _width && k < count; ++k) {
      write_state<leaf>(out, k, read_state<leaf>(few.as_states(), k));
    }
  }
  static HWY_INLINE void _store(states out, const lane* from, std::size_t pitch, vector<lane> sizes,
                                V... s) {
    ((s = load<lane>(from), from += pitch), ...);
    Op::store(out, sizes, s...);
  }
};

/// Reduces any tile with `Op`: by short trees where they suit. `LaneOp` is `Op` over values of its
/// `lane` type.
template <class Op, class LaneOp, class... V>
void reduce_trees(const kernel_call& call) {
  if (!short_trees<LaneOp, V...>::template reduce<typename Op::leaf::value>(call)) {
    tree<Op, V...>::reduce(call);
  }
}

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
