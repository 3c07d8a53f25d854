// The unit of work on a CPU: a few lines of values that fit in the first-level cache.
#pragma once

#include <cstddef>

#include <lanefold/core/traits.hpp>

namespace lanefold::detail::on_cpu {

/// A cache line, and the widest vector.
inline constexpr int cache_line_bytes = 64;

/// What a kernel may read from the start of a line across: a vector, or two of complex numbers.
constexpr int reach_bytes(int element_size) {
  return (element_size < 8 ? 1 : 2) * cache_line_bytes;
}

/// A track is a range of memory that is read in order, and that the processor prefetches by itself.
/// From this many bytes on, a kernel reads a line as several tracks, side by side. The processor's
/// own prefetch of several tracks is then the fastest, and ours only follows it: see `follows`.
inline constexpr int split_bytes = 32 << 10;

/// A long line (see `demands`) is cut at this. The library's kernels need no room for a line's
/// subtrees, and take longer ones, whose tracks start less often.
inline constexpr int long_line_bytes = 256 << 10;
inline constexpr int kernel_long_line_bytes = 1 << 20;

/// Prefetches later tiles while this one is reduced. Every pass over a tile advances it once for
/// each cache line that it reads, so memory stays busy through all the parts of a `fuse`. It takes
/// turns between two places, since memory serves two tracks faster than one.
struct lookahead {
  /// Numbers, since they run past the end of the array.
  std::uintptr_t next = 0;
  std::uintptr_t other = 0;
  /// 0 turns it off.
  std::uintptr_t step = 0;
  /// A lone pass over tracks leaves later tiles to the processor, but may need to fetch just ahead
  /// of its loads: arithmetic that waits for memory keeps later ones from starting.
  bool follows = false;
  /// Unless it is 0, the tracks are quarters of this size, a power of two, of the line at
  /// `origin`. Each then goes on in the same quarter of the next line.
  std::uintptr_t quarter = 0;
  std::uintptr_t origin = 0;
  /// How far ahead a track is fetched to the second cache.
  std::uintptr_t far_bytes = 8 << 10;

  /// A short loop is faster for asking this once.
  bool is_idle() const { return step == 0 && !follows; }

  /// For a pass that reads `Bytes` of a track at `from`.
  template <std::size_t Bytes>
  [[gnu::always_inline]] void follow(const void* from) const {
    if (!follows) return;
    const auto here = reinterpret_cast<std::uintptr_t>(from);
    std::uintptr_t near = here + _near_bytes, far = here + far_bytes;
    far += ((far - origin) & (quarter - 1)) < far_bytes ? 3 * quarter : 0;
    asm("" : "+r"(near), "+r"(far));  // Or GCC spends a register on each line's offset.
    _fetch_run<Bytes, _second_cache>(far);
    _fetch_run<Bytes, _first_cache>(near);
  }

  /// For a pass that has read `Bytes`.
  template <std::size_t Bytes>
  [[gnu::always_inline]] void advance_by() {
    constexpr std::size_t lines = divide_up<std::size_t>(Bytes, cache_line_bytes);
    if (step != 0)
      _fetch<lines>(Bytes % cache_line_bytes == 0 ? step : step * Bytes / lines / cache_line_bytes);
  }

  void advance(std::size_t bytes) {
    for (; step != 0 && bytes >= 2 * cache_line_bytes; bytes -= 2 * cache_line_bytes)
      _fetch<2>(step);
  }

 private:
  /// The first cache has few misses in flight, so lines come to it by way of the second.
  static constexpr std::uintptr_t _near_bytes = 1 << 10;
  static constexpr int _first_cache = 3, _second_cache = 2;

  template <std::size_t Bytes, int Cache>
  [[gnu::always_inline]] static void _fetch_run(std::uintptr_t start) {
    __builtin_prefetch(reinterpret_cast<const void*>(start), 0, Cache);
    if constexpr (Bytes > cache_line_bytes)
      _fetch_run<Bytes - cache_line_bytes, Cache>(start + cache_line_bytes);
  }
  template <std::size_t Lines>
  [[gnu::always_inline]] void _fetch(std::uintptr_t distance) {
    if constexpr (Lines > 0) {
      _fetch_run<cache_line_bytes, _first_cache>(next);
      std::uintptr_t later = next + distance;
      asm("" : "+r"(later));  // Or GCC keeps the two in one vector, and takes it apart each time.
      next = other;
      other = later;
      _fetch<Lines - 1>(distance);
    }
  }
};

/// In one tile.
inline constexpr int most_segments = 512;

/// `lines` lines of `length` neighbours in memory. Vectors run either along a line, which then
/// belongs to one output, or across the outputs: then a line holds one value for each of `length`
/// outputs, `reach_bytes` may be read from its start however short it is, and `cache_line_bytes`
/// more states may be written after the last.
struct tile {
  bool across;
  int lines;
  int length;
  /// The index of each output's first value here.
  int64_t first;
  /// For the widest array, and for the second widest.
  lookahead ahead;
  lookahead other_ahead;
  /// Unless it is null, the one line holds so many outputs, and `reach_bytes` may be read from its
  /// end. Output k has values [cuts[k], cuts[k + 1]). Only for `demands::segments`.
  const int32_t* cuts = nullptr;
  int segments = 0;

  int outputs() const { return cuts != nullptr ? segments : (across ? length : lines); }
  /// Of each output, without `cuts`, and of output `k`.
  int values() const { return across ? lines : length; }
  int values(int k) const { return cuts != nullptr ? cuts[k + 1] - cuts[k] : values(); }
};

/// One array's part of a tile. `pitch` counts the elements from a line to the next.
struct operand {
  const void* data;
  int64_t pitch;
};

/// The states of many outputs, from number `at` on. A field that a struct would hold at byte b has
/// its own array, which starts at byte b * capacity, so loops over states vectorise.
struct states {
  std::byte* data;
  int64_t capacity;
  int64_t at;

  states from(int64_t skipped) const { return {data, capacity, at + skipped}; }
  states field(std::size_t offset) const {
    return {data + static_cast<int64_t>(offset) * capacity, capacity, at};
  }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data) + at;
  }
};

}  // namespace lanefold::detail::on_cpu
