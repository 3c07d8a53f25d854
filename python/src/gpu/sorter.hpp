// Sorts one call's keys on a GPU. Its kernels depend on no operator, so all programs share them.
#pragma once

#include <optional>

#include "gpu/context.hpp"

#include <lanefold/gpu/partition.hpp>

namespace lanefold::detail::python {

/// A `Queue` of gpu/launch_plan.hpp. Its caller has released the GIL, and made `context` current.
class gpu_sorter {
 public:
  gpu_sorter(gpu_context& context, runtime::stream on) : _context(context), _stream(on) {}

  /// The sort's scratch is the call's for as long as the sorter lives.
  void sort(partition& steps);
  /// Follows each later launch that reads that scratch.
  void mark_use() {
    if (_for_keys) _for_keys->mark_use();
  }

  device_facts facts() const { return _context.facts(); }
  meeting_space reserve(int64_t tickets, std::size_t slot_bytes) {
    return _for_launch.emplace(_context, _stream, tickets, slot_bytes).parts;
  }
  void* reserve_for_keys(std::size_t bytes) {
    return _for_keys.emplace(_context, _stream, 0, bytes, true).parts.slots;
  }
  template <class Kernel>
  void launch(int64_t blocks, Kernel kernel);

 private:
  gpu_context& _context;
  runtime::stream _stream;
  std::optional<gpu_context::lease> _for_keys;
  std::optional<gpu_context::lease> _for_launch;
};

}  // namespace lanefold::detail::python
