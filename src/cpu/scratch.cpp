#include "cpu/scratch.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <memory>
#include <vector>

namespace lanefold::detail::on_cpu {

struct store {
  struct block {
    std::unique_ptr<std::byte[]> memory;
    std::size_t size = 0;
  };
  std::vector<block> blocks;
  std::size_t used = 0;
};

namespace {

/// Under a key, since a thread_local would be gone for a call from a static object's destructor.
store* this_threads_store() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static pthread_key_t key;
  pthread_once(&once, [] {
    pthread_key_create(&key, [](void* mine) { delete static_cast<store*>(mine); });
  });
  if (void* const mine = pthread_getspecific(key)) return static_cast<store*>(mine);
  auto* const made = new store;
  pthread_setspecific(key, made);
  return made;
}

}  // namespace

scratch::scratch(const demands& needs)
    : _needs(needs), _store(this_threads_store()), _start(_store->used) {}

scratch::~scratch() { _store->used = _start; }

std::byte* scratch::bytes(int64_t count) {
  if (_store->used == _store->blocks.size()) _store->blocks.emplace_back();
  store::block& block = _store->blocks[_store->used];
  const auto size = static_cast<std::size_t>(count);
  const auto alignment = static_cast<std::size_t>(_needs.alignment);
  if (block.size < size + alignment) {
    block = {};
    block = {std::make_unique_for_overwrite<std::byte[]>(size + alignment), size + alignment};
  }
  ++_store->used;
  void* start = block.memory.get();
  std::size_t room = block.size;
  return static_cast<std::byte*>(std::align(alignment, size, start, room));
}

states scratch::blocks_of_states(int64_t count, int64_t blocks) {
  return {bytes(block_bytes(_needs, count) * blocks), block_capacity(_needs, count), 0};
}

void ask_for_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::uintptr_t page = 2 << 20;
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const std::uintptr_t begin = (address + page - 1) & -page, end = (address + bytes) & -page;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

std::shared_ptr<void> allocate_large(std::size_t bytes) {
  static constexpr std::align_val_t alignment{256};
  std::shared_ptr<void> memory(::operator new(bytes, alignment),
                               [](void* held) { ::operator delete(held, alignment); });
  ask_for_huge_pages(memory.get(), bytes);
  return memory;
}

}  // namespace lanefold::detail::on_cpu
