// A stand-in for libcuda.so.1 whose GPU is lf::sim. Its memory is the host's, and a "cubin" is the
// path of a shared library that on_simulator.py has built.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>

namespace {

using word = std::uint64_t;
constexpr int warp_size_attribute = 10, processors_attribute = 16, launch_failed = 719;

template <class T>
int give(T* to, T value) {
  *to = value;
  return 0;
}

int allocate(void** memory, std::size_t bytes) {
  constexpr std::size_t page = 256;
  const std::size_t size = (bytes / page + 1) * page;
  return give(memory, std::memset(std::aligned_alloc(page, size), 0xa5, size));
}

}  // namespace

extern "C" {

int cuLaunchKernel(void (*entry)(unsigned, unsigned, const void*), unsigned blocks, unsigned,
                   unsigned, unsigned threads, unsigned, unsigned, unsigned, word,
                   void** parameters) {
  try {
    entry(blocks, threads, *parameters);
    return 0;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return launch_failed;
  }
}
int cuLibraryLoadData(void** library, const char* path) {
  return give(library, dlopen(path, RTLD_NOW));
}
int cuLibraryGetKernel(void** kernel, void* library, const char* name) {
  return give(kernel, dlsym(library, name));
}
int cuKernelGetFunction(void** function, void* kernel) { return give(function, kernel); }
int cuDeviceGetAttribute(int* value, int attribute) {
  return give(value, attribute == warp_size_attribute    ? 32
                     : attribute == processors_attribute ? 3
                                                         : 0);
}
int cuMemAlloc_v2(void** memory, std::size_t bytes) { return allocate(memory, bytes); }
int cuMemHostAlloc(void** memory, std::size_t bytes) { return allocate(memory, bytes); }
int cuMemsetD8Async(void* memory, std::uint8_t value, std::size_t bytes) {
  std::memset(memory, value, bytes);
  return 0;
}
int cuMemcpyAsync(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}
int cuStreamGetId(word stream, word* id) { return give(id, stream); }
int cuDevicePrimaryCtxGetState(int, unsigned*, int* active) { return give(active, 1); }
int cuDevicePrimaryCtxRetain(word* handle) { return give<word>(handle, 1); }
int cuCtxGetCurrent(word* handle) { return give<word>(handle, 1); }
int cuCtxGetId(word, word* id) { return give<word>(id, 1); }
int cuStreamIsCapturing(word, int* state) { return give(state, 0); }

int cuCtxGetDevice() { return 0; }
int cuEventCreate() { return 0; }
int cuEventDestroy_v2() { return 0; }
int cuEventRecord() { return 0; }
int cuEventSynchronize() { return 0; }
int cuGetErrorString() { return 0; }
int cuInit() { return 0; }
int cuMemFree_v2() { return 0; }
int cuMemFreeHost() { return 0; }
int cuStreamCreate() { return 0; }
int cuStreamDestroy_v2() { return 0; }
int cuStreamSynchronize() { return 0; }
int cuThreadExchangeStreamCaptureMode() { return 0; }

}  // extern "C"
