// Sums of many rows of up to 128 vectors, with no transposition.
//
// Each row is padded with zeros to a power of two, in registers. The tile is then one long line,
// whose subtrees of that size are the rows. Rows of 21 floats, with 8 lanes, are 3 vectors padded
// to 4: the tree over two such rows leaves 4 subtrees of each, and two more levels leave one.
// Rows of 150 are two units of 8 vectors, one of 3, and one that is all zeros.
#if defined(LF_DETAIL_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_ROWS_INL
#undef LF_DETAIL_ROWS_INL
#else
#define LF_DETAIL_ROWS_INL
#endif

#include <bit>
#include <cstring>

#include "cpu/padded-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

template <class T>
class row_sums {
  using lane = sum_t<T>;
  using V = vector<lane>;
  using loads = padded<T>;

 public:
  /// Sums the first rows of a tile, and returns their number. It leaves the last few, since a row's
  /// last vector runs on into the next, and all if they do not suit.
  static HWY_NOINLINE int reduce(const kernel_call& call) {
    const int span = loads::span(), length = call.shape.length;
    const int vectors = divide_up(length, span);
    const int slots = _slots(vectors);
    if (slots > _most_slots || slots * lanes<lane>() < _unit || call.values.pitch != length)
      return 0;
    // A group is the rows of one unit, or the units of one row.
    const int rows = greater(_unit / slots, 1), units = greater(slots / _unit, 1);
    const int groups = (call.shape.lines - divide_up(vectors * span - length, length)) / rows;
    if (groups <= 0) return 0;

    lookahead ahead = call.shape.ahead;
    ahead.step = divide_up<std::uintptr_t>(ahead.step * length, vectors * loads::most_values);
    alignas(cache_line_bytes) lane level[_batch * most_lanes<lane>];
    for (int done = 0; done < groups; done += _batch / units) {
      const int count = lesser(_batch / units, groups - done);
      const T* const from = line_of<T>(call, done * rows);
      if (units == 1) {
        _fill_short<_unit>(vectors, from, length, count, level, ahead);
      } else {
        _fill_long<_unit>(vectors, from, length, count, level, ahead);
      }
      int subtrees = slots * lanes<lane>() / _unit, size = count * units;
      if constexpr (unzip_cycle<lane, true> > 3) size = _pair_up<3>(level, size), subtrees /= 2;
      for (; subtrees > 1; subtrees /= 2) size = _pair_up<-1>(level, size);
      std::memcpy(call.out.as<lane>() + done * rows, level, sizeof(lane) * count * rows);
    }
    ahead.step = call.shape.ahead.step;
    call.shape.ahead = ahead;
    return groups * rows;
  }

 private:
  /// So many padded vectors are joined in registers, and so many of their results in the cache.
  static constexpr int _unit = 8;
  static constexpr int _batch = 128;
  /// Longer rows are worth a tree each.
  static constexpr int _most_slots = 16 * _unit;

  /// The vectors of a padded row. They have 8 lanes or more, or a unit's tree would mix rows.
  static constexpr int _slots(int vectors) {
    const int least = sizeof(lane) == 8 && HWY_TARGET != HWY_AVX3 ? 2 : 1;
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(greater(vectors, least))));
  }

  /// `count` units, of rows of up to `Vectors`.
  template <int Vectors>
  static HWY_INLINE void _fill_short(int vectors, const T* from, int64_t length, int count,
                                     lane* to, lookahead& ahead) {
    if constexpr (Vectors > 1) {
      if (vectors < Vectors)
        return _fill_short<Vectors - 1>(vectors, from, length, count, to, ahead);
    }
    constexpr int rows = _unit / _slots(Vectors);
    const V last = loads::mask(Vectors * loads::span() - length);
    for (int k = 0; k < count; ++k, from += rows * length, to += lanes<lane>()) {
      advance<lane, T, Vectors * rows * loads::in_lane>(ahead);
      store<lane>(_subtrees<Vectors, _slots(Vectors)>(from, length, last), to);
    }
  }

  /// `count` rows, whose last units have up to `Vectors`.
  template <int Vectors>
  static HWY_INLINE void _fill_long(int vectors, const T* from, int64_t length, int count, lane* to,
                                    lookahead& ahead) {
    const int whole = (vectors - 1) / _unit, units = _slots(vectors) / _unit;
    if constexpr (Vectors > 1) {
      if (vectors - whole * _unit < Vectors) {
        return _fill_long<Vectors - 1>(vectors, from, length, count, to, ahead);
      }
    }
    const int64_t width = lanes<lane>(), unit_values = _unit * loads::span();
    const V last = loads::mask(vectors * loads::span() - length);
    for (int k = 0; k < count; ++k, from += length, to += units * width) {
      for (int u = 0; u < whole; ++u) {
        advance<lane, T, _unit * loads::in_lane>(ahead);
        store<lane>(_subtrees<_unit, _unit>(from + u * unit_values, 0), to + u * width);
      }
      advance<lane, T, Vectors * loads::in_lane>(ahead);
      store<lane>(_subtrees<Vectors, _unit>(from + whole * unit_values, 0, last),
                  to + whole * width);
      for (int u = whole + 1; u < units; ++u) {
        asm("");  // Or GCC calls memset.
        store<lane>(hn::Zero(tag<lane>()), to + u * width);
      }
    }
  }

  /// Of a unit whose rows have `Vectors` in `Slots`. `last` is the mask of a row's last, or
  /// nothing.
  template <int Vectors, int Slots, int Height = 3, int First = 0, class... Mask>
  static HWY_INLINE V _subtrees(const T* from, int64_t length, Mask... last) {
    constexpr int slot = First % Slots;
    if constexpr (slot >= Vectors) {
      return hn::Zero(tag<lane>());
    } else if constexpr (Height == 0) {
      const T* const at = from + First / Slots * length + slot * loads::span();
      return slot == Vectors - 1 ? loads::load(at, last...) : loads::load(at);
    } else {
      constexpr int half = 1 << (Height - 1);
      const V left = _subtrees<Vectors, Slots, Height - 1, First>(from, length, last...);
      const V right = _subtrees<Vectors, Slots, Height - 1, First + half>(from, length, last...);
      return loads::template join<Height - 1>(left, right);
    }
  }

  /// One level over `size` vectors, in place. Returns the number that it leaves.
  template <int Step>
  static HWY_INLINE int _pair_up(lane* level, int size) {
    const int64_t width = lanes<lane>();
    for (int k = 0; k < size; k += 2) {
      const V left = load<lane>(level + k * width);
      const V right = load<lane>(level + lesser(k + 1, size - 1) * width);
      store<lane>(loads::template join<Step>(left, right), level + k / 2 * width);
    }
    return (size + 1) / 2;
  }
};

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
