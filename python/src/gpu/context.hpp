// What the module keeps in a device's primary context. A reset, such as `numba.cuda.close()`,
// destroys all of it and leaves the handles as they were, so contexts and streams go by their ids.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "gpu/driver.hpp"
#include "gpu/loaded_kernel.hpp"

// It needs the `runtime` that driver.hpp declares.
#include <lanefold/gpu/scheduler.hpp>
#include <lanefold/gpu/workspace.hpp>

namespace lanefold::detail::python {

class gpu_context {
  struct stream_space;

 public:
  /// That of the scope's context. None is destroyed: the driver may have freed its memory, and
  /// given the addresses to others.
  static gpu_context& of(const runtime::device_scope& scope);

  /// Scratch for one launch on a stream, or for one call that sorts keys.
  class lease {
   public:
    lease(gpu_context& context, runtime::stream on, int64_t tickets, std::size_t slot_bytes,
          bool for_keys = false);
    /// Follows the launch.
    void mark_use();

    meeting_space parts;

   private:
    std::shared_ptr<stream_space> _borrowed;
    std::unique_lock<std::mutex> _turn;
  };

  const std::uint64_t id;
  /// For the legacy default stream, which lasts as long as the context. It also lends pinned memory
  /// to calls on any stream.
  workspace default_space{nullptr};
  loaded_kernel sorting_kernels[4] = {};

  device_facts facts() const {
    return {default_space.properties.wave_size, default_space.properties.processors};
  }

 private:
  explicit gpu_context(std::uint64_t context) : id(context) {}
  std::shared_ptr<stream_space> _space_for(runtime::stream on);

  std::mutex _lock;
  std::vector<std::shared_ptr<stream_space>> _spaces;
};

}  // namespace lanefold::detail::python
