// The tree over a tile, as subtrees that join from the right.
//
// A line of 83 floats, with 8 lanes, is the subtrees of 64 and 16 and a tail of 3. The first is 8
// vectors, whose tree leaves 8 subtrees in one vector; three more levels inside that leave one.
#if defined(LF_DETAIL_TREE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LF_DETAIL_TREE_INL
#undef LF_DETAIL_TREE_INL
#else
#define LF_DETAIL_TREE_INL
#endif

#include "cpu/subtree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::detail::on_cpu::HWY_NAMESPACE {

template <class Op, class... V>
class tree {
  using lane = typename Op::lane;
  using leaf = typename Op::leaf;
  using value = typename leaf::value;
  using state = typename leaf::state;
  using arrays = access<value>;
  using pointer = typename arrays::pointer;

 public:
  static void reduce_along(const kernel_call& call) { _along_apart(call); }
  static void reduce(const kernel_call& call) {
    if (!call.shape.across) return _along_apart(call);
    // Finding the subtrees of a few lines would cost more than adding them up. 8 is a band of wide
    // columns.
    constexpr bool unrolls = requires { requires Op::unrolls_lines; };
    _across_any<(unrolls && most_lanes<lane> * sizeof(lane) > 16 ? 8 : 0)>(call);
  }

 private:
  static constexpr bool _pads = same<state, lane>;
  static constexpr lane _unit = same<leaf, product_leaf<value, lane>> ? 1 : 0;

  template <int Lines>
  static HWY_INLINE void _across_any(const kernel_call& call) {
    if constexpr (Lines > 0) {
      if (call.shape.lines != Lines) return _across_any<Lines - 1>(call);
    }
    _across_apart<Lines>(call);
  }

  // No vector may be their argument: GCC would return with the registers' upper halves dirty, and
  // the caller's SSE code would then stall.
  static HWY_NOINLINE void _along_apart(const kernel_call& call) {
    _along(call, V(hn::Zero(tag<lane>()))...);
  }
  template <int Lines>
  static HWY_NOINLINE void _across_apart(const kernel_call& call) {
    _across<Lines>(call, V(hn::Zero(tag<lane>()))...);
  }

  struct _lifter {
    pointer from;
    state operator()(int i) const { return leaf{}.lift(from[i], 0); }
  };

  static HWY_INLINE void _along(const kernel_call& call, V... s) {
    using trees = subtrees<Op, true, V...>;
    const int width = lanes<lane>();
    const int tail = call.shape.length % width;
    const int vectors = call.shape.length / width;
    const states out = call.out;
    auto ahead = arrays::prefetcher_of(call.shape);
    for (int l = 0; l < call.shape.lines; ++l) {
      pointer from = line_of<value>(call, l) + int64_t{vectors} * width;
      // With padding, a line's subtrees join as vectors, and only the last has its lanes joined. A
      // vector that starts at the tail may be read if it ends in the next line.
      const bool padded = _pads && vectors != 0 && arrays::pitch_of(call) == call.shape.length &&
                          l + 1 < call.shape.lines;
      state right{};
      auto gathered = splat<lane>(_unit);
      int gathered_height = 0;
      if constexpr (_pads) {
        if (tail != 0 && padded) {
          Op::lift(from, s...);
          gathered =
              hn::IfThenElse(hn::FirstN(tag<lane>(), static_cast<size_t>(tail)), s..., gathered);
        }
      }
      if (tail != 0 && !padded) right = partial_tree<most_lanes<lane>>(leaf{}, _lifter{from}, tail);
      for (int rest = vectors; rest != 0; rest &= rest - 1) {
        int height = trailing_zeros(static_cast<unsigned>(rest));
        from -= int64_t{width} << height;
        trees::reduce(from, width, height, ahead, s...);
        const bool alone = rest == vectors && tail == 0;
        if constexpr (_pads) {
          if (padded && !alone) {
            for (; gathered_height < height; ++gathered_height) {
              trees::join(0, gathered, splat<lane>(_unit));
            }
            trees::join(0, s..., gathered);
            ++height;
          }
          ((gathered = s), ...);
          gathered_height = height;
          if (padded && (rest & (rest - 1)) != 0) continue;
        }
        for (int size = 1; size < width; size *= 2) trees::join(size << height, s..., s...);
        const state left = Op::first(width << height, s...);
        right = alone || padded ? left : leaf{}.combine(left, right);
      }
      write_state<leaf>(out, l, right);
    }
    arrays::put_back(ahead, call.shape);
  }

  /// `Lines` is 0 for any number.
  template <int Lines>
  static HWY_INLINE void _across(const kernel_call& call, V... s) {
    const int lines = call.shape.lines;
    const int length = call.shape.length;
    const pointer first_line = arrays::first_line(call);
    const auto pitch = arrays::pitch_of(call);
    const states out = call.out;
    auto ahead = arrays::prefetcher_of(call.shape);
    for (int next = 0; next < length; next += lanes<lane>()) {
      const int k = vector_start<lane>(next, length);
      const pointer from = first_line + k;
      if constexpr (Lines != 0) {
        ahead.template advance_by<Lines * most_lanes<lane> * sizeof(value)>();
        if (ahead.follows && next * sizeof(value) % cache_line_bytes == 0) {
          for (int l = 0; l < Lines; ++l) ahead.template follow<cache_line_bytes>(from + pitch * l);
        }
        subtrees<Op, false, V...>::template reduce_few<Lines>(from, pitch, s...);
      } else {
        for (int rest = lines; rest != 0; rest &= rest - 1) {
          const int start = rest & (rest - 1);
          _add_left(from + pitch * start, pitch, rest - start, lines - rest, ahead, s..., s...);
        }
      }
      Op::store(out.from(k), splat(static_cast<lane>(lines)), s...);
    }
    arrays::put_back(ahead, call.shape);
  }

  /// Puts the subtree of `size` lines on the left of a state of `done` lines.
  static HWY_INLINE void _add_left(pointer from, typename arrays::pitch pitch, int size, int done,
                                   typename arrays::prefetcher& ahead, V&... right, V... left) {
    subtrees<Op, false, V...>::reduce(from, pitch, trailing_zeros(static_cast<unsigned>(size)),
                                      ahead, left...);
    if (done != 0) {
      const lane share = static_cast<lane>(done) / static_cast<lane>(size + done);
      Op::template combine<false>(static_cast<lane>(size), splat(share), left..., right...);
    }
    ((right = left), ...);
  }
};

}  // namespace lanefold::detail::on_cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
