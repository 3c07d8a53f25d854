// Runs a grid a block at a time, with a fiber for each thread.
//
// A thread runs until its next collective, and hands over straight to the next that is ready. The
// last to come does the exchange for all. Ready threads form a stack, so one wave runs as far ahead
// of the others as the barriers let it, which is what exposes a missing one. When nothing is ready
// and a thread still waits, hardware would hang.
#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <memory>

#include <lanefold/core/error.hpp>
#include <lanefold/core/float_mode.hpp>

#include "collective.hpp"
#include "fiber.hpp"
#include "order.hpp"
#include "shared_memory.hpp"

namespace lanefold::detail::simulator {
namespace {

/// Thrown through the threads that wait when a launch fails.
struct unwinding {};

class machine;
/// The machine of the launch that this host thread is in.
constinit thread_local machine* running = nullptr;

class machine {
 public:
  void execute(const grid& launch) {
    const standard_float_mode mode;
    _grid = launch;
    _place = {0, launch.threads, 0, launch.blocks};
    _order = order(launch.seed);
    _shared = {};
    // A new fiber takes its floating-point mode from here.
    for (auto rank = static_cast<int>(_fibers.size()); rank < launch.threads; ++rank) {
      _fibers.emplace_back([] { running->_work(); }, rank);
      _fiber_of[rank] = &_fibers.back();
    }
    running = this;
    _order.visit(launch.blocks,
                 [&](uint64_t block) { _execute_block(static_cast<int64_t>(block)); });
    running = nullptr;
  }

  const place& where() const { return _place; }

  void* shared(const void* label, std::size_t bytes, std::size_t alignment) {
    void* const object = _shared.find(label, bytes, alignment);
    if (_shared.kernel_bytes() > static_cast<std::size_t>(_grid.shared_bytes)) {
      fail("the kernel has ", _shared.kernel_bytes(), " bytes of shared memory, and the limit is ",
           _grid.shared_bytes);
    }
    return object;
  }

  void meet(const meeting& mine) {
    if (!_failure) {
      const int rank = _place.thread_rank;
      _calls[rank] = &mine;
      if (mine.kind == collective::block_sync) {
        _join_block(mine);
      } else {
        _join_wave(mine);
      }
      _yield();
    }
    // A destructor that meets others while its own thread unwinds must not throw.
    if (_failure && std::uncaught_exceptions() == _callers_exceptions) throw unwinding{};
  }

  /// Ends the launch from the running thread. No handler in the kernel can swallow the fault.
  template <class... Phrases>
  [[noreturn, gnu::cold, gnu::noinline]] void fail(const Phrases&... phrases) {
    if (!_failure) {
      _record(_place.thread_rank, phrases...);
      _yield();
    }
    throw unwinding{};
  }

 private:
  void _execute_block(int64_t index) {
    _place.block_index = index;
    _callers_exceptions = std::uncaught_exceptions();
    _waiting.fill(0);
    _at_barrier = 0;
    _ready_count = 0;
    _release_block();
    _host.switch_to(_next());
    if (!_failure) _find_deadlock();
    if (_failure) _abort();
    _shared.clear();
  }

  /// A fiber's life: the same thread of every block of every launch.
  [[noreturn]] void _work() {
    const int rank = _place.thread_rank;
    for (;;) {
      _in_kernel[rank] = true;
      try {
        _grid.body(_grid.kernel);
      } catch (...) {
        if (!_failure) _failure = std::current_exception();
      }
      _in_kernel[rank] = false;
      _yield();
    }
  }

  fiber& _next() {
    if (_failure || _ready_count == 0) return _host;
    _place.thread_rank = _ready[--_ready_count];
    return *_fiber_of[_place.thread_rank];
  }
  void _yield() {
    fiber& own = *_fiber_of[_place.thread_rank];
    own.switch_to(_next());
  }

  /// Makes `members` of the wave that starts at thread `first` ready, in a shuffled order.
  void _release(int first, uint64_t members) {
    const int before = _ready_count;
    for_each_bit(members, [&](int lane) {
      _calls[first + lane] = nullptr;
      _ready[_ready_count++] = first + lane;
    });
    _order.shuffle(&_ready[before], _ready_count - before);
  }
  void _release_block() {
    _order.visit((_grid.threads - 1) / _grid.wave_size + 1, [&](uint64_t wave) {
      const int first = static_cast<int>(wave) * _grid.wave_size;
      _release(first, _lanes_from(first));
    });
  }
  /// The lanes that exist in the wave that starts at thread `first`.
  uint64_t _lanes_from(int first) const {
    return ~uint64_t{0} >> (64 - std::min(_grid.wave_size, _grid.threads - first));
  }

  void _join_block(const meeting& mine) {
    if (_at_barrier++ == 0) _first_at_barrier = _place.thread_rank;
    _require_same_call(mine, _first_at_barrier);
    if (_at_barrier < _grid.threads) return;
    _at_barrier = 0;
    _release_block();
  }

  void _join_wave(const meeting& mine) {
    const int first = _place.thread_rank & -_grid.wave_size;
    const int lane = _place.thread_rank - first;
    _check_lanes(mine, lane, _lanes_from(first));
    uint64_t& waiting = _waiting[first / min_wave_size];
    waiting |= uint64_t{1} << lane;
    if ((waiting & mine.members) != mine.members) return;
    // A member that waits with another group may yet come.
    bool all_here = true;
    for_each_bit(mine.members,
                 [&](int k) { all_here &= _calls[first + k]->members == mine.members; });
    if (!all_here) return;
    for_each_bit(mine.members, [&](int k) { _require_same_call(mine, first + k); });
    exchange(&_calls[first], mine.members);
    waiting &= ~mine.members;
    _release(first, mine.members);
  }

  void _check_lanes(const meeting& mine, int own, uint64_t existing) {
    const auto is_member = [&](int k) { return k >= 0 && k < 64 && (mine.members >> k & 1) != 0; };
    if (!is_member(own)) fail(describe(mine), " leaves out the calling lane");
    if (const uint64_t absent = mine.members & ~existing; absent != 0) {
      fail(describe(mine), " waits for lane ", std::countr_zero(absent), ", which does not exist");
    }
    if (mine.kind == collective::shuffle && !is_member(mine.lane)) {
      fail(describe(mine), " reads lane ", mine.lane, ", which takes no part");
    }
  }

  void _require_same_call(const meeting& mine, int other) {
    const meeting& theirs = *_calls[other];
    if (mine.at.line == theirs.at.line && mine.at.range != theirs.at.range) {
      fail("reduce: thread ", other, " gives a different range at ", describe(mine.at));
    }
    if (same_call(mine, theirs)) return;
    fail(describe(mine), " meets a different collective: thread ", other, " is at ",
         describe(theirs));
  }

  /// Names a thread that others wait for: one that left if there is any, since it is the cause.
  void _find_deadlock() {
    for (const bool left : {true, false}) {
      for (int waiter = 0; waiter < _grid.threads; ++waiter) {
        if (_calls[waiter] == nullptr) continue;
        const int other = _missing(waiter, left);
        if (other < 0) continue;
        _record(other, left ? "left the kernel" : "waits at " + describe(*_calls[other]),
                ", while thread ", waiter, " waits for it at ", describe(*_calls[waiter]));
        return;
      }
    }
  }

  /// A thread that `waiter` needs and that has left, or else waits elsewhere; or -1.
  int _missing(int waiter, bool left) const {
    const meeting& call = *_calls[waiter];
    for (int other = 0; other < _grid.threads; ++other) {
      const bool needed = call.kind == collective::block_sync ||
                          (other / _grid.wave_size == waiter / _grid.wave_size &&
                           (call.members >> other % _grid.wave_size & 1) != 0);
      const meeting* const theirs = _calls[other];
      if (needed && (theirs == nullptr ? left : !left && theirs->members != call.members)) {
        return other;
      }
    }
    return -1;
  }

  template <class... Phrases>
  void _record(int rank, const Phrases&... phrases) {
    _failure = std::make_exception_ptr(
        error(message("block ", _place.block_index, ", thread ", rank, ": ", phrases...)));
  }

  /// Takes every thread out of the kernel, and throws the failure to the launch's caller.
  [[noreturn]] void _abort() {
    if (_grid.unwinds) {
      for (int rank = 0; rank < _grid.threads; ++rank) {
        _place.thread_rank = rank;
        if (_in_kernel[rank]) _host.switch_to(*_fiber_of[rank]);
      }
    } else {
      _fibers.clear();
      _in_kernel.fill(false);
    }
    _shared.clear();
    running = nullptr;
    std::rethrow_exception(std::exchange(_failure, nullptr));
  }

  template <class T>
  using for_threads = std::array<T, max_block_size>;

  grid _grid{};
  place _place{};
  order _order;
  shared_memory _shared;
  std::exception_ptr _failure;
  int _callers_exceptions = 0;

  fiber _host;
  std::deque<fiber> _fibers;
  for_threads<fiber*> _fiber_of{};
  for_threads<bool> _in_kernel{};
  /// The collective that each thread waits at, or null.
  for_threads<const meeting*> _calls{};
  for_threads<int> _ready{};
  int _ready_count = 0;
  /// For each wave, the lanes that wait at a collective of the wave.
  std::array<uint64_t, max_block_size / min_wave_size> _waiting{};
  int _at_barrier = 0;
  int _first_at_barrier = 0;
};

}  // namespace

void execute(const grid& launch) {
  if (running != nullptr) throw error(message("a kernel may not launch another"));
  // Each host thread keeps its stacks for its next launch.
  thread_local const auto own = std::make_unique<machine>();
  own->execute(launch);
}

const place& current() noexcept { return running->where(); }

void meet(const meeting& mine) { running->meet(mine); }

void* shared(const void* label, std::size_t bytes, std::size_t alignment) {
  return running->shared(label, bytes, alignment);
}

void fail(const char* message, site at) { running->fail(message, " at ", describe(at)); }

}  // namespace lanefold::detail::simulator
