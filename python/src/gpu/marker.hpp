// The place that a stream has reached. A reset of the device destroys the event, and the work
// before it.
#pragma once

#include <memory>

#include "gpu/context.hpp"

namespace lanefold::detail::python {

inline runtime::stream as_stream(std::uintptr_t handle) {
  return reinterpret_cast<runtime::stream>(handle);
}

class marker {
 public:
  marker(int device, std::uintptr_t stream) : _device(device) {
    const runtime::device_scope scope(device);
    _context = scope.context();
    std::unique_ptr<runtime::event_object, released_by<runtime::destroy_event>> made(
        runtime::make_event());
    runtime::record(made.get(), as_stream(stream));
    _event = made.release();
  }
  ~marker() {
    if (is_alive()) runtime::destroy_event(_event);
  }
  marker(const marker&) = delete;
  marker& operator=(const marker&) = delete;

  /// Whether the device has not been reset.
  bool is_alive() const { return runtime::is_alive(_device, _context); }
  bool has_passed() const {
    if (!is_alive()) return true;
    const runtime::device_scope scope(_device);
    return runtime::has_passed(_event);
  }
  void precede(std::uintptr_t stream) const {
    const runtime::device_scope scope(_device);
    if (scope.context() == _context) runtime::follow(_event, as_stream(stream));
  }

  // These two need the device's context, and no reset.
  void move_on(std::uintptr_t stream) const { runtime::record(_event, as_stream(stream)); }
  void wait() const { runtime::wait(_event); }

 private:
  int _device;
  std::uint64_t _context;
  runtime::event _event;
};

}  // namespace lanefold::detail::python
