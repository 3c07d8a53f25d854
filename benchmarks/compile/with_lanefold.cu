#include <lanefold/lanefold.hpp>

void sum(const float* values, long count, float* result, const lanefold::gpu& gpu) {
  lanefold::reduce_into(gpu, lanefold::view(values, count), lanefold::sum, result);
}
