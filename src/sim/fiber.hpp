// A stack and the place where it stopped. Any fiber may hand over to any other, with one switch.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstddef>

// Weak, so that an ordinary build of the library serves a program under AddressSanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** bottom, size_t* size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* begin, size_t size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace lanefold::detail::simulator {

/// Built on Boost's bare contexts, because its fibers cannot tell AddressSanitizer of a switch.
class fiber {
 public:
  /// The host thread's own stack.
  fiber() = default;

  /// A fiber that will call `entry`, which never returns. Fibers of different `colour` start in
  /// different cache sets.
  fiber(void (*entry)(), int colour) : _entry(entry), _stack(_allocator().allocate()) {
    _bottom = static_cast<char*>(_stack.sp) - _stack.size;
    _size = _stack.size;
    const std::size_t skipped = static_cast<std::size_t>(colour) * 17 % 64 * 64;
    _context = boost::context::detail::make_fcontext(static_cast<char*>(_stack.sp) - skipped,
                                                     _size - skipped, _start);
  }

  /// Frames still on the stack are dropped, not unwound.
  ~fiber() {
    if (_entry == nullptr) return;
    if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(_bottom, _size);
    _allocator().deallocate(_stack);
  }
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;

  /// Stops this fiber, which is running, and returns when another switches back to it.
  void switch_to(fiber& next) {
    if (&next == this) return;
    void* saved = nullptr;
    if (__sanitizer_start_switch_fiber != nullptr) {
      __sanitizer_start_switch_fiber(&saved, next._bottom, next._size);
    }
    _next = &next;
    _arrive(boost::context::detail::jump_fcontext(next._context, this), saved);
  }

 private:
  /// Twice the local memory that a CUDA thread may have. Only the pages in use take memory.
  static boost::context::protected_fixedsize_stack _allocator() { return {std::size_t{1} << 20}; }

  static fiber& _arrive(boost::context::detail::transfer_t from, void* saved) {
    fiber& previous = *static_cast<fiber*>(from.data);
    previous._context = from.fctx;
    if (__sanitizer_finish_switch_fiber != nullptr) {
      __sanitizer_finish_switch_fiber(saved, &previous._bottom, &previous._size);
    }
    return previous;
  }
  static void _start(boost::context::detail::transfer_t from) {
    _arrive(from, nullptr)._next->_entry();
  }

  boost::context::detail::fcontext_t _context = nullptr;
  fiber* _next = nullptr;
  const void* _bottom = nullptr;
  std::size_t _size = 0;
  void (*_entry)() = nullptr;
  boost::context::stack_context _stack;
};

}  // namespace lanefold::detail::simulator
