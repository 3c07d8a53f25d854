// A thread's mode of stream capture, over any vendor's runtime or driver. Host code only.
#pragma once

namespace lanefold::detail::runtime {

/// Gives this thread a mode for a while. `Exchange(mode)` swaps `mode` with the thread's.
template <auto Mode, auto Exchange>
class capture_scope {
 public:
  capture_scope() { Exchange(_other); }
  ~capture_scope() { Exchange(_other); }
  capture_scope(const capture_scope&) = delete;
  capture_scope& operator=(const capture_scope&) = delete;

 private:
  decltype(Mode) _other = Mode;
};

}  // namespace lanefold::detail::runtime
