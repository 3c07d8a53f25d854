// A stand-in for libcuda.so.1 that runs nothing. It reuses handles as the real driver does, and
// fails a launch that uses something destroyed, or scratch that another stream is busy with.
#include <cstdint>
#include <cstring>
#include <map>

namespace {

using word = std::uint64_t;
constexpr int invalid_handle = 400, not_ready = 600, illegal_address = 700;
constexpr int context_destroyed = 709, capture_unsupported = 900;
/// Where allocations start. They are 2^32 bytes apart.
constexpr word heap = 0x5a5a00000000;

struct allocation {
  word context;
  /// The id of the stream whose pending work uses it, or 0.
  word user;
};
std::map<word, allocation> allocations;
/// The id of the stream that each event waits for, or 0.
std::map<word, word> events;
word context = 1, stream_id = 100;
bool active = false, capturing = false;
int version = 13000;
void (*release_graph)(void*) = nullptr;
void* graph_object = nullptr;

template <class T>
int give(T* to, T value) {
  *to = value;
  return 0;
}

}  // namespace

extern "C" {

void mock_finish_work() {
  for (auto& each : allocations) each.second.user = 0;
  for (auto& each : events) each.second = 0;
}
void mock_reset_device() {
  mock_finish_work();
  events.clear();
  ++context;
  active = false;
}
/// Every handle now names a new stream.
void mock_replace_stream() { ++stream_id; }
void mock_begin_capture() { capturing = true; }
void mock_drop_graph() {
  capturing = false;
  release_graph(graph_object);
}
void mock_set_version(int number) { version = number; }
int mock_allocations() { return static_cast<int>(allocations.size()); }

int cuLaunchKernel(word function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, word, void** parameters) {
  if (!active) return context_destroyed;
  if (function != context) return invalid_handle;
  // The first word of the parameter that points into the heap is the scratch.
  for (const char* at = static_cast<const char*>(*parameters);; at += sizeof(word)) {
    word address = 0;
    std::memcpy(&address, at, sizeof(word));
    const auto found = allocations.find(address);
    if (found == allocations.end()) continue;
    allocation& scratch = found->second;
    const bool is_shared = scratch.user != 0 && scratch.user != stream_id;
    scratch.user = capturing ? 0 : stream_id;
    return scratch.context != context || is_shared ? illegal_address : 0;
  }
}
int cuMemAlloc_v2(word* address) {
  *address = heap + (allocations.size() << 32);
  allocations[*address] = {context, 0};
  return 0;
}
int cuDevicePrimaryCtxRetain(word* handle) {
  active = true;
  return give<word>(handle, 1);
}
int cuEventCreate(word* event) {
  *event = context << 32 | events.size();
  return give<word>(&events[*event], 0);
}
int cuEventRecord(word event) {
  return events.count(event) == 0 ? invalid_handle : give(&events[event], stream_id);
}
int cuEventQuery(word event) { return events.at(event) != 0 ? not_ready : 0; }
int cuUserObjectCreate(word*, void* object, void (*release)(void*)) {
  graph_object = object;
  return give(&release_graph, release);
}
int cuDevicePrimaryCtxGetState(int, unsigned*, int* state) { return give(state, active ? 1 : 0); }
int cuCtxGetId(word, word* id) { return active ? give(id, context) : context_destroyed; }
int cuStreamGetId(word, word* id) { return capturing ? capture_unsupported : give(id, stream_id); }
int cuStreamIsCapturing(word, int* state) { return give(state, capturing ? 1 : 0); }
int cuKernelGetFunction(word* function) { return give(function, context); }
int cuLibraryGetKernel(word* kernel) { return give<word>(kernel, 1); }
int cuCtxGetCurrent(word* handle) { return give<word>(handle, 1); }
int cuDeviceGetAttribute(int* value) { return give(value, 32); }
int cuDriverGetVersion(int* number) { return give(number, version); }

int cuCtxGetDevice() { return 0; }
int cuEventDestroy_v2() { return 0; }
int cuGetErrorString() { return 0; }
int cuGraphRetainUserObject() { return 0; }
int cuInit() { return 0; }
int cuLibraryLoadData() { return 0; }
int cuMemsetD8Async() { return 0; }
int cuStreamCreate() { return 0; }
int cuStreamDestroy_v2() { return 0; }
int cuStreamGetCaptureInfo_v2() { return 0; }
int cuStreamSynchronize() { return 0; }
int cuThreadExchangeStreamCaptureMode() { return 0; }

}  // extern "C"
