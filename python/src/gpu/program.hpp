// A call's operators on one GPU. The library plans the launch, and the package compiles each kernel
// when a plan first asks for it.
#pragma once

#include <functional>

#include "gpu/loaded_kernel.hpp"
#include "kernel/facts.hpp"
#include "request.hpp"

namespace lanefold::detail::python {

class gpu_program final : public program {
 public:
  /// Gives the cubin of a member of `kernels_of`.
  using compiler = std::function<std::string(const char* kernel)>;

  static constexpr int kernel_count = 17;

  gpu_program(int device, const program_facts& facts, compiler compile);

  int parts() const override { return _facts.parts; }
  /// It waits only if the request has results `returned`.
  void execute(program_request& call) const override;

 private:
  /// `slot` is where the kernel writes what is returned, or null.
  void _launch(const program_request& call, const plan& shape, class gpu_context& context,
               void* slot) const;
  void _sort_and_launch(program_request call, const plan& shape, gpu_context& context) const;

  int _device;
  program_facts _facts;
  compiler _compile;
  mutable loaded_kernel _kernels[kernel_count] = {};
};

}  // namespace lanefold::detail::python
