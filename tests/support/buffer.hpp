// Memory of the executors under test: the GPU's own in a GPU build, and else the host's.
#pragma once

#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include <lanefold/core/aggregates.hpp>
#include <lanefold/core/view.hpp>

#include "support/runtime.hpp"

namespace test {

#if defined(LF_HAS_GPU)
inline void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(GPU_API(Malloc)(&memory, bytes));
  return memory;
}
inline void release(void* memory) { static_cast<void>(GPU_API(Free)(memory)); }
/// Ordered against the work of every stream.
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  check(GPU_API(DeviceSynchronize)());
  if (bytes != 0) check(GPU_API(Memcpy)(to, from, bytes, GPU_API(MemcpyDefault)));
  check(GPU_API(DeviceSynchronize)());
}
inline void fill_bytes(void* to, int byte, std::size_t bytes) {
  check(GPU_API(DeviceSynchronize)());
  if (bytes != 0) check(GPU_API(Memset)(to, byte, bytes));
  check(GPU_API(DeviceSynchronize)());
}
#else
// Inlined, it makes g++ warn of copies into an empty buffer that never happen.
[[gnu::noinline]] inline void* allocate(std::size_t bytes) {
  return ::operator new(bytes, std::align_val_t{256});
}
inline void release(void* memory) { ::operator delete(memory, std::align_val_t{256}); }
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) std::memcpy(to, from, bytes);
}
inline void fill_bytes(void* to, int byte, std::size_t bytes) { std::memset(to, byte, bytes); }
#endif

// Not std::conditional_t, which nvcc misspells in the host code that it generates.
template <class T>
struct stored : std::type_identity<T> {};
template <>
struct stored<bool> : std::type_identity<unsigned char> {};
/// A `std::vector` of this holds one byte a value, as an array of bool does.
template <class T>
using stored_t = typename stored<T>::type;

/// What each byte of a new buffer holds, so that a test can tell whether it was written.
inline constexpr int unwritten_byte = 0xa5;

template <class T>
T unwritten() {
  lanefold::array<unsigned char, sizeof(T)> bytes;
  std::memset(&bytes, unwritten_byte, sizeof(T));
  return __builtin_bit_cast(T, bytes);
}

/// An array aligned to 256 bytes. Reading and writing it wait for the GPU.
template <class T>
class buffer {
 public:
  using host_vector = std::vector<stored_t<T>>;

  explicit buffer(std::size_t size)
      : _size(size), _data(static_cast<T*>(allocate(size * sizeof(T))), release) {
    fill_bytes(data(), unwritten_byte, size * sizeof(T));
  }
  explicit buffer(const host_vector& values) : buffer(values.size()) { write(values); }
  buffer(std::initializer_list<stored_t<T>> values) : buffer(host_vector(values)) {}

  T* data() const { return _data.get(); }
  std::int64_t size() const { return static_cast<std::int64_t>(_size); }
  lanefold::view<T, 1> view() const { return {data(), _size}; }
  lanefold::view<T, 1> view(std::int64_t first, std::int64_t count) const {
    return {data() + first, count};
  }

  host_vector read() const {
    host_vector values(_size, unwritten<stored_t<T>>());
    copy_bytes(values.data(), data(), _size * sizeof(T));
    return values;
  }
  stored_t<T> read(std::int64_t index) const {
    auto value = unwritten<stored_t<T>>();
    copy_bytes(&value, data() + index, sizeof(T));
    return value;
  }
  void write(const host_vector& values, std::int64_t first = 0) const {
    copy_bytes(data() + first, values.data(), values.size() * sizeof(T));
  }

 private:
  std::size_t _size;
  std::unique_ptr<T, void (*)(void*)> _data;
};

template <class T>
buffer(const std::vector<T>&) -> buffer<T>;

}  // namespace test
