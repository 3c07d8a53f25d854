// What a job's callbacks know of their call.
#pragma once

#include "cpu/program.hpp"

namespace lanefold::detail::python {

/// Room for one state of any program. The largest part's is that of a complex exact sum.
using state_room = on_cpu::buffer<fixed_point<double>, 2 * max_parts>;

struct cpu_program::context {
  const cpu_program& program;
  const request& call;
  bool regular;
  /// Null where the call holds the GIL.
  signal_watch* watch;
};

}  // namespace lanefold::detail::python
