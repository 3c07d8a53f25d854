#include "harness.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cub/version.cuh>
#include <typeinfo>

namespace bench {
namespace {

/// Room to start a view a few elements in.
constexpr int64_t input_bytes = gib + 4096;

__device__ std::uint64_t mix(std::uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

template <class T>
__global__ void draw(T* values, int64_t count, spread how) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const std::uint64_t bits = mix(i);
  if constexpr (lf::detail::floating<T>) {
    using format = lf::detail::format<T>;
    const double radius = sqrt(-2 * log((static_cast<double>(bits >> 11) + 1) * 0x1p-53));
    auto any = static_cast<typename format::bits>(bits);
    // The top exponents are left out, so that the sum stays finite.
    if ((any & ~format::sign) >> format::fraction_bits > format::special_exponent - 24) {
      any ^= format::sign >> 1;
    }
    const double normal = radius * cospi(static_cast<double>(mix(bits) >> 11) * 0x1p-52);
    values[i] = how == spread::every_exponent ? lf::detail::bit_cast<T>(any)
                                              : T(how == spread::magnitude ? fabs(normal) : normal);
  } else if constexpr (std::is_same_v<T, bool>) {
    values[i] = (bits & 1) != 0;
  } else {
    values[i] = static_cast<T>(bits);
  }
}

/// A block reads `Loads` x `steps` x its size granules, all of a step's before it uses any.
template <int Loads>
__global__ void read_only(const uint4* __restrict__ input, int steps, unsigned* sink) {
  input += int64_t{blockIdx.x} * blockDim.x * Loads * steps + threadIdx.x;
  unsigned seen = 0;
  for (int step = 0; step < steps; ++step, input += blockDim.x * Loads) {
    uint4 loaded[Loads];
    for (int k = 0; k < Loads; ++k) loaded[k] = __ldg(input + k * blockDim.x);
    for (const uint4& each : loaded) seen ^= each.x ^ each.y ^ each.z ^ each.w;
  }
  if (seen == 0x12345678) *sink = seen;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  return stream;
}

}  // namespace

harness::harness(std::string filter, const std::string& json_path)
    : gpu(new_stream()), _filter(std::move(filter)) {
  for (char*& copy : _copies) check(cudaMalloc(&copy, input_bytes));
  check(cudaMallocHost(&_mirror, input_bytes));
  check(cudaMalloc(&_output, 2 * gib));
  check(cudaMalloc(&_spare, gib));

  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0));
  const auto dotted = [](int first, auto... rest) {
    return (std::to_string(first) + ... + ('.' + std::to_string(rest)));
  };
  const setup measured_with{device.name, dotted(CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10),
                            dotted(CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION),
                            _measure_ceiling()};
  _reporter.emplace(measured_with, json_path);
}

bool harness::wants(const std::string& name) const {
  return fnmatch(_filter.c_str(), name.c_str(), FNM_EXTMATCH) == 0;
}

template <class T>
void harness::fill(spread how) {
  const std::string kind = typeid(T).name() + std::to_string(static_cast<int>(how));
  if (std::exchange(_filled, kind) == kind) return;
  constexpr int64_t count = input_bytes / sizeof(T);
  for (char* copy : _copies) {
    draw<<<count / 256 + 1, 256, 0, gpu.stream()>>>(reinterpret_cast<T*>(copy), count, how);
  }
  check(cudaMemcpyAsync(_mirror, _copies[0], input_bytes, cudaMemcpyDeviceToHost, gpu.stream()));
  gpu.wait();
}
template void harness::fill<bool>(spread);
template void harness::fill<std::int8_t>(spread);
template void harness::fill<std::uint8_t>(spread);
template void harness::fill<std::int16_t>(spread);
template void harness::fill<std::uint16_t>(spread);
template void harness::fill<std::int32_t>(spread);
template void harness::fill<std::uint32_t>(spread);
template void harness::fill<std::int64_t>(spread);
template void harness::fill<std::uint64_t>(spread);
template void harness::fill<lf::float16>(spread);
template void harness::fill<lf::bfloat16>(spread);
template void harness::fill<float>(spread);
template void harness::fill<double>(spread);

double harness::time(const launch& work, int batches, int launches) const {
  std::vector<cudaEvent_t> marks(batches + 1);
  for (cudaEvent_t& mark : marks) check(cudaEventCreate(&mark));
  work(0);
  work(1);
  for (int batch = 0; batch <= batches; ++batch) {
    check(cudaEventRecord(marks[batch], gpu.stream()));
    for (int i = 0; i < launches && batch < batches; ++i) work(i % 2);
  }
  gpu.wait();
  check(cudaGetLastError());
  std::vector<float> milliseconds(batches);
  for (int batch = 0; batch < batches; ++batch) {
    check(cudaEventElapsedTime(&milliseconds[batch], marks[batch], marks[batch + 1]));
  }
  for (cudaEvent_t mark : marks) check(cudaEventDestroy(mark));
  std::sort(milliseconds.begin(), milliseconds.end());
  return milliseconds[batches / 2] / 1e3 / launches;
}

double harness::_measure_ceiling() {
  fill<float>();
  double best = 1;
  for (const int threads : {128, 256, 512}) {
    for (const int steps : {1, 2, 4, 16}) {
      for (const auto& [kernel, loads] :
           {std::pair{&read_only<4>, 4}, std::pair{&read_only<8>, 8}}) {
        const auto blocks = static_cast<unsigned>(gib / 16 / (threads * loads * steps));
        best = std::min(best, time([&, kernel = kernel](int copy) {
                          kernel<<<blocks, threads, 0, gpu.stream()>>>(input<uint4>(copy), steps,
                                                                       output<unsigned>());
                        }));
      }
    }
  }
  return gib / best;
}

}  // namespace bench
