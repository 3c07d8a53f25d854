#include "allocation.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> allowed{INT64_MAX};

}  // namespace

void test::limit_allocations(std::int64_t count) { allowed = count; }
bool test::lift_allocation_limit() { return allowed.exchange(INT64_MAX) < 0; }

void* operator new(std::size_t size, std::align_val_t alignment) {
  void* memory = nullptr;
  const std::size_t multiple =
      std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  if (allowed-- <= 0 || posix_memalign(&memory, multiple, size) != 0) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{1}); }
void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return allowed-- <= 0 ? nullptr : std::malloc(size);
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
