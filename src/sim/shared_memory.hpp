// The shared memory of the block that is running.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <set>
#include <vector>

namespace lanefold::detail::simulator {

/// Each object is its own allocation, so that AddressSanitizer sees an access past its end.
class shared_memory {
 public:
  void* find(const void* label, std::size_t bytes, std::size_t alignment) {
    for (const object& known : _objects) {
      if (known.label == label) return known.bytes.get();
    }
    if (_kernel_labels.insert(label).second) _kernel_bytes += bytes;
    const std::align_val_t aligned{alignment};
    _objects.push_back(
        {label, {static_cast<unsigned char*>(::operator new(bytes, aligned)), release{aligned}}});
    unsigned char* const fresh = _objects.back().bytes.get();
    // A NaN in every floating-point type, and far from zero as an integer.
    for (std::size_t i = 0; i < bytes; ++i) fresh[i] = i % 2 == 0 ? 0xf5 : 0x7f;
    return fresh;
  }

  /// Ends a block.
  void clear() { _objects.clear(); }
  /// The size of the objects that any block has used. Hardware reserves them all for every block.
  std::size_t kernel_bytes() const { return _kernel_bytes; }

 private:
  struct release {
    std::align_val_t alignment;
    void operator()(unsigned char* bytes) const { ::operator delete(bytes, alignment); }
  };
  struct object {
    const void* label;
    std::unique_ptr<unsigned char, release> bytes;
  };

  std::vector<object> _objects;
  std::set<const void*> _kernel_labels;
  std::size_t _kernel_bytes = 0;
};

}  // namespace lanefold::detail::simulator
