#include "package.hpp"

#include "gpu/sorter.hpp"

namespace lanefold::detail::python {
namespace {

/// The members of `sorting_kernels`, in the order of `gpu_context::sorting_kernels`.
constexpr const char* kernel_names[] = {"digit_counts", "digit_starts", "scatter", "key_offsets"};

template <class Kernel>
constexpr int kernel_number = same<Kernel, digit_counts_kernel>   ? 0
                              : same<Kernel, digit_starts_kernel> ? 1
                              : same<Kernel, scatter_kernel>      ? 2
                                                                  : 3;

}  // namespace

template <class Kernel>
void gpu_sorter::launch(int64_t blocks, Kernel kernel) {
  static_assert(kernel_number<Kernel> < 3 || same<Kernel, key_offsets_kernel>);
  const auto compile = [&] {
    const with_gil locked;
    const auto cubin = nb::cast<nb::bytes>(
        call_python(package.sorting_cubin, nb::int_(_context.default_space.device),
                    nb::str(kernel_names[kernel_number<Kernel>])));
    return std::string(cubin.c_str(), cubin.size());
  };
  runtime::launch(_context.sorting_kernels[kernel_number<Kernel>].in(_context.id, compile), blocks,
                  Kernel::tune::threads, _stream, &kernel);
  if (_for_launch) _for_launch->mark_use();
  _for_launch.reset();
}

void gpu_sorter::sort(partition& steps) {
  launch_partition(*this, steps);
  mark_use();
}

}  // namespace lanefold::detail::python
