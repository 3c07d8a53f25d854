// Whole-array calls on `lf::sim`: the GPU's own kernels over host memory. sim.hpp includes it.
#pragma once

#include <algorithm>
#include <vector>

#include <lanefold/cpu/job.hpp>
#include <lanefold/gpu/dispatch.hpp>
#include <lanefold/group/launch.hpp>

namespace lanefold::detail {

template <class Simulator>
class simulated_queue {
 public:
  explicit simulated_queue(const Simulator& executor) : _executor(executor) {}

  device_facts facts() const { return {_executor.wave_size, _executor.processors}; }
  meeting_space reserve(int64_t tickets, std::size_t slot_bytes) {
    _tickets.resize(tickets);
    return {_tickets.data(), _poisoned(_slots, slot_bytes)};
  }
  void* reserve_for_keys(std::size_t bytes) { return _poisoned(_for_keys, bytes); }
  template <class Kernel>
  void launch(int64_t blocks, const Kernel& kernel) {
    launcher<Simulator>::launch(_executor, blocks, Kernel::tune::threads, kernel);
    // On a GPU the next call would find them.
    if (std::ranges::count(_tickets, 0) != std::ssize(_tickets)) {
      throw error(message("a kernel left a ticket drawn"));
    }
  }
  void* result_slot(std::size_t bytes) { return _poisoned(_result, bytes); }
  void wait() {}

 private:
  struct alignas(256) page {
    unsigned char bytes[256];
  };
  static void* _poisoned(std::vector<page>& memory, std::size_t bytes) {
    page poison;
    std::ranges::fill(poison.bytes, 0xa5);
    memory.assign(divide_up(bytes, sizeof(page)), poison);
    return memory.data();
  }

  const Simulator& _executor;
  std::vector<uint32_t> _tickets;
  std::vector<page> _slots;
  std::vector<page> _for_keys;
  std::vector<page> _result;
};

template <class Simulator>
struct simulated_backend : kernel_backend<Simulator, simulated_queue<Simulator>> {
  static void check(const Simulator& executor, const request& call, const plan& shape) {
    require_host_memory(call);
    launcher<Simulator>::check(executor);
    if (shape.kind == plan_case::segments || std::holds_alternative<segments_along>(call.cut)) {
      check_offsets(shape.as_segments());
    } else if (std::holds_alternative<by_keys>(call.cut) || shape.kind == plan_case::index) {
      check_keys(shape.as_keys());
    }
  }

  static constexpr bool allocates_on_gpu = false;
  static std::shared_ptr<void> allocate(const Simulator& /*executor*/, std::size_t bytes) {
    return on_cpu::allocate_large(bytes);
  }
};

}  // namespace lanefold::detail
