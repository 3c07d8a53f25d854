// Prints a Markdown table of lanefold beside the read ceiling and CUB.
// Usage: bench_gpu_cuda [--json FILE] [a shell pattern for the cases to run]
// FILE gets the same figures, as one JSON object a line. Other options are the CPU benchmark's.
#include <cstdio>
#include <string_view>

#include "harness.hpp"

int main(int argc, char** argv) try {
  std::string filter = "*";
  std::string json_path;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "--json") {
      if (++i == argc) throw std::invalid_argument("--json needs the name of a file");
      json_path = argv[i];
    } else if (!argument.starts_with('-')) {
      filter = argument;
    }
  }
  if (!lf::gpu::available()) {
    std::puts("The GPU benchmarks are skipped: there is no GPU.");
    return 0;
  }
  bench::harness h(filter, json_path);
  for (const auto cases : {bench::whole_arrays, bench::sizes, bench::element_types,
                           bench::statistics, bench::two_arrays, bench::groups, bench::layers,
                           bench::axes, bench::segments, bench::scans, bench::sweep}) {
    cases(h);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
