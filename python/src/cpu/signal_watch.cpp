#include "interpreter.hpp"

#include <future>

#include "cpu/signal_watch.hpp"

namespace lanefold::detail::python {
namespace {

/// Long beside the 5 ms that it takes to get the GIL from a busy thread.
constexpr std::chrono::milliseconds period{200};

/// A caller that has done its share waits for the pool, and sees no tile. From this many values
/// that wait may be long, so a new thread stands in for the caller, which only watches.
constexpr std::int64_t least_delegated = std::int64_t{1} << 30;

bool is_main_thread() {
  const nb::object main = call_python(nb::module_::import_("threading").attr("main_thread"));
  return nb::cast<unsigned long>(attribute<"ident">(main)) == PyThread_get_thread_ident();
}

}  // namespace

void signal_watch::execute(std::int64_t values, const std::function<void()>& work) {
  try {
    const without_gil unlocked;
    if (values < least_delegated) {
      work();
    } else {
      // If the system refuses a thread, the work is deferred to `get`.
      auto done = std::async(std::launch::async | std::launch::deferred, std::cref(work));
      while (done.wait_for(period) == std::future_status::timeout) _execute_handlers();
      done.get();
    }
  } catch (...) {
    if (!_raised) throw;
  }
  if (_raised) throw nb::python_error();
}

void signal_watch::_read_clock() {
  _values_to_go = values_between_clocks;
  const clock::time_point now = clock::now();
  if (now < _next_check) return;
  if (_next_check != clock::time_point()) _execute_handlers();
  _next_check = now + period;
}

/// A handler's exception stays in the thread's state until `run` throws it.
void signal_watch::_execute_handlers() {
  if (!_may_be_main || _raised) return;
  const with_gil locked;
  try {
    _raised = entering_python(PyErr_CheckSignals) != 0;
    if (!_raised) _may_be_main = is_main_thread();
  } catch (nb::python_error& error) {
    error.restore();
    _raised = true;
  }
}

}  // namespace lanefold::detail::python
