// Sums of the segments of one line. Short ones take no branch on their length.
//
// A round cuts each segment into shards of a vector, and pads the last. As many shards as there are
// lanes then give one vector of sums. Those of a segment are its values in the next round. With 8
// lanes, segments of 3, 0 and 70 values are 1, 1 and 9 shards; the last goes on as 2, and then 1.
#if defined(LF_DETAIL_SEGMENT_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_SEGMENT_SUMS_INL
#undef LF_DETAIL_SEGMENT_SUMS_INL
#else
#define LF_DETAIL_SEGMENT_SUMS_INL
#endif

#include <bit>
#include <cstring>

#include "cpu/padded-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

/// It needs several lanes, and their number as it is compiled.
template <class T>
class segment_sums {
  using lane = sum_t<T>;
  using V = vector<lane>;

 public:
  static HWY_NOINLINE void reduce(const kernel_call& call) {
    const int32_t* const cuts = call.shape.cuts;
    const int count = call.shape.segments;
    lane* const out = call.out.as<lane>();
    _round work;

    int shards = 0;
    for (int k = 0; k < count; ++k) {
      work.first_shard[k] = shards;
      shards = work.template cut<T>(shards, cuts[k], cuts[k + 1] - cuts[k]);
    }
    lookahead& ahead = call.shape.ahead;
    const std::uintptr_t step = ahead.step;
    ahead.step = divide_up<std::uintptr_t>(step * call.shape.length,
                                           divide_up(shards, _width) * _width * padded<T>::span());
    work.sum(line_of<T>(call, 0), shards, ahead);
    if (shards == count) {
      std::memcpy(out, work.sums, sizeof(lane) * count);
    } else {
      work.first_shard[count] = shards;
      _later_rounds(work, count, out);
    }
    ahead.step = step;
  }

 private:
  static constexpr int _width = most_lanes<lane>;
  static constexpr int _most_shards =
      stage_bytes / sizeof(T) / padded<T>::most_values + most_segments + most_lanes<int32_t>;

  /// It is written as one word, since stores that straddle are slow.
  struct _shard {
    uint16_t start;
    uint16_t spare;
  };
  static_assert(stage_bytes / sizeof(T) < 1 << 15 && std::endian::native == std::endian::little);

  struct _round {
    alignas(cache_line_bytes) lane sums[_most_shards + _width];
    _shard all[_most_shards];
    int32_t first_shard[most_segments + 1];

    /// Adds a segment's shards to so many, and returns the new number. It writes more than those.
    template <class Value>
    HWY_INLINE int cut(int shards, int start, int length) {
      constexpr int span = padded<Value>::most_values, at_once = most_lanes<int32_t>;
      const auto offsets = hn::Mul(hn::Iota(tag<int32_t>(), 0), splat(span));
      const auto ends = hn::ShiftLeft<16>(hn::Add(offsets, splat(span)));
      _shard* to = all + shards;
      for (int left = length;; left -= at_once * span, start += at_once * span, to += at_once) {
        const auto both = splat(start - (left << 16));
        const auto whole = hn::And(both, splat(0xffff));
        _write(hn::Add(hn::Max(hn::Add(both, ends), whole), offsets), to);
        if (left <= at_once * span) break;
      }
      return shards + static_cast<int>(static_cast<unsigned>(greater(length, 1) + span - 1) / span);
    }

    /// `from` may be `sums`, since no shard of that starts before its own place.
    template <class Value>
    HWY_INLINE void sum(const Value* from, int shards, lookahead& shared) {
      _write(splat(0), all + shards);
      lookahead ahead = shared;
      for (int i = 0; i < shards; i += _width) {
        ahead.advance_by<_width * padded<Value>::most_values * sizeof(Value)>();
        store<lane>(_subtrees<std::countr_zero(unsigned{_width})>(from, i), sums + i);
      }
      shared = ahead;
    }

    static HWY_INLINE void _write(vector<int32_t> words, _shard* to) {
      store<uint16_t>(hn::BitCast(tag<uint16_t>(), words), &to->start);
    }

    template <int Height, class Value>
    HWY_INLINE V _subtrees(const Value* from, int64_t first) const {
      if constexpr (Height == 0) {
        return padded<Value>::load(from + all[first].start, padded<Value>::mask(all[first].spare));
      } else {
        return padded<Value>::template join<Height - 1>(
            _subtrees<Height - 1>(from, first),
            _subtrees<Height - 1>(from, first + (1 << (Height - 1))));
      }
    }
  };

  struct _unfinished {
    int32_t output;
    int32_t start;
    int32_t length;
  };

  static HWY_INLINE void _later_rounds(_round& work, int count, lane* out) {
    _unfinished rest[most_segments + 1];
    for (bool first = true;; first = false) {
      int left = 0;
      for (int k = 0; k < count; ++k) {
        const int output = first ? k : rest[k].output;
        const int start = work.first_shard[k], length = work.first_shard[k + 1] - start;
        out[output] = work.sums[start];
        rest[left] = {output, start, length};
        left += length > 1 ? 1 : 0;
      }
      if (left == 0) return;
      int shards = 0;
      for (count = 0; count < left; ++count) {
        work.first_shard[count] = shards;
        shards = work.template cut<lane>(shards, rest[count].start, rest[count].length);
      }
      work.first_shard[count] = shards;
      lookahead idle;
      work.sum(work.sums, shards, idle);
    }
  }
};

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
