// Memory that the GPU cannot reach or does not have, and no GPU at all.
#include <memory>

#include "support/calls.hpp"

#if defined(LF_DETAIL_HIP)
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>
#else
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/device_vector.h>
#include <thrust/universal_vector.h>
#endif

namespace test {
namespace {

#if defined(LF_DETAIL_HIP)
using vendor_bfloat16 = hip_bfloat16;
using vendor_float_complex = hipFloatComplex;
using vendor_double_complex = hipDoubleComplex;
using device_properties = hipDeviceProp_t;
#else
using vendor_bfloat16 = __nv_bfloat16;
using vendor_float_complex = cuFloatComplex;
using vendor_double_complex = cuDoubleComplex;
using device_properties = cudaDeviceProp;
#endif

TEST(Memory, OfTheHostIsRefusedUnlessTheGpuReadsIt) {
  on_each_executor([](const lf::gpu& gpu) {
    const std::vector<float> host{1, 2, 3};
    device_properties properties{};
    check(GPU_API(GetDeviceProperties)(&properties, 0));
    if (properties.pageableMemoryAccess != 0) {
      EXPECT_EQ(lf::reduce(gpu, host, lf::sum), 6);
      return;
    }
    const buffer values(host);
    const buffer<float> total(1);
    float host_total = -1;
    EXPECT_REFUSED("input is in host memory", lf::reduce_into(gpu, host, lf::sum, total.data()));
    EXPECT_REFUSED("output is in host memory",
                   lf::reduce_into(gpu, values.view(), lf::sum, &host_total));
    EXPECT_REFUSED(
        "offsets is in host memory",
        lf::reduce_segments(gpu, values.view(), std::vector{0, 3}, lf::sum, total.view()));
    EXPECT_TRUE(is_unwritten(total));
    EXPECT_EQ(host_total, -1);
    EXPECT_EQ(lf::reduce(gpu, values.view(), lf::sum), 6);
  });
}

TEST(Memory, OfTheHostWorksWhenPinned) {
  on_each_executor([](const lf::gpu& gpu) {
    std::vector<float> host{1, 2, 3, 0};
    check(GPU_API(HostRegister)(host.data(), 4 * sizeof(float), GPU_API(HostRegisterMapped)));
    lf::reduce_into(gpu, lf::view(host.data(), 3), lf::sum, &host[3]);
    gpu.wait();
    check(GPU_API(HostUnregister)(host.data()));
    EXPECT_EQ(host[3], 6);
  });
}

template <class Vendor, class Ours>
void check_vendor_type(const lf::gpu& gpu) {
  const auto values = random_values<Ours>(100'003);
  const buffer ours(values);
  const buffer<Ours> total(1);
  const lf::view theirs(reinterpret_cast<const Vendor*>(ours.data()), ours.size());
  lf::reduce_into(gpu, theirs, lf::sum, reinterpret_cast<Vendor*>(total.data()));
  EXPECT_BITS(total.read(0), Ours(reference(lf::sum, values)));
}

TEST(Memory, OfVendorsHalfTypesIsTakenAsItIs) {
  on_each_executor([](const lf::gpu& gpu) {
    check_vendor_type<__half, lf::float16>(gpu);
    check_vendor_type<vendor_bfloat16, lf::bfloat16>(gpu);
  });
}

TEST(HugeMemory, RunningOutIsAnErrorAndTheNextCallWorks) {
  on_each_executor([](const lf::gpu& warm) {
    const buffer ones(std::vector(1 << 22, 1.0F));
    const buffer<float> total(1);
    EXPECT_EQ(lf::reduce(warm, ones.view(), lf::sum), 0x1p22F);
    std::vector<std::shared_ptr<void>> taken;
    for (std::size_t bytes = std::size_t{1} << 36; bytes >= 4096; bytes /= 2) {
      for (void* block = nullptr; GPU_API(Malloc)(&block, bytes) == GPU_API(Success);) {
        taken.emplace_back(block, release);
      }
    }
    static_cast<void>(GPU_API(GetLastError)());
    const lf::gpu fresh;
    const auto call = [&] { lf::reduce_into(fresh, ones.view(), lf::sum, total.data()); };
    EXPECT_TRUE(refuses<lf::error>("memory", call));
    EXPECT_TRUE(refuses<lf::error>("memory", [&] { lf::reduce(fresh, ones.view(), lf::sum); }));
    taken.clear();
    EXPECT_TRUE(is_unwritten(total));
    call();
    EXPECT_EQ(total.read(0), 0x1p22F);
  });
}

template <class Vendor, class Ours>
void check_vendor_complex(const lf::gpu& gpu) {
  if constexpr (std::is_trivially_copyable_v<Vendor>) {
    const auto values = random_values<Ours>(10'003);
    const buffer ours(values);
    const lf::view theirs(reinterpret_cast<const Vendor*>(ours.data()), ours.size());
    const Vendor mean = lf::reduce(gpu, theirs, lf::mean);
    EXPECT_BITS(Ours(mean), reference(lf::mean, values));
  } else {
    GTEST_SKIP() << "HIP 5.2's complex types are not trivially copyable, so they are refused";
  }
}

TEST(Memory, OfVendorsComplexTypesIsTakenAsItIs) {
  on_each_executor([](const lf::gpu& gpu) {
    check_vendor_complex<vendor_float_complex, lf::complex<float>>(gpu);
    check_vendor_complex<vendor_double_complex, lf::complex<double>>(gpu);
  });
}

#if defined(LF_DETAIL_CUDA)
TEST(Memory, OfThrustIsTakenAsItIs) {
  on_each_executor([](const lf::gpu& gpu) {
    const auto values = random_values<float>(10'003);
    const thrust::device_vector<float> on_device(values);
    thrust::device_vector<float> total(1);
    lf::reduce_into(gpu, on_device, lf::sum, total);
    EXPECT_BITS(float{total[0]}, reference(lf::sum, values));
    const thrust::universal_vector<float> managed(values);
    EXPECT_BITS(lf::reduce(gpu, managed, lf::sum), lf::reduce(lf::cpu{}, managed, lf::sum));
    EXPECT_REFUSED("input is in a GPU's memory", lf::reduce(lf::cpu{}, on_device, lf::sum));
    const auto owner =
        lf::zip(thrust::device_vector<float>(9, 2), thrust::device_vector<float>(9, 3));
    const thrust::device_vector<float> others(9, 7);
    EXPECT_EQ(lf::reduce(gpu, owner, lf::dot), 54);
  });
}
#endif

}  // namespace
}  // namespace test
