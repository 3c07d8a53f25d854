#include "cpu/pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <exception>
#include <lanefold/core/float_mode.hpp>
#include <mutex>
#include <system_error>
#include <thread>

namespace lanefold::detail::on_cpu {
namespace {

using std::int64_t;

/// The items of one call.
struct batch {
  void (*body)(const void*, int64_t);
  const void* context;
  int64_t items;
  /// With more threads than cores, each has the item of its own number kept for it, or the first
  /// to run would take them all; and none spins.
  bool crowded;
  std::atomic<int64_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void work(int thread) noexcept {
    const standard_float_mode mode;
    try {
      if (crowded) body(context, thread);
      for (int64_t item = next++; item < items && !failed; item = next++) body(context, item);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

/// One thread of the pool, and its mailbox.
class alignas(128) helper {
 public:
  void serve(int number) {
    for (bool spin = false;;) {
      _await(spin, [this] { return _mail != nullptr; });
      batch* const taken = _mail.exchange(nullptr);
      if (taken == nullptr) continue;
      spin = !taken->crowded;
      taken->work(number);
      _done = true;
      _notify();
    }
  }

  void offer(batch& work) {
    _done = false;
    _mail = &work;
    _notify();
  }

  /// A thread that has not yet woken is not waited for, unless an item is kept for it.
  void collect(const batch& work) {
    if (!work.crowded && _mail.exchange(nullptr) != nullptr) return;
    _await(!work.crowded, [this] { return _done.load(); });
  }

 private:
  /// Spins for about as long as a sleep and a wake would cost.
  template <class Ready>
  void _await(bool spin, const Ready& ready) {
    using clock = std::chrono::steady_clock;
    for (const auto end = clock::now() + std::chrono::microseconds(200); spin;) {
      if (ready()) return;
      spin = clock::now() < end;
    }
    std::unique_lock lock(_mutex);
    _changed.wait(lock, ready);
  }
  void _notify() {
    // A waiter holds the lock from its last look until it sleeps.
    std::unique_lock(_mutex).unlock();
    _changed.notify_all();
  }

  std::atomic<batch*> _mail{nullptr};
  std::atomic<bool> _done{false};
  std::mutex _mutex;
  std::condition_variable _changed;
};

class pool {
 public:
  /// False, with nothing done, if another call has the pool.
  bool try_run(int threads, batch& work) {
    if (_busy.exchange(true)) return false;
    const int helpers = _grow(threads - 1);
    work.next = work.crowded ? helpers + 1 : 0;
    for (int k = 0; k < helpers; ++k) _helpers[k].offer(work);
    work.work(0);
    for (int k = 0; k < helpers; ++k) _helpers[k].collect(work);
    _busy = false;
    return true;
  }

 private:
  /// Returns how many of those wanted there are: the system may refuse a thread.
  int _grow(int wanted) noexcept {
    if (_started >= wanted) return wanted;
    // A thread inherits this mask, so that the program's signals go to the program's threads.
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    try {
      for (; _started < wanted; ++_started) {
        if (std::ssize(_helpers) == _started) _helpers.emplace_back();
        std::thread(&helper::serve, &_helpers.back(), _started + 1).detach();
      }
    } catch (const std::exception&) {
      wanted = _started;
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    return wanted;
  }

  std::atomic<bool> _busy{false};
  std::deque<helper> _helpers;
  int _started = 0;
};

/// Never destroyed, so that calls work while the program exits. A forked child has none of its
/// threads, and may find its locks held, so the child leaves it and makes another.
std::atomic<pool*> current_pool{nullptr};

pool& the_pool() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; }); });
  pool* existing = current_pool;
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<pool>();
  return current_pool.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

}  // namespace

void run_items(int threads, int64_t items, void (*body)(const void*, int64_t),
               const void* context) {
  threads = static_cast<int>(std::min<int64_t>(threads, items));
  if (threads > 1) {
    batch work{body, context, items, threads > usable_cores()};
    if (the_pool().try_run(threads, work)) {
      if (work.error) std::rethrow_exception(work.error);
      return;
    }
  }
  const standard_float_mode mode;
  for (int64_t item = 0; item < items; ++item) body(context, item);
}

}  // namespace lanefold::detail::on_cpu
