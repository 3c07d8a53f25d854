// A request from Python, and the programs that do one. Neither holds a Python object.
#pragma once

#include <lanefold/core/output.hpp>
#include <lanefold/core/plan.hpp>

#include "elements.hpp"
#include "kernel/recipes.hpp"

namespace lanefold::detail::python {

class cpu_program;

/// Its inputs are the masks of the values to leave out, then that of the values to keep, then the
/// values. On the CPU, an input that is not made of aligned elements is a generator of their
/// addresses, and such an output is an array of bytes.
struct program_request : request {
  /// One for each operator.
  const settings* given = nullptr;
  /// With no outputs: where the states of a slice go, or on a GPU the one result.
  const returned_states* returned = nullptr;
  /// Unless it is null, the results are states as this masked program keeps them, and go to the
  /// one output or are returned. Their indices then start at `origin`.
  const cpu_program* keeper = nullptr;
  int64_t origin = 0;

  // Only for the CPU.
  /// Bit k says that output k has the other byte order.
  unsigned swapped_outputs = 0;
  /// Whether it is an error that `nanargmin` or `nanargmax` finds no value, or that the weights of
  /// a statistic sum to zero.
  bool requires_defined = false;
  /// Whether the results are computed only to see that nothing raises, and not written.
  bool is_rehearsal = false;

  // Only for a GPU.
  std::uintptr_t stream = 0;

  /// Whether an index counts along the axis, though a result's values are not neighbours there.
  bool is_keyed() const {
    return std::holds_alternative<by_keys>(cut) || std::holds_alternative<by_index>(cut);
  }
};

/// Up to `max_parts` operators, for one choice of types, masks and device.
class program {
 public:
  program() = default;
  virtual ~program() = default;
  program(const program&) = delete;
  program& operator=(const program&) = delete;

  /// The number of its operators.
  virtual int parts() const = 0;
  /// Sets `call.op`, plans, and does the work. The caller has the GIL, which this may release.
  virtual void execute(program_request& call) const = 0;
};

}  // namespace lanefold::detail::python
