// Prints a Markdown table of lanefold beside the read ceiling and CUB.
// Usage: bench_gpu_cuda [a shell pattern for the cases to run]
#include <cstdio>
#include <cub/version.cuh>

#include "harness.hpp"

int main(int argc, char** argv) try {
  if (!lf::gpu::available()) {
    std::puts("The GPU benchmarks are skipped: there is no GPU.");
    return 0;
  }
  std::printf("CUB %d.%d.%d; ", CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION);
  bench::harness h(argc > 1 && argv[1][0] != '-' ? argv[1] : "*");
  for (const auto cases :
       {bench::whole_arrays, bench::small_arrays, bench::element_types, bench::statistics,
        bench::groups, bench::axes, bench::segments, bench::sweep}) {
    cases(h);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
