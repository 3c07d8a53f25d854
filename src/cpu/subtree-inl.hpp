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
//   lift_four(a, b, c, d, state...)   if `lifts_fours`: values are fewer to shuffle than states.
//                                     Pairs come as four first values, and then four second ones
//   commutes                       if left and right may trade places, in a state of one vector
//   unrolls_lines                  if a few lines across are worth a loop for each number of them
//   ordered                        if the vectors after so many may mix their lanes in any order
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
  using arrays = access<typename Op::leaf::value>;
  using pointer = typename arrays::pointer;
  using prefetcher = typename arrays::prefetcher;
  /// From a vector to the next.
  using distance = conditional_t<Along, int64_t, typename arrays::pitch>;

 public:
  /// The subtree of 2^height vectors, `stride` apart.
  static HWY_INLINE void reduce(pointer from, distance stride, int height, prefetcher& ahead,
                                V&... s) {
    constexpr int tallest = Along ? Op::height + 1 : Op::height - 1;
    if (height <= tallest) return _short<tallest>(from, stride, height, ahead, s...);
    if constexpr (Along) {
      _in_parts(from, height, ahead, s...);
    } else {
      alignas(cache_line_bytes) _entry counter[16];
      for (int unit = 0; unit < 1 << (height - _unit); ++unit, from += stride << _unit) {
        _short<_unit>(from, stride, _unit, ahead, s...);
        _push(counter, unit, _unit, s...);
      }
    }
  }

  /// The subtree of `Count` vectors across the outputs, which need not be a power of two.
  template <int Count>
  static HWY_INLINE void reduce_few(pointer from, distance stride, V&... s) {
    constexpr int height = std::bit_width(unsigned{Count}) - 1;
    _unrolled<height, height>(from, stride, s...);
    if constexpr (Count != 1 << height) {
      _add_few<(1 << height), Count - (1 << height)>(from + (stride << height), stride, s..., s...);
    }
  }

  /// Joins two states whose lanes each hold `size` values.
  template <int Step = -1, bool Lifted = false>
  static HWY_INLINE void join(int size, V&... left, V... right) {
    int member = 0;
    ((Along && member++ < _ordered() ? unzip<lane, Step, _commutes>(left, right) : void()), ...);
    Op::template combine<Lifted>(static_cast<lane>(size), splat<lane>(0.5), left..., right...);
  }

 private:
  static constexpr int _vector_bytes = most_lanes<lane> * arrays::element_bytes;
  static constexpr int _unshuffled = Along && requires { requires Op::lifts_pairs; } ? 1 : 0;
  static constexpr bool _commutes = requires { requires Op::commutes; };
  static constexpr int _cycle = unzip_cycle<lane, _commutes>;
  using _entry = lane[sizeof...(V) * most_lanes<lane>];

  /// The height that a loop unrolls. AVX2 reads its tracks fastest a few cache lines at a time.
  static constexpr int _unit =
      Along && HWY_TARGET == HWY_AVX2 ? lesser(Op::height, 3 + _unshuffled) : Op::height;
  /// Along a line, four subtrees are made at a time, so that none waits for another's arithmetic.
  /// In a long line they lie a quarter of it apart. The lowest are unrolled units.
  static constexpr int _parts = 4;
  static constexpr int _least_height = Along ? _unit + 2 : _unit;
  /// The levels that are joined at once above the units. Each tier shuffles as the one below did.
  static constexpr int _tier_height = _cycle > 1 ? _cycle : 3;

  /// How to unzip subtrees of `Height` inside one of at least `Top`.
  template <int Height, int Top>
  static constexpr int _step =
      Height - _unshuffled < (Top - _unshuffled) / _cycle * _cycle ? (Height - _unshuffled) % _cycle
                                                                   : -1;

  static constexpr int _ordered() {
    if constexpr (requires { Op::ordered; }) return Op::ordered;
    return sizeof...(V);
  }

  static HWY_INLINE void _load(const lane* from, V&... s) {
    ((s = hn::Load(tag<lane>(), from), from += most_lanes<lane>), ...);
  }
  static HWY_INLINE void _store(lane* to, V... s) {
    ((hn::Store(s, tag<lane>(), to), to += most_lanes<lane>), ...);
  }

  static HWY_INLINE void _in_parts(pointer from, int height, prefetcher& ahead, V&... s) {
    const int spare = (height - _least_height) % _tier_height;
    int below = height - 2 - spare;
    const bool splits = int64_t{_vector_bytes} << height >= split_bytes;
    alignas(cache_line_bytes) _entry top[_parts << (_tier_height - 1)];
    _fill(from, splits ? int64_t{lanes<lane>()} << (height - 2) : 0, 1 << spare, below, top, ahead);
    for (const void* const start : arrays::addresses(from)) {
      if (splits) _start_next_tracks(start, std::uintptr_t{_vector_bytes} << height);
    }
    for (int k = 0; k < 1 << spare; ++k) {
      _join_entries<2, _least_height, 0>(top + _parts * k, below, s...);
      _store(top[k], s...);
    }
    for (below += 2; below < height; ++below) {
      for (int k = 0; k < 1 << (height - below - 1); ++k) {
        _load(top[2 * k + 1], s...);
        _join_stored(top[2 * k], 1 << below, s..., s...);
        _store(top[k], s...);
      }
    }
  }

  /// The processor takes a few misses to notice a track, and a like subtree usually follows.
  static HWY_INLINE void _start_next_tracks(const void* from, std::uintptr_t bytes) {
    for (std::uintptr_t part = 0; part < _parts; part += 2) {
      const std::uintptr_t start =
          reinterpret_cast<std::uintptr_t>(from) + bytes + part * bytes / _parts;
      lookahead{start, start + bytes / _parts, cache_line_bytes}.advance_by<8 * cache_line_bytes>();
    }
  }

  /// Where subtree `k` of a part is: `k * step + part * apart`.
  struct _layout {
    int64_t step;
    int64_t apart;
  };

  /// Writes `count` subtrees of 2^height vectors from each part, in the order of memory. If `apart`
  /// is 0, they are all neighbours.
  static HWY_NOINLINE void _fill(pointer from, int64_t apart, int count, int height, _entry* out,
                                 prefetcher& ahead) {
    const int64_t size = int64_t{lanes<lane>()} << height;
    const _layout to = apart != 0 ? _layout{1, count} : _layout{_parts, 1};
    if (height == _unit) {
      const _layout in{size * to.step, apart != 0 ? apart : size};
      if (ahead.is_idle()) {
        return _fill_units<false>(from, in, count, out, to, ahead, V(hn::Zero(tag<lane>()))...);
      }
      return _fill_units<true>(from, in, count, out, to, ahead, V(hn::Zero(tag<lane>()))...);
    }
    alignas(cache_line_bytes) _entry below[_parts << _tier_height];
    for (int k = 0; k < count; ++k, from += size * to.step, out += to.step) {
      _fill(from, apart, 1 << _tier_height, height - _tier_height, below, ahead);
      _join_tier<0>(below, height - _tier_height, out, to.apart, V(hn::Zero(tag<lane>()))...);
    }
  }
  template <bool Fetches>
  static HWY_INLINE void _fill_units(pointer from, _layout in, int count, _entry* out, _layout to,
                                     prefetcher& shared, V... s) {
    prefetcher ahead = shared;
    for (int k = 0; k < count; ++k, from += in.step, out += to.step) {
#pragma GCC unroll 1
      for (int part = 0; part < _parts; ++part) {
        if constexpr (Fetches) {
          ahead.template advance_by<(_vector_bytes << _unit)>();
          ahead.template follow<(_vector_bytes << _unit)>(from + part * in.apart);
        }
        _unrolled<_unit, _least_height>(from + part * in.apart, lanes<lane>(), s...);
        _store(out[part * to.apart], s...);
      }
    }
    if constexpr (Fetches) shared = ahead;
  }
  /// A large state goes a level at a time, which keeps it in registers and its chains short.
  template <int Level>
  static HWY_INLINE void _join_tier(_entry* all, int height, _entry* out, int64_t apart, V... s) {
    constexpr int levels = sizeof...(V) == 1 ? _tier_height : 1;
    constexpr bool last = Level + levels == _tier_height;
#pragma GCC unroll 4
    for (int k = 0; k < _parts << (_tier_height - Level - levels); ++k) {
      _join_entries<levels, _least_height + _tier_height, Level>(all + (k << levels), height, s...);
      _store(last ? out[k * apart] : all[k], s...);
    }
    if constexpr (!last) _join_tier<Level + levels>(all, height, out, apart, s...);
  }

  /// Joins 2^Levels entries that are `First` levels above the start of a tier, at `height`.
  template <int Levels, int Top, int First>
  static HWY_INLINE void _join_entries(const _entry* from, int height, V&... s) {
    if constexpr (Levels == 0) {
      _load(*from, s...);
    } else {
      _join_entries<Levels - 1, Top, First>(from, height, s...);
      _add_entries<Levels - 1, Top, First>(from + (1 << (Levels - 1)), height, s..., s...);
    }
  }
  // Here and below, the second pack is taken by value only to declare it.
  template <int Levels, int Top, int First>
  static HWY_INLINE void _add_entries(const _entry* from, int height, V&... left, V... right) {
    _join_entries<Levels, Top, First>(from, height, right...);
    join<_step<_unit + First + Levels, Top>>(1 << (height + First + Levels), left..., right...);
  }

  /// Adds subtree number `index` of those of 2^height vectors, and leaves in `s` the one it ends.
  static HWY_INLINE void _push(_entry* counter, int index, int height, V&... s) {
    for (; (index & 1) != 0; index >>= 1) _join_stored(*counter++, 1 << height++, s..., s...);
    _store(*counter, s...);
  }

  template <int Height>
  static HWY_INLINE void _short(pointer from, distance stride, int height, prefetcher& ahead,
                                V&... s) {
    if constexpr (Height > 0) {
      if (height < Height) return _short<Height - 1>(from, stride, height, ahead, s...);
    }
    ahead.template advance_by<(_vector_bytes << Height)>();
    _unrolled<Height, Height>(from, stride, s...);
  }

  /// `Top` is the height of the whole subtree, or less.
  template <int Height, int Top>
  static HWY_INLINE void _unrolled(pointer from, distance stride, V&... s) {
    if constexpr (Height == 0) {
      Op::lift(from, s...);
    } else if constexpr (Height == _unshuffled) {
      Op::lift_pairs(from, s...);
    } else if constexpr (Along && Height == 2 && requires { requires Op::lifts_fours; }) {
      _lift_fours<Top>(from, stride, s...);
    } else {
      _unrolled<Height - 1, Top>(from, stride, s...);
      _add_right<Height - 1, Top>(from + (stride << (Height - 1)), stride, s..., s...);
    }
  }
  template <int Top>
  static HWY_INLINE void _lift_fours(pointer from, distance stride, V&... s) {
    auto a = hn::Zero(tag<lane>()), b = a, c = a, d = a;
    if constexpr (requires { from.second; }) {
      auto e = a, f = a, g = a, h = a;
      _load_fours<Top>(from.first, stride, a, b, c, d);
      _load_fours<Top>(from.second, stride, e, f, g, h);
      Op::lift_four(a, b, c, d, e, f, g, h, s...);
    } else {
      _load_fours<Top>(from, stride, a, b, c, d);
      Op::lift_four(a, b, c, d, s...);
    }
  }
  /// Loads four vectors, so that each lane has four neighbours.
  template <int Top, class Element, class W>
  static HWY_INLINE void _load_fours(const Element* from, int64_t stride, W& a, W& b, W& c, W& d) {
    a = load<lane>(from), c = load<lane>(from + 2 * stride);
    b = load<lane>(from + stride), d = load<lane>(from + 3 * stride);
    unzip<lane, _step<0, Top>>(a, b);
    unzip<lane, _step<0, Top>>(c, d);
    unzip<lane, _step<1, Top>>(a, c);
    unzip<lane, _step<1, Top>>(b, d);
  }
  template <int Height, int Top>
  static HWY_INLINE void _add_right(pointer from, distance stride, V&... left, V... right) {
    _unrolled<Height, Top>(from, stride, right...);
    join<_step<Height, Top>, Height == 0>(1 << Height, left..., right...);
  }

  template <int Left, int Right>
  static HWY_INLINE void _add_few(pointer from, distance stride, V&... left, V... right) {
    reduce_few<Right>(from, stride, right...);
    Op::template combine<Left == 1>(Left, splat(lane{Right} / (Left + Right)), left..., right...);
  }

  static HWY_INLINE void _join_stored(const lane* from, int size, V&... right, V... left) {
    _load(from, left...);
    join(size, left..., right...);
    ((right = left), ...);
  }
};

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
