// What a job's callbacks know of their call.
#pragma once

#include "cpu/program.hpp"

namespace lanefold::detail::python {

struct cpu_program::context {
  const cpu_program& program;
  const request& call;
  bool regular;
  settings given;
};

}  // namespace lanefold::detail::python
