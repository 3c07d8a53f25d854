// The floating-point mode of a host thread. Host code only.
#pragma once

#include <cstdint>

namespace lanefold::detail {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing. Then the
/// thread has its own mode back. The calls are opaque, so arithmetic on memory stays between them.
class standard_float_mode {
 public:
  standard_float_mode() noexcept;
  ~standard_float_mode();
  standard_float_mode(const standard_float_mode&) = delete;
  standard_float_mode& operator=(const standard_float_mode&) = delete;

 private:
  [[maybe_unused]] std::uint64_t _saved;
};

/// `function()`, computed in the standard mode.
template <class F>
auto in_standard_float_mode(const F& function) {
  const standard_float_mode mode;
  // Compilers take arithmetic to be free of the mode, and would move it across the two calls.
  asm volatile("" : : "r"(&function) : "memory");
  auto result = function();
  asm volatile("" : : "r"(&result) : "memory");
  return result;
}

}  // namespace lanefold::detail
