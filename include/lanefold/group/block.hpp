// A block of threads, and a thread's place in the grid of `lf::launch`.
#pragma once

#include <lanefold/group/wave.hpp>
#include <lanefold/port/hardware.hpp>

namespace lanefold {
namespace detail {

/// A block of `Size` threads; 0 means a size known at run time. Threads are ranked in row-major
/// order over z, y and x, as the hardware makes waves of them.
template <class Port, int Size>
class block_group {
 public:
  using _port = Port;
  using _site = typename Port::site;

  LF_INLINE int rank() const { return Port::thread_rank(); }
  LF_INLINE int count() const { return Size == 0 ? Port::block_size() : Size; }
  LF_INLINE int size() const { return count(); }
  /// Waits for the block's threads, and orders their accesses to memory.
  LF_INLINE void sync(_site at = {}) const { Port::block_sync(at); }

  /// The caller's wave, its place among the block's waves, and their number.
  LF_INLINE auto wave() const {
    constexpr int width = Port::wave_size;
    using type = lane_group<Port, width, Size != 0 && Size % width == 0>;
    return type(rank() & (width - 1), count() - wave_index() * width);
  }
  LF_INLINE int wave_index() const {
    return static_cast<int>(static_cast<unsigned>(rank()) / Port::wave_size);
  }
  LF_INLINE int wave_count() const {
    return static_cast<int>(static_cast<unsigned>(count() + Port::wave_size - 1) / Port::wave_size);
  }
};

template <class T>
inline constexpr bool is_block_group = false;
template <class Port, int Size>
inline constexpr bool is_block_group<block_group<Port, Size>> = true;
template <class T>
concept group = lanes<T> || is_block_group<T>;

template <class Port, int Size>
LF_INLINE block_group<Port, Size> block_of_size(typename Port::site at) {
  static_assert(Size >= 1 && Size <= max_block_size, "lanefold: a block has 1 to 1024 threads");
  Port::require(Port::block_size() == Size, "the block does not have the size given for it", at);
  return {};
}

/// What `lf::launch` gives a kernel.
template <class Port>
struct thread {
  LF_INLINE auto wave() const { return block().wave(); }
  LF_INLINE block_group<Port, 0> block() const { return {}; }
  /// The block, when its size is known.
  template <int Size>
  LF_INLINE auto block(typename Port::site at = {}) const {
    return block_of_size<Port, Size>(at);
  }
  LF_INLINE int64_t block_index() const { return Port::block_index(); }
  LF_INLINE int64_t block_count() const { return Port::block_count(); }
  /// The thread's place in the grid.
  LF_INLINE int64_t index() const { return block_index() * block().count() + block().rank(); }
};

}  // namespace detail

/// The block's own `T` in shared memory, uninitialised. The same `T` and `Tag` give the same
/// object.
template <class T, class Tag = void, class Port>
LF_INLINE T& shared(detail::thread<Port> /*t*/) {
  static_assert(detail::trivially_copyable<T>, "lanefold: shared memory runs no constructors");
  return Port::template shared<T, Tag>();
}

#if defined(LF_HAS_GPU)
LF_DEVICE inline auto this_block() { return detail::block_group<detail::hardware_port, 0>{}; }
/// The block, when its size is known.
template <int Size>
LF_DEVICE auto this_block() {
  return detail::block_of_size<detail::hardware_port, Size>({});
}
LF_DEVICE inline auto this_wave() { return this_block().wave(); }
#endif

}  // namespace lanefold
