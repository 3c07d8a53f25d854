// The `runtime` that the library's workspace needs, over CUDA's driver, which is loaded at first
// use. So the module is built with no toolkit, and imports where there is no GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace lanefold::detail::runtime {

using stream = struct stream_object*;
using event = struct event_object*;
using kernel = struct kernel_object*;
using function = struct function_object*;

/// Whether there is a GPU, and a driver for it.
bool has_device();
/// 12080 for a driver of CUDA 12.8, and 0 if there is none.
int driver_version();
int current_device();
/// The device that holds an address.
int device_of(const void* address);

/// Makes a device's primary context, which the array libraries share, current for a while.
class device_scope {
 public:
  explicit device_scope(int device);
  ~device_scope();
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

  /// The context's id, which is new after each reset of the device.
  std::uint64_t context() const { return _context; }

 private:
  std::uint64_t _context = 0;
  bool _pushed;
};

/// Whether a context that a `device_scope` gave has not been reset since.
bool is_alive(int device, std::uint64_t context);

struct properties {
  int wave_size;
  int processors;
  /// 90 for compute capability 9.0.
  int architecture;
};
properties properties_of(int device);

// These are as in port/runtime.hpp.
std::uint64_t context_id();
bool is_per_thread(stream handle);
void* allocate(std::size_t bytes);
void release(void* memory);
void* allocate_pinned(std::size_t bytes);
void release_pinned(void* memory);
void wait(stream on);
void zero(void* memory, std::size_t bytes, stream on);
void zero_now(void* memory, std::size_t bytes);
event make_event();
void destroy_event(event marker);
void record(event marker, stream on);
void follow(event marker, stream on);
bool is_capturing(stream on);
bool give_to_graph(stream on, void* object, void (*done)(void*));

/// Copies from pageable memory, which may be freed at once.
void upload(void* to, const void* from, std::size_t bytes, stream on);
/// Copies between any two kinds of memory before it returns, whatever the work on any stream.
void copy_now(void* to, const void* from, std::size_t bytes);
void wait(event marker);
/// Whether the work before a recorded event has ended.
bool has_passed(event marker);
/// From now on, this thread may free memory without spoiling a capture on another.
void ignore_captures();
bool is_legacy_default(stream handle);
/// No two streams have one id, though a new one may get the handle of one whose work still runs.
std::uint64_t id_of(stream handle);
/// Loads a cubin for good, and finds a kernel in it. A kernel belongs to no context.
kernel load(const std::string& cubin, const char* name);
/// A kernel's code in the current context.
function function_of(kernel code);
void launch(function entry, std::int64_t blocks, int threads, stream on, void* parameter);

}  // namespace lanefold::detail::runtime
