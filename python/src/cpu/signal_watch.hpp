// Lets Ctrl-C, or any signal whose handler raises, stop a call that has released the GIL.
//
// Python runs handlers only on its main thread, so the calling thread runs them now and then,
// between tiles. If one raises, every thread of the call throws at its next tile.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

namespace lanefold::detail::python {

class signal_watch {
 public:
  /// Does `work`, on so many values, without the GIL. It raises what a handler raised.
  void execute(std::int64_t values, const std::function<void()>& work);

  /// Each thread of the work calls this before each tile.
  void before_tile(int values) {
    if (_raised.load(std::memory_order_relaxed)) throw stopped();
    if (std::this_thread::get_id() != _caller) return;
    _values_to_go -= values;
    if (_values_to_go < 0) _read_clock();
  }

 private:
  struct stopped : std::exception {};
  using clock = std::chrono::steady_clock;
  static constexpr int values_between_clocks = 1 << 18;

  void _read_clock();
  void _execute_handlers();

  const std::thread::id _caller = std::this_thread::get_id();
  std::atomic<bool> _raised = false;
  // Only the calling thread uses the rest, which has cache lines of its own.
  alignas(128) int _values_to_go = values_between_clocks;
  clock::time_point _next_check;
  bool _may_be_main = true;
};

}  // namespace lanefold::detail::python
