// A call's operators on the CPU, put together at run time as one of the library's jobs:
//
//   a tile -> passes (byte order, sign, cast) -> for each part: a pass to its type -> its kernel
//
// The parts' states lie as those of a fuse do.
#pragma once

#include <vector>

#include <lanefold/core/byte_forest.hpp>

#include "cpu/part.hpp"
#include "cpu/passes.hpp"
#include "cpu/signal_watch.hpp"
#include "request.hpp"

namespace lanefold::detail::python {

/// How the values in memory become those that the operators see.
struct reading {
  element stored;
  bool byte_swapped;
  bool negated;
  bool conjugated;
  element cast;
  /// Whether the mask marks the values to leave out, as a masked array's does.
  bool mask_hides;
};

class cpu_program {
 public:
  explicit cpu_program(const reading& how);
  cpu_program(const cpu_program&) = delete;
  cpu_program& operator=(const cpu_program&) = delete;

  /// Adds a part, whose result is rounded to `result` and then stored as `output`.
  void add(std::unique_ptr<part> op, element result, element output);

  std::span<const element> output_types() const { return _outputs; }
  /// `watch` may be null.
  void run(request& call, int threads, signal_watch* watch) const;

  // For slices of a longer sequence.
  state_rules rules() const;
  /// The type that each part takes, which decides its state.
  std::vector<element> value_types() const;
  /// Where each part's state starts in the program's, and then where that ends.
  std::vector<std::size_t> state_offsets() const;
  /// The states of a request with no outputs, whose indices count from 0.
  packed_states reduce_slice(request& call, int64_t offset, int threads, signal_watch* watch) const;
  /// The forest of such states of `maker`, which has the same operators. This program is masked.
  byte_forest adopt(const cpu_program& maker, std::span<const std::byte> states, int64_t offset,
                    int64_t length) const;
  /// Writes the results. It reads only the request's settings and its outputs' addresses.
  void finish(const byte_forest& all, request& call) const;

 private:
  struct step {
    std::unique_ptr<part> op;
    /// Where its state lies in the program's.
    std::size_t offset;
    std::vector<pass> before;
    std::vector<pass> after;
    /// The type of an init.
    element result;
  };
  struct context;

  std::size_t _state_size() const {
    return divide_up<std::size_t>(_needs.state_size, _state_alignment) * _state_alignment;
  }
  /// Converts each init to the type that its part takes.
  void _cast_inits(request& call) const;
  on_cpu::job _job(const context& call, const checked_arrays& arrays, int threads) const;
  void _reduce(on_cpu::tile& shape, const on_cpu::operand* arrays, on_cpu::states out,
               const context& call) const;
  void _write(std::size_t k, on_cpu::states roots, int count, on_cpu::spacing places,
              const context& call) const;

  element _stored;
  element _cast;
  /// The first loads an array that is not regular.
  std::vector<pass> _passes;
  bool _mask_hides;
  std::vector<step> _steps;
  std::vector<element> _outputs;
  on_cpu::demands _needs{};
  int _state_alignment = 1;
  unsigned _properties = ~0U;
};

}  // namespace lanefold::detail::python
