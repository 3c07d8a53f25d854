// Host-only code is fine on lf::cpu, and a compile error on lf::gpu: never an empty kernel.
#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

struct host_function {
  float operator()(float x) const { return x; }
  float operator()(std::int64_t index) const { return static_cast<float>(index); }
  float operator()(float a, float b) const { return a + b; }
};

struct host_operator {
  LF_INLINE float lift(float x, std::int64_t /*index*/) const { return x; }
  float combine(float a, float b) const { return a + b; }
  LF_INLINE float finish(float total) const { return total; }
};

LF_HOST_DEVICE float plain_function(float a, float b) { return a + b; }

__global__ void kernel([[maybe_unused]] float* x) {
#ifdef IN_A_KERNEL  // error: calling a __host__ function
  *x = lf::reduce(lf::this_wave(), *x, lf::fold(host_function{}));
#endif
#ifdef RANGE_IN_A_KERNEL  // error: calling a __host__ function
  *x = lf::reduce(lf::this_block(), lf::generate(9, host_function{}), lf::sum);
#endif
  [[maybe_unused]] const auto lanes = lf::simd<float, 4>::load(x);
#ifdef SIMD_FOLD  // error: lanefold_simd_reduce_needs_a_function_marked_LF_HOST_DEVICE
  *x = lf::reduce(lf::where(lanes > 0, lanes), lf::fold(host_function{}, 0));
#endif
#ifdef SIMD_MAP  // error: lanefold_simd_reduce_needs_a_function_marked_LF_HOST_DEVICE
  *x = lf::get<1>(lf::reduce(lanes, lf::fuse(lf::max, lf::map(host_function{}, lf::sum))));
#endif
#ifdef SIMD_OPERATOR  // error: lanefold_simd_reduce_needs_a_function_marked_LF_HOST_DEVICE
  *x = lf::reduce(lanes, host_operator{});
#endif
}

void calls([[maybe_unused]] const lf::gpu& gpu, [[maybe_unused]] lf::view<float, 1> x) {
#ifdef FOLD  // error: calling a __host__ function
  lf::reduce(gpu, x, lf::fold(host_function{}));
#endif
#ifdef MAP  // error: calling a __host__ function
  lf::reduce(gpu, x, lf::fuse(lf::max, lf::map(host_function{}, lf::sum)));
#endif
#ifdef THEN  // error: calling a __host__ function
  lf::reduce(gpu, x, lf::then(lf::sum, host_function{}));
#endif
#ifdef GENERATE  // error: calling a __host__ function
  lf::reduce(gpu, lf::generate(9, host_function{}), lf::sum);
#endif
#ifdef FUNCTION_POINTER  // error: pointer to a function is of no use on the GPU
  lf::reduce(gpu, x, lf::fuse(lf::max, lf::fold(plain_function)));
#endif
#ifdef OPERATOR  // error: calling a __host__ function
  lf::reduce(gpu, x, host_operator{});
#endif
  lf::reduce(lf::cpu{}, x, lf::fuse(lf::fold(host_function{}), host_operator{}));
  lf::reduce(lf::simd<float, 4>(), lf::fuse(lf::fold(host_function{}), host_operator{}));
}
