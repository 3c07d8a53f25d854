// The host's side of a port: the runtime calls that `lf::gpu` makes, on CUDA or HIP.
#pragma once

#include <lanefold/core/error.hpp>
#include <lanefold/port/capture.hpp>
#include <lanefold/port/compiler.hpp>

#if defined(LF_DETAIL_HIP)
#define LF_DETAIL_API(name) hip##name
#else
#include <cuda_runtime.h>
#define LF_DETAIL_API(name) cuda##name
#endif

namespace lanefold::detail::runtime {

using stream = LF_DETAIL_API(Stream_t);
using event = LF_DETAIL_API(Event_t);
using graph = LF_DETAIL_API(Graph_t);
using capture_mode = LF_DETAIL_API(StreamCaptureMode);
using status = LF_DETAIL_API(Error_t);

/// Whether a call worked. A failure is not left behind for the caller's own next check.
inline bool succeeded(status code) {
  if (code == LF_DETAIL_API(Success)) return true;
  static_cast<void>(LF_DETAIL_API(GetLastError)());
  return false;
}
inline void check(status code, const char* doing) {
  if (succeeded(code)) return;
  throw error(message("the GPU runtime failed ", doing, ": ", LF_DETAIL_API(GetErrorString)(code)));
}

inline bool has_device() {
  int count = 0;
  return succeeded(LF_DETAIL_API(GetDeviceCount)(&count)) && count > 0;
}
inline int current_device() {
  int device = 0;
  check(LF_DETAIL_API(GetDevice)(&device), "to find a GPU");
  return device;
}

/// The id of this thread's context, which no other context has ever had; or 0 if there is none.
inline uint64_t context_id() {
  unsigned long long id = 0;
  // Only the scratch that graphs give back needs it, and HIP's give none.
#if !defined(LF_DETAIL_HIP)
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  succeeded(cudaGetDriverEntryPointByVersion("cuCtxGetId", &function, 12000, cudaEnableDefault));
#else
  succeeded(cudaGetDriverEntryPoint("cuCtxGetId", &function, cudaEnableDefault));
#endif
  if (function != nullptr)
    reinterpret_cast<int (*)(void*, unsigned long long*)>(function)(nullptr, &id);
#endif
  return id;
}

/// Makes a device current for a while.
class device_scope {
 public:
  explicit device_scope(int device) : _before(current_device()), _switched(device != _before) {
    if (_switched) check(LF_DETAIL_API(SetDevice)(device), "to select the executor's GPU");
  }
  ~device_scope() {
    if (_switched) succeeded(LF_DETAIL_API(SetDevice)(_before));
  }
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

 private:
  int _before;
  bool _switched;
};

inline void exchange_capture_mode(capture_mode& mode) {
  succeeded(LF_DETAIL_API(ThreadExchangeStreamCaptureMode)(&mode));
}
/// Lets this thread allocate and free while some stream is being captured.
using relaxed_capture =
    capture_scope<LF_DETAIL_API(StreamCaptureModeRelaxed), exchange_capture_mode>;

struct properties {
  int wave_size;
  int processors;
  /// Whether kernels can read any host memory.
  bool reads_pageable;
};

inline properties properties_of(int device) {
  const auto get = [device](auto attribute) {
    int value = 0;
    check(LF_DETAIL_API(DeviceGetAttribute)(&value, attribute, device), "to describe the GPU");
    return value;
  };
#if defined(LF_DETAIL_HIP)
  return {get(hipDeviceAttributeWarpSize), get(hipDeviceAttributeMultiprocessorCount),
          get(hipDeviceAttributePageableMemoryAccess) != 0};
#else
  return {get(cudaDevAttrWarpSize), get(cudaDevAttrMultiProcessorCount),
          get(cudaDevAttrPageableMemoryAccess) != 0};
#endif
}

/// Whether kernels on the current device can use this address. A GPU that reads the host's
/// pageable memory still cannot read another's, unless it is a peer.
inline bool can_reach(const void* address, const properties& device) {
#if defined(LF_DETAIL_HIP)
  hipPointerAttribute_t found{};
#else
  cudaPointerAttributes found{};
#endif
  if (!succeeded(LF_DETAIL_API(PointerGetAttributes)(&found, address)))
    return device.reads_pageable;
#if defined(LF_DETAIL_HIP) && HIP_VERSION_MAJOR < 6
  const bool on_a_gpu = found.memoryType == hipMemoryTypeDevice;
#else
  const bool on_a_gpu = found.type == LF_DETAIL_API(MemoryTypeDevice);
#endif
  return found.devicePointer != nullptr || (device.reads_pageable && !on_a_gpu);
}

/// Whether the handle names a different stream in each host thread.
inline bool is_per_thread(stream handle) {
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
  if (handle == nullptr) return true;
#endif
  return handle == LF_DETAIL_API(StreamPerThread);
}

inline void* allocate(std::size_t bytes) {
  const relaxed_capture relaxed;
  void* memory = nullptr;
  check(LF_DETAIL_API(Malloc)(&memory, bytes), "to allocate scratch");
  return memory;
}
inline void release(void* memory) {
  const relaxed_capture relaxed;
  succeeded(LF_DETAIL_API(Free)(memory));
}

/// Host memory that kernels can write.
inline void* allocate_pinned(std::size_t bytes) {
  const relaxed_capture relaxed;
  void* memory = nullptr;
#if defined(LF_DETAIL_HIP)
  check(hipHostMalloc(&memory, bytes, hipHostMallocMapped), "to allocate a result");
#else
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "to allocate a result");
#endif
  return memory;
}
inline void release_pinned(void* memory) {
  const relaxed_capture relaxed;
#if defined(LF_DETAIL_HIP)
  succeeded(hipHostFree(memory));
#else
  succeeded(cudaFreeHost(memory));
#endif
}

inline void wait(stream on) { check(LF_DETAIL_API(StreamSynchronize)(on), "while waiting"); }

inline void zero(void* memory, std::size_t bytes, stream on) {
  check(LF_DETAIL_API(MemsetAsync)(memory, 0, bytes, on), "to clear scratch");
}
/// Has `start(stream)` queue work on a stream of its own, outside any capture, and waits for it.
template <class Start>
void do_now(const char* doing, const Start& start) {
  const relaxed_capture relaxed;
  stream side = nullptr;
  check(LF_DETAIL_API(StreamCreateWithFlags)(&side, LF_DETAIL_API(StreamNonBlocking)),
        "to make a stream");
  const status started = start(side);
  const status finished = LF_DETAIL_API(StreamSynchronize)(side);
  succeeded(LF_DETAIL_API(StreamDestroy)(side));
  check(started, doing);
  check(finished, doing);
}
inline void zero_now(void* memory, std::size_t bytes) {
  do_now("to clear scratch",
         [&](stream on) { return LF_DETAIL_API(MemsetAsync)(memory, 0, bytes, on); });
}
/// Between any two kinds of memory.
inline void copy_now(void* to, const void* from, std::size_t bytes) {
  do_now("to copy states", [&](stream on) {
    return LF_DETAIL_API(MemcpyAsync)(to, from, bytes, LF_DETAIL_API(MemcpyDefault), on);
  });
}

inline event make_event() {
  event made = nullptr;
  check(LF_DETAIL_API(EventCreateWithFlags)(&made, LF_DETAIL_API(EventDisableTiming)),
        "to make an event");
  return made;
}
inline void destroy_event(event marker) { succeeded(LF_DETAIL_API(EventDestroy)(marker)); }
inline void record(event marker, stream on) {
  check(LF_DETAIL_API(EventRecord)(marker, on), "to record an event");
}
inline void wait(event marker) { check(LF_DETAIL_API(EventSynchronize)(marker), "while waiting"); }
inline void follow(event marker, stream on) {
  check(LF_DETAIL_API(StreamWaitEvent)(on, marker, 0), "to wait for an event");
}

inline bool is_capturing(stream on) {
  auto state = LF_DETAIL_API(StreamCaptureStatusNone);
  check(LF_DETAIL_API(StreamIsCapturing)(on, &state), "to inspect the stream");
  return state != LF_DETAIL_API(StreamCaptureStatusNone);
}

/// Has the graph that `on` is capturing call `done(object)` once it and all made from it are gone.
/// Returns false where the runtime cannot.
inline bool give_to_graph([[maybe_unused]] stream on, [[maybe_unused]] void* object,
                          [[maybe_unused]] void (*done)(void*)) {
#if defined(LF_DETAIL_HIP)
  return false;  // HIP 5.2 has no user objects.
#else
  auto state = cudaStreamCaptureStatusNone;
  graph captured = nullptr;
  cudaUserObject_t owner = nullptr;
  check(cudaStreamGetCaptureInfo(on, &state, nullptr, &captured), "to inspect the capture");
  check(cudaUserObjectCreate(&owner, object, done, 1, cudaUserObjectNoDestructorSync),
        "to give scratch to the graph");
  check(cudaGraphRetainUserObject(captured, owner, 1, cudaGraphUserObjectMove),
        "to give scratch to the graph");
  return true;
#endif
}

template <class Kernel>
void launch(void (*entry)(Kernel), int64_t blocks, int threads, stream on, const Kernel& kernel) {
  void* arguments[] = {const_cast<Kernel*>(&kernel)};
  check(LF_DETAIL_API(LaunchKernel)(reinterpret_cast<const void*>(entry),
                                    dim3(static_cast<unsigned>(blocks)),
                                    dim3(static_cast<unsigned>(threads)), arguments, 0, on),
        "to launch a kernel");
}

}  // namespace lanefold::detail::runtime

#undef LF_DETAIL_API
