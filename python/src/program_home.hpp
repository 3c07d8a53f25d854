// Where the arrays of a program's states lie: in the host's memory, or in a GPU's.
#pragma once

#include <optional>

#include <lanefold/core/axes_forests.hpp>

#include "array.hpp"
#include "cpu/program.hpp"
#include "gpu/marker.hpp"

namespace lanefold::detail::python {

/// Only a thread that has the GIL may use it.
class program_home final : public state_home {
 public:
  /// The masked program of the CPU, whose states they are.
  const cpu_program& keeper;

  /// `joiner` is that program again, or for a GPU one with the kernels of a slice.
  program_home(nb::object kept_by, nb::object joiner, int on_device, std::uintptr_t stream);

  std::shared_ptr<void> allocate(std::size_t bytes) const override;
  void join(const state_chain& chain, int64_t count, void* to) const override;
  void copy(void* to, const void* from, std::size_t bytes) const override;
  void wait() const override;
  void mark_use() const override;

  /// Does a request `from_states`.
  void execute(program_request& call) const;

 private:
  nb::object _keeper;
  nb::object _joiner;
  std::uintptr_t _stream;
  /// The stream itself may be gone by the time that another has to wait for it.
  std::optional<marker> _last_use;
};

}  // namespace lanefold::detail::python
