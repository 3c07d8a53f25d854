#include <cub/device/device_reduce.cuh>

void sum(const float* values, long count, float* result, void* scratch, size_t& bytes) {
  cub::DeviceReduce::Sum(scratch, bytes, values, result, count);
}
