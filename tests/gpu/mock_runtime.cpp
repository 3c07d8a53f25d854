// What one real GPU cannot show. The linker sends the executor's calls of CUDA's runtime here.
#include <cstdlib>

#include "failures/allocation.hpp"
#include "support/calls.hpp"

#if defined(LF_DETAIL_CUDA)

namespace {

/// It stands for memory of a second GPU, which is no peer of the first.
float on_another_gpu[3];
bool has_gpu = true;
int pinned_blocks = 0;
bool waiting_uses_up_memory = false;

}  // namespace

// The GPU reads pageable memory, as Grace Hopper does. Its kernels do nothing.
extern "C" {
cudaError_t __wrap_cudaGetDevice(int* device) {
  return *device = 0, has_gpu ? cudaSuccess : cudaErrorNoDevice;
}
cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  return *value = attribute == cudaDevAttrWarpSize ? 32 : 1, cudaSuccess;
}
cudaError_t __wrap_cudaPointerGetAttributes(cudaPointerAttributes* found, const void* address) {
  *found = {};
  found->type = address == on_another_gpu ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}
cudaError_t __wrap_cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return ++pinned_blocks, *memory = std::calloc(1, bytes), cudaSuccess;
}
cudaError_t __wrap_cudaFreeHost(void* memory) {
  return --pinned_blocks, std::free(memory), cudaSuccess;
}
cudaError_t __wrap_cudaLaunchKernel(const void*, dim3, dim3, void**, std::size_t, cudaStream_t) {
  return cudaSuccess;
}
cudaError_t __wrap_cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  return *status = cudaStreamCaptureStatusNone, cudaSuccess;
}
cudaError_t __wrap_cudaStreamSynchronize(cudaStream_t /*stream*/) {
  if (waiting_uses_up_memory) test::limit_allocations(0);
  return cudaSuccess;
}
}

namespace test {
namespace {

TEST(MockGpu, ThatIsMissingIsAnError) {
  has_gpu = false;
  EXPECT_TRUE(refuses<lf::error>("lanefold: the GPU runtime failed to find a GPU",
                                 [] { const lf::gpu gpu; }));
  has_gpu = true;
}

TEST(MockGpu, ThatReadsPageableMemoryStillRefusesAnotherGpus) {
  const lf::gpu gpu;
  const std::vector<float> pageable(3);
  EXPECT_NO_THROW(lf::reduce(gpu, pageable, lf::exact_sum));
  EXPECT_REFUSED("another device's", lf::reduce(gpu, on_another_gpu, lf::exact_sum));
}

TEST(MockGpu, ACallEndsWellWhenTheHostHasNoMemoryLeft) {
  const lf::gpu gpu;
  const std::vector<float> values(3);
  waiting_uses_up_memory = true;
  lf::reduce(gpu, values, lf::exact_sum);
  waiting_uses_up_memory = false;
  EXPECT_TRUE(lift_allocation_limit());
  EXPECT_EQ(pinned_blocks, 0);
}

}  // namespace
}  // namespace test

#endif
