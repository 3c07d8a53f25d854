// A call's operators on one GPU. The library plans the launch, and the package compiles each kernel
// when a plan first asks for it.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "gpu/driver.hpp"
#include "kernel/facts.hpp"
#include "request.hpp"

namespace lanefold::detail::python {

class gpu_program {
 public:
  /// Gives the cubin of a member of `kernels_of`, whose entry is named `lanefold_reduce`.
  using compiler = std::function<std::string(const char* kernel)>;

  gpu_program(int device, const program_facts& facts, element stored, std::vector<element> outputs,
              compiler compile);

  std::span<const element> output_types() const { return _outputs; }
  /// It does not wait.
  void run(request& call, runtime::stream on) const;
  /// Waits, and gives the bytes of the one output, which the request has with no address.
  std::string run_to_host(request& call, runtime::stream on) const;
  /// The same for the kernels of `slice_kernels_of`: it gives the states of a slice.
  std::string reduce_slice(request& call, int64_t offset, bool is_one_state,
                           runtime::stream on) const;

 private:
  class launch;
  struct loaded_kernel {
    std::atomic<runtime::kernel> code;
    /// The kernel in the context with this id.
    std::atomic<runtime::function> entry;
    std::atomic<std::uint64_t> context;
  };

  template <class Start>
  std::string _to_host(request& call, std::size_t bytes, runtime::stream on,
                       const Start& start) const;
  runtime::function _function(int index, std::uint64_t context) const;

  int _device;
  program_facts _facts;
  element _stored;
  std::vector<element> _outputs;
  compiler _compile;
  /// One for each `kernel_kind`, then one for whole arrays along one axis, then two for forests.
  mutable loaded_kernel _kernels[9] = {};
};

}  // namespace lanefold::detail::python
