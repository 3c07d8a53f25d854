#include <lanefold/lanefold.hpp>

float sum_on_gpu(const lanefold::gpu& gpu, const float* values, int count) {
  return lanefold::reduce(gpu, lanefold::view(values, count), lanefold::sum);
}
