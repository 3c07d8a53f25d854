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
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

namespace lanefold::detail::on_cpu {
namespace {

using std::int64_t;

/// Two cache lines, since some processors fetch them in pairs.
constexpr int apart_bytes = 128;

struct alignas(apart_bytes) counter {
  std::atomic<int64_t> value{0};
};

/// The items of one call. Each thread starts on a run of its own, so that from call to call it
/// reads the same memory, which may be in its cache or on its node. Then it helps with the others.
struct batch {
  void (*body)(const void*, int64_t);
  const void* context;
  int64_t items;
  /// With more threads than cores, each has its first item kept for it, or the first to run would
  /// take them all; and none spins.
  bool crowded;
  int threads = 0;
  /// The next item of each run.
  counter* next = nullptr;
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  int64_t start(int run) const { return share_start(items, run, threads); }

  void work(int thread) noexcept {
    const standard_float_mode mode;
    try {
      if (crowded) body(context, start(thread));
      // Each look at another's run is a cache miss, which a small call feels. The caller looks at
      // them all, so a helper may stop at the first that is finished.
      const bool may_stop = thread != 0 && items <= 2 * threads;
      for (int k = 0; k < threads; ++k) {
        if (!_finish_run((thread + k) % threads) && k > 0 && may_stop) break;
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }

 private:
  /// Returns whether it found an item.
  bool _finish_run(int run) {
    std::atomic<int64_t>& at = next[run].value;
    bool found = false;
    for (const int64_t end = start(run + 1); at < end && !failed;) {
      const int64_t item = at++;
      if (item >= end) break;
      body(context, item);
      found = true;
    }
    return found;
  }
};

/// One thread of the pool, and its mailbox.
class helper {
 public:
  void serve(int number, batch* const& current, std::atomic<int>& awake) {
    ++awake;
    for (bool spin = false;;) {
      if (!spin || !_spin_until(status::offered)) {
        --awake;
        _sleep_until(status::offered);
        ++awake;
      }
      if (!_take(status::working)) continue;
      spin = !current->crowded;
      current->work(number);
      _status = status::idle;
      wake();
    }
  }

  /// A fence and `wake` must follow. That way the offers to all the threads travel at once.
  void offer() { _status.store(status::offered, std::memory_order_release); }

  void wake() {
    if (_sleepers == 0) return;
    // A waiter holds the lock from its last look until it sleeps.
    std::unique_lock(_mutex).unlock();
    _changed.notify_all();
  }

  /// A thread that has not yet woken is not waited for, unless an item is kept for it.
  void collect(const batch& work) {
    if (work.crowded || !(_take(status::idle) || _spin_until(status::idle))) {
      _sleep_until(status::idle);
    }
  }

 private:
  enum class status { idle, offered, working };

  /// Whether there was an offer.
  bool _take(status next) {
    status expected = status::offered;
    return _status == expected && _status.compare_exchange_strong(expected, next);
  }

  /// Gives up after about as long as a sleep and a wake would cost.
  bool _spin_until(status wanted) const {
    using clock = std::chrono::steady_clock;
    if (_status == wanted) return true;
    for (const auto end = clock::now() + std::chrono::microseconds(200); _status != wanted;) {
      if (clock::now() >= end) return false;
    }
    return true;
  }
  void _sleep_until(status wanted) {
    std::unique_lock lock(_mutex);
    ++_sleepers;
    _changed.wait(lock, [=, this] { return _status == wanted; });
    --_sleepers;
  }

  alignas(apart_bytes) std::atomic<status> _status{status::idle};
  alignas(apart_bytes) std::atomic<int> _sleepers{0};
  std::mutex _mutex;
  std::condition_variable _changed;
};

class pool {
 public:
  /// False, with nothing done, if another call has the pool.
  bool try_execute(int threads, batch& work) {
    if (_busy.exchange(true)) return false;
    const int helpers = _grow(threads - 1);
    if (helpers > 0) {
      work.threads = helpers + 1;
      work.next = _counters.get();
      _current = &work;
      for (int k = 0; k <= helpers; ++k) {
        work.next[k].value.store(work.start(k) + (work.crowded ? 1 : 0), std::memory_order_relaxed);
      }
      for (int k = 0; k < helpers; ++k) _helpers[k].offer();
      std::atomic_thread_fence(std::memory_order_seq_cst);
      for (int k = 0; k < helpers; ++k) _helpers[k].wake();
      work.work(0);
      for (int k = 0; k < helpers; ++k) _helpers[k].collect(work);
    }
    _busy = false;
    return helpers > 0;
  }

  int awake() const { return _awake; }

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
      _counters = std::make_unique<counter[]>(wanted + 1);
      for (; _started < wanted; ++_started) {
        if (std::ssize(_helpers) == _started) _helpers.emplace_back();
        std::thread(&helper::serve, &_helpers.back(), _started + 1, std::cref(_current),
                    std::ref(_awake))
            .detach();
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
  std::unique_ptr<counter[]> _counters;
  batch* _current = nullptr;
  std::atomic<int> _awake{0};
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

int awake_helpers() {
  pool* const existing = current_pool;
  return existing != nullptr ? existing->awake() : 0;
}

void execute_items(int threads, int64_t items, void (*body)(const void*, int64_t),
                   const void* context) {
  threads = static_cast<int>(std::min<int64_t>(threads, items));
  if (threads > 1) {
    batch work{body, context, items, threads > usable_cores()};
    if (the_pool().try_execute(threads, work)) {
      if (work.error) std::rethrow_exception(work.error);
      return;
    }
  }
  const standard_float_mode mode;
  for (int64_t item = 0; item < items; ++item) body(context, item);
}

}  // namespace lanefold::detail::on_cpu
