// Sums of many rows of up to 8 vectors, with no transposition.
//
// Each row is padded with zeros to a power of two, in registers. The tile is then one long line,
// whose subtrees of that size are the rows. Rows of 21 floats, with 8 lanes, are 3 vectors padded
// to 4: the tree over two such rows leaves 4 subtrees of each, and two more levels leave one.
#if defined(LF_DETAIL_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_ROWS_INL
#undef LF_DETAIL_ROWS_INL
#else
#define LF_DETAIL_ROWS_INL
#endif

#include <bit>
#include <cstring>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

template <class T>
class row_sums {
  using lane = sum_t<T>;
  using V = vector<lane>;

 public:
  /// Sums the first rows of a tile, and returns their number. It leaves the last few, since a row's
  /// last vector runs on into the next, and all if they do not suit.
  static HWY_NOINLINE int reduce(const kernel_call& call) {
    const int width = lanes<lane>(), length = call.shape.length;
    const int vectors = divide_up(length, width);
    const int slots = _slots(vectors);
    if (vectors > _unit || slots * width < _unit || call.values.pitch != length) return 0;
    const int in_unit = _unit / slots;
    const int units = (call.shape.lines - divide_up(vectors * width - length, length)) / in_unit;
    if (units <= 0) return 0;

    lookahead ahead = call.shape.ahead;
    ahead.step = divide_up<std::uintptr_t>(ahead.step * length, vectors * most_lanes<lane>);
    alignas(line_bytes) lane level[_batch * most_lanes<lane>];
    for (int done = 0; done < units; done += _batch) {
      const int count = lesser(_batch, units - done);
      _fill<_unit>(vectors, line_of<T>(call, done * in_unit), length, count, level, ahead);
      int subtrees = slots * width / _unit, size = count;
      if constexpr (_cycle > 3) size = _pair_up<3>(level, size), subtrees /= 2;
      for (; subtrees > 1; subtrees /= 2) size = _pair_up<-1>(level, size);
      std::memcpy(call.out.as<lane>() + done * in_unit, level, sizeof(lane) * count * in_unit);
    }
    ahead.step = call.shape.ahead.step;
    call.shape.ahead = ahead;
    return units * in_unit;
  }

 private:
  /// So many padded vectors are joined in registers, and so many of their results in the cache.
  static constexpr int _unit = 8;
  static constexpr int _batch = 64;
  static constexpr int _cycle = unzip_cycle<lane, true>;

  /// The vectors of a padded row. A unit's tree must not reach beyond a row, so that has 8 lanes.
  static constexpr int _slots(int vectors) {
    const int least = sizeof(lane) == 8 && HWY_TARGET != HWY_AVX3 ? 2 : 1;
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(greater(vectors, least))));
  }

  template <int Vectors>
  static HWY_INLINE void _fill(int vectors, const T* from, int64_t length, int count, lane* to,
                               lookahead& ahead) {
    if constexpr (Vectors > 1) {
      if (vectors < Vectors) return _fill<Vectors - 1>(vectors, from, length, count, to, ahead);
    }
    constexpr int in_unit = _unit / _slots(Vectors);
    const auto last = static_cast<size_t>(length - (Vectors - 1) * lanes<lane>());
    const auto present = hn::FirstN(tag<lane>(), last);
    for (int k = 0; k < count; ++k, from += in_unit * length, to += lanes<lane>()) {
      advance<lane, T, Vectors * in_unit>(ahead);
      store<lane>(_subtrees<Vectors, 3, 0>(from, length, present), to);
    }
  }

  template <int Vectors, int Height, int First>
  static HWY_INLINE V _subtrees(const T* from, int64_t length, hn::Mask<tag<lane>> present) {
    constexpr int slots = _slots(Vectors), slot = First % slots;
    if constexpr (slot >= Vectors) {
      return hn::Zero(tag<lane>());
    } else if constexpr (Height == 0) {
      const V values = load<lane>(from + First / slots * length + slot * lanes<lane>());
      return slot == Vectors - 1 ? hn::IfThenElseZero(present, values) : values;
    } else {
      V left = _subtrees<Vectors, Height - 1, First>(from, length, present);
      V right = _subtrees<Vectors, Height - 1, First + (1 << (Height - 1))>(from, length, present);
      unzip<lane, (Height <= _cycle ? Height - 1 : -1), true>(left, right);
      return hn::Add(left, right);
    }
  }

  /// One level over `size` vectors, in place. Returns the number that it leaves.
  template <int Step>
  static HWY_INLINE int _pair_up(lane* level, int size) {
    const int64_t width = lanes<lane>();
    for (int k = 0; k < size; k += 2) {
      V left = load<lane>(level + k * width);
      V right = load<lane>(level + lesser(k + 1, size - 1) * width);
      unzip<lane, Step, true>(left, right);
      store<lane>(hn::Add(left, right), level + k / 2 * width);
    }
    return (size + 1) / 2;
  }
};

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
