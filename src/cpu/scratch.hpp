// Working memory. Each thread keeps its blocks, so that calls allocate only to grow.
#pragma once

#include <lanefold/cpu/job.hpp>
#include <new>

namespace lanefold::detail::on_cpu {

struct store;

/// Hands out aligned buffers that live as long as it does. They nest, as calls from a user's
/// operator do.
class scratch {
 public:
  explicit scratch(const demands& needs);
  ~scratch();
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;

  std::byte* bytes(int64_t count);
  int64_t* integers(int64_t count) { return reinterpret_cast<int64_t*>(bytes(count * 8)); }
  /// `blocks` blocks, each with room for what a tile may write after `count` states.
  states blocks_of_states(int64_t count, int64_t blocks = 1);

 private:
  const demands& _needs;
  store* _store;
  std::size_t _start;
};

/// The first touch of small pages can take longer than a reduction.
void ask_for_huge_pages(void* memory, std::size_t bytes);

/// The most that the kernels of a tile borrow at once.
inline constexpr int most_borrowed_bytes = 96 << 10;

/// Room for a kernel's `T`, which a small stack could not hold beside the staged values.
template <class T>
class borrowed {
 public:
  static_assert(sizeof(T) <= most_borrowed_bytes / 2 && alignof(T) <= cache_line_bytes);

  T& operator*() const { return *_object; }
  T* operator->() const { return _object; }

 private:
  static constexpr demands _needs{0, 0, cache_line_bytes, 0, false, false, false};
  scratch _memory{_needs};
  T* _object = new (_memory.bytes(sizeof(T))) T;
};

inline int64_t block_capacity(const demands& needs, int64_t count) {
  return needs.across ? divide_up<int64_t>(count, 16) * 16 + cache_line_bytes : count;
}
inline int64_t block_bytes(const demands& needs, int64_t count) {
  return block_capacity(needs, count) * needs.state_size;
}

/// Block `k` of those that `blocks_of_states` gave.
inline states nth_block(const demands& needs, states first, int64_t k) {
  return {first.data + k * first.capacity * needs.state_size, first.capacity, 0};
}

}  // namespace lanefold::detail::on_cpu
