// The trees of a tile's segments or rows, all at once, with no branch on their lengths.
//
// A round cuts each sequence into shards of 8 or 16 values. As many shards as there are lanes are
// transposed, so that each lane builds the tree of one, and leaves out what lies past its end. The
// states of a sequence's shards are what the next round cuts. With shards of 8, sequences of 3, 0
// and 70 values are 1, 1 and 9 shards; the last goes on as 2, and then 1.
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

#include "cpu/subtree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

/// The transposition needs arrays of vectors, which SVE has not. It has been measured to pay with
/// AVX2 and AVX-512.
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
      const tile& shape = call.shape;
      if (shape.cuts != nullptr) {
        _reduce<Value>(call, shape.cuts, shape.segments);
        return true;
      }
      if (shape.across || shape.lines < 2 || shape.lines > most_segments || shape.length < _span ||
          call.values.pitch != shape.length || shape.length > _most_values / shape.lines) {
        return false;
      }
      int32_t cuts[most_segments + 1];
      for (int k = 0; k <= shape.lines; ++k) cuts[k] = k * shape.length;
      _reduce<Value>(call, cuts, shape.lines);
      return true;
    }
    return false;
  }

 private:
  static constexpr int _width = most_lanes<lane>;
  static constexpr int _span = greater(_width, 8);
  static constexpr int _height = std::countr_zero(unsigned{_span});
  static constexpr int _members = sizeof...(V);
  static constexpr int _most_values = stage_bytes / sizeof(float16);
  static constexpr int _most_shards = _most_values / _span + most_segments + most_lanes<int32_t>;

  /// The values of a vector of shards, or a member of their states: one line for each place.
  using _turned = lane[_span][_width];

  struct _work {
    /// The states of the last round's shards, and of the sequences that are done.
    alignas(cache_line_bytes) lane level[_members][_most_shards + _span];
    alignas(cache_line_bytes) lane roots[_members][most_segments + _width];
    /// Where each shard starts, and how many values its sequence has from there on.
    int32_t starts[_most_shards];
    int32_t rests[_most_shards];
    int32_t sizes[most_segments + most_lanes<int32_t>];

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
        if ((i += at_once) >= count) return shards + count;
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

  template <class Value>
  static HWY_NOINLINE void _reduce(const kernel_call& call, const int32_t* cuts, int count) {
    _work work;
    _sequence open[most_segments];
    int shards = 0;
    for (int k = 0; k < count; ++k) {
      open[k] = {k, shards};
      work.sizes[k] = cuts[k + 1] - cuts[k];
      shards = work.cut(shards, cuts[k], cuts[k + 1] - cuts[k], 0);
    }
    work.close(shards);
    store<int32_t>(splat(0), work.sizes + count);

    lookahead& ahead = call.shape.ahead;
    const std::uintptr_t step = ahead.step;
    ahead.step =
        divide_up<std::uintptr_t>(step * cuts[count], divide_up(shards, _width) * _width * _span);
    const Value* const values = line_of<Value>(call, 0);
    // Nothing may be read after the last row, so its last shards are taken from a copy.
    const int in_place = call.shape.cuts != nullptr ? shards : (shards - 1) / _width * _width;
    _first_round(work, values, 0, in_place, ahead);
    if (in_place != shards) {
      buffer<Value, _width * _span> last;
      const int origin = work.starts[in_place];
      std::copy(values + origin, values + cuts[count], last.data());
      for (int i = in_place; i < in_place + _width; ++i) work.starts[i] -= origin;
      _first_round(work, last.data(), in_place, shards, ahead);
    }
    ahead.step = step;

    if (shards != count) _later_rounds(work, open, count, shards);
    _write(call.out, shards != count ? work.roots[0] : work.level[0],
           shards != count ? std::size(work.roots[0]) : std::size(work.level[0]), work.sizes,
           count);
  }

  template <class Value>
  static HWY_NOINLINE void _first_round(_work& work, const Value* values, int begin, int end,
                                        lookahead& shared) {
    lookahead ahead = shared;
    for (int i = begin; i < end; i += _width) {
      ahead.advance_by<_width * _span * sizeof(Value)>();
      alignas(cache_line_bytes) _turned turned[1];
      _transpose(values, work.starts + i, turned[0]);
      _join_shards<true>(work, turned, i, 1, V(hn::Zero(tag<lane>()))...);
    }
    shared = ahead;
  }

  /// No shard starts before its own place in `level`, so a round may write where it reads.
  static HWY_NOINLINE void _later_rounds(_work& work, _sequence* open, int count, int shards) {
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
        alignas(cache_line_bytes) _turned turned[_members];
#pragma GCC unroll 1
        for (int m = 0; m < _members; ++m) _transpose(work.level[m], work.starts + i, turned[m]);
        _join_shards<false>(work, turned, i, static_cast<lane>(1 << below),
                            V(hn::Zero(tag<lane>()))...);
      }
    }
  }

  template <class Value>
  static HWY_INLINE void _transpose(const Value* from, const int32_t* starts, _turned& to) {
#pragma GCC unroll 2
    for (int place = 0; place < _span; place += _width) {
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

  /// Writes the states of a vector of shards, from number `first` on. Each place in them has the
  /// state of `unit` values, or if `Lifts` one value.
  template <bool Lifts>
  static HWY_INLINE void _join_shards(_work& work, const _turned* places, int first, lane unit,
                                      V... s) {
    const auto rests = _load_counts(work.rests + first);
    if (Lifts && hn::AllTrue(tag<lane>(), hn::Ge(rests, splat<lane>(_span)))) {
      subtrees<Op, false, V...>::template reduce_few<_span>(&places[0][0][0], _width, s...);
    } else {
      _subtree<Lifts, _height, 0>(places, unit, rests, s...);
    }
    int m = 0;
    (store<lane>(s, work.level[m++] + first), ...);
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
    constexpr bool lifted = Lifts && Height == 0;
    const lane size = unit * (1 << Height);
    const auto start = splat<lane>(unit * First);
    const auto count = hn::Min(hn::Sub(rests, start), splat(size));
    const auto share = lifted ? splat<lane>(0.5) : hn::Div(count, hn::Add(count, splat(size)));
    _combine_where<lifted>(hn::Gt(rests, start), size, share, left..., left..., right...);
  }
  template <bool Lifted, class Mask>
  static HWY_INLINE void _combine_where(Mask wanted, lane size, vector<lane> share, V&... left,
                                        V... both, V... right) {
    Op::template combine<Lifted>(size, share, both..., right...);
    ((left = hn::IfThenElse(wanted, both, left)), ...);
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

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
