// A kernel that the package compiles when it is first needed.
#pragma once

#include <atomic>

#include "gpu/driver.hpp"

namespace lanefold::detail::python {

class loaded_kernel {
 public:
  /// Its code in the current context, which has this id. `compile()` gives its cubin, whose entry
  /// is named `lanefold_reduce`.
  template <class Compile>
  runtime::function in(std::uint64_t context, const Compile& compile) {
    if (_code == nullptr) _code = runtime::load(compile(), "lanefold_reduce");
    if (_context != context || _entry == nullptr) {
      _entry = runtime::function_of(_code);
      _context = context;
    }
    return _entry;
  }

 private:
  std::atomic<runtime::kernel> _code;
  std::atomic<runtime::function> _entry;
  std::atomic<std::uint64_t> _context;
};

}  // namespace lanefold::detail::python
