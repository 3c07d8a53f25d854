#include "gpu/driver.hpp"

#include <dlfcn.h>

#include <atomic>
#include <optional>

#include <lanefold/core/error.hpp>
#include <lanefold/port/capture.hpp>

namespace lanefold::detail::runtime {
namespace {

// The values of cuda.h, which are part of the driver's binary interface.
constexpr int not_ready = 600;
constexpr int warp_size_attribute = 10, processors_attribute = 16;
constexpr int major_attribute = 75, minor_attribute = 76;
constexpr int device_ordinal_attribute = 9;
constexpr int relaxed_capture_mode = 2;
constexpr unsigned host_alloc_device_map = 2, stream_non_blocking = 1, event_disable_timing = 2;
constexpr unsigned user_object_no_destructor_sync = 1, user_object_move = 1;
constexpr std::uintptr_t legacy_stream = 1, per_thread_stream = 2;

constexpr int max_devices = 256;

void* library() {
  static void* const handle = dlopen("libcuda.so.1", RTLD_NOW);
  return handle;
}

template <std::size_t Size>
struct symbol {
  char text[Size];
  constexpr symbol(const char (&name)[Size]) { std::char_traits<char>::copy(text, name, Size); }
};

/// Calls the driver's function `Name`, whose parameters have the arguments' types.
template <symbol Name, class... Arguments>
int try_call(Arguments... arguments) {
  static void* const address = library() != nullptr ? dlsym(library(), Name.text) : nullptr;
  if (address == nullptr) {
    throw error(message("libcuda.so.1 is missing, or has no ", Name.text,
                        "; install an NVIDIA driver for CUDA 12 or later"));
  }
  return reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
}

void check(int status, const char* function) {
  if (status == 0) return;
  const char* words = nullptr;
  try_call<"cuGetErrorString">(status, &words);
  throw error(message("the GPU's driver failed in ", function, ": ",
                      words != nullptr ? words : "unknown error"));
}

template <symbol Name, class... Arguments>
void call(Arguments... arguments) {
  check(try_call<Name>(arguments...), Name.text);
}

/// The handles of the primary contexts that the module has retained.
std::atomic<void*> retained[max_devices];

/// The id of a device's primary context. After a reset it has none, until it is retained again.
std::optional<std::uint64_t> retained_context(int device) {
  if (device < 0 || device >= max_devices) refuse("there is no GPU number ", device);
  void* const context = retained[device];
  std::uint64_t id = 0;
  if (context == nullptr || try_call<"cuCtxGetId">(context, &id) != 0) return std::nullopt;
  return id;
}

std::uint64_t retain_context(int device) {
  void* context = nullptr;
  std::uint64_t id = 0;
  call<"cuInit">(0U);
  call<"cuDevicePrimaryCtxRetain">(&context, device);
  call<"cuCtxGetId">(context, &id);
  retained[device] = context;
  return id;
}

void exchange_capture_mode(int& mode) { try_call<"cuThreadExchangeStreamCaptureMode">(&mode); }
/// Lets this thread allocate and free while some stream is being captured.
using relaxed_capture = capture_scope<relaxed_capture_mode, exchange_capture_mode>;

/// Calls `Name`, whose last parameter is a stream, on one of its own, and waits for that.
template <symbol Name, class... Arguments>
void call_and_wait(Arguments... arguments) {
  const relaxed_capture relaxed;
  stream side = nullptr;
  call<"cuStreamCreate">(&side, stream_non_blocking);
  const int started = try_call<Name>(arguments..., side);
  const int finished = try_call<"cuStreamSynchronize">(side);
  try_call<"cuStreamDestroy_v2">(side);
  check(started, Name.text);
  check(finished, "cuStreamSynchronize");
}

}  // namespace

bool has_device() {
  int count = 0;
  return library() != nullptr && try_call<"cuInit">(0U) == 0 &&
         try_call<"cuDeviceGetCount">(&count) == 0 && count > 0;
}

int driver_version() {
  int version = 0;
  if (library() != nullptr) call<"cuDriverGetVersion">(&version);
  return version;
}

int current_device() {
  int device = 0;
  call<"cuCtxGetDevice">(&device);
  return device;
}

int device_of(const void* address) {
  int device = 0;
  call<"cuInit">(0U);
  call<"cuPointerGetAttribute">(&device, device_ordinal_attribute, address);
  return device;
}

device_scope::device_scope(int device) {
  const std::optional<std::uint64_t> known = retained_context(device);
  _context = known ? *known : retain_context(device);
  void* const wanted = retained[device];
  void* current = nullptr;
  call<"cuCtxGetCurrent">(&current);
  _pushed = current != wanted;
  if (_pushed) call<"cuCtxPushCurrent_v2">(wanted);
}

device_scope::~device_scope() {
  void* popped = nullptr;
  if (_pushed) try_call<"cuCtxPopCurrent_v2">(&popped);
}

bool is_alive(int device, std::uint64_t context) {
  unsigned flags = 0;
  int active = 0;
  return try_call<"cuDevicePrimaryCtxGetState">(device, &flags, &active) == 0 && active != 0 &&
         retained_context(device) == context;
}

properties properties_of(int device) {
  call<"cuInit">(0U);
  const auto get = [device](int attribute) {
    int value = 0;
    call<"cuDeviceGetAttribute">(&value, attribute, device);
    return value;
  };
  return {get(warp_size_attribute), get(processors_attribute),
          10 * get(major_attribute) + get(minor_attribute)};
}

std::uint64_t context_id() {
  void* const current = nullptr;
  std::uint64_t id = 0;
  try_call<"cuCtxGetId">(current, &id);
  return id;
}

bool is_per_thread(stream handle) {
  return reinterpret_cast<std::uintptr_t>(handle) == per_thread_stream;
}

bool is_legacy_default(stream handle) {
  return reinterpret_cast<std::uintptr_t>(handle) <= legacy_stream;
}

std::uint64_t id_of(stream handle) {
  std::uint64_t id = 0;
  call<"cuStreamGetId">(handle, &id);
  return id;
}

void* allocate(std::size_t bytes) {
  const relaxed_capture relaxed;
  void* memory = nullptr;
  call<"cuMemAlloc_v2">(&memory, bytes);
  return memory;
}

void release(void* memory) {
  const relaxed_capture relaxed;
  try_call<"cuMemFree_v2">(memory);
}

void* allocate_pinned(std::size_t bytes) {
  const relaxed_capture relaxed;
  void* memory = nullptr;
  call<"cuMemHostAlloc">(&memory, bytes, host_alloc_device_map);
  return memory;
}

void release_pinned(void* memory) {
  const relaxed_capture relaxed;
  try_call<"cuMemFreeHost">(memory);
}

void wait(stream on) { call<"cuStreamSynchronize">(on); }

void zero(void* memory, std::size_t bytes, stream on) {
  call<"cuMemsetD8Async">(memory, std::uint8_t{0}, bytes, on);
}

void upload(void* to, const void* from, std::size_t bytes, stream on) {
  call<"cuMemcpyHtoDAsync_v2">(to, from, bytes, on);
}

void zero_now(void* memory, std::size_t bytes) {
  call_and_wait<"cuMemsetD8Async">(memory, std::uint8_t{0}, bytes);
}

void copy_now(void* to, const void* from, std::size_t bytes) {
  call_and_wait<"cuMemcpyAsync">(to, from, bytes);
}

event make_event() {
  event made = nullptr;
  call<"cuEventCreate">(&made, event_disable_timing);
  return made;
}

void destroy_event(event marker) { try_call<"cuEventDestroy_v2">(marker); }
void record(event marker, stream on) { call<"cuEventRecord">(marker, on); }
void follow(event marker, stream on) { call<"cuStreamWaitEvent">(on, marker, 0U); }

void wait(event marker) { call<"cuEventSynchronize">(marker); }

bool has_passed(event marker) {
  const relaxed_capture relaxed;
  return try_call<"cuEventQuery">(marker) != not_ready;
}

void ignore_captures() {
  int mode = relaxed_capture_mode;
  exchange_capture_mode(mode);
}

bool is_capturing(stream on) {
  int state = 0;
  call<"cuStreamIsCapturing">(on, &state);
  return state != 0;
}

bool give_to_graph(stream on, void* object, void (*done)(void*)) {
  int state = 0;
  void* graph = nullptr;
  void* owner = nullptr;
  void* const unwanted = nullptr;
  call<"cuStreamGetCaptureInfo_v2">(on, &state, unwanted, &graph, unwanted, unwanted);
  call<"cuUserObjectCreate">(&owner, object, done, 1U, user_object_no_destructor_sync);
  call<"cuGraphRetainUserObject">(graph, owner, 1U, user_object_move);
  return true;
}

kernel load(const std::string& cubin, const char* name) {
  const relaxed_capture relaxed;
  void* code = nullptr;
  void* const none = nullptr;
  kernel found = nullptr;
  call<"cuLibraryLoadData">(&code, cubin.data(), none, none, 0U, none, none, 0U);
  call<"cuLibraryGetKernel">(&found, code, name);
  return found;
}

function function_of(kernel code) {
  const relaxed_capture relaxed;
  function entry = nullptr;
  call<"cuKernelGetFunction">(&entry, code);
  return entry;
}

void launch(function entry, std::int64_t blocks, int threads, stream on, void* parameter) {
  void** const no_extras = nullptr;
  call<"cuLaunchKernel">(entry, static_cast<unsigned>(blocks), 1U, 1U,
                         static_cast<unsigned>(threads), 1U, 1U, 0U, on, &parameter, no_extras);
}

}  // namespace lanefold::detail::runtime
