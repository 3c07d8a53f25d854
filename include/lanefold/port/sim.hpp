// The simulator's port, and the runtime in `lanefold::sim` that it calls.
#pragma once

#include <cstddef>

#include <lanefold/port/port.hpp>

namespace lanefold::detail {
namespace simulator {

/// As a default argument, the place of the call.
struct site {
  struct here {};
  LF_INLINE site(here /*tag*/ = {}, const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file(in), line(at) {}

  const char* file;
  int line;
  /// In the reduction of a range, its signature, which every thread of the group must share.
  uint64_t range = 0;
};

struct grid {
  void (*body)(const void* kernel);
  const void* kernel;
  /// Whether an exception may pass through the kernel.
  bool unwinds;
  int64_t blocks;
  int threads;
  int wave_size;
  uint64_t seed;
  /// The most shared memory that the kernel may have.
  int64_t shared_bytes;
};

struct place {
  int thread_rank;
  int block_size;
  int64_t block_index;
  int64_t block_count;
};

enum class collective { block_sync, wave_sync, shuffle, ballot, reduce };

/// One thread's part in a collective.
struct meeting {
  collective kind;
  site at;
  uint64_t members = 0;
  /// What the thread gives, and where it receives.
  const uint32_t* in = nullptr;
  uint32_t* out = nullptr;
  int words = 0;
  /// The lane that a shuffle reads.
  int lane = 0;
  word_op operation = word_op::add;
};

void execute(const grid& launch);

// The rest is for a kernel's threads.
[[gnu::pure]] const place& current() noexcept;
/// Returns once every member has come, with `out` written.
void meet(const meeting& mine);
/// The block's memory for `label`.
void* shared(const void* label, std::size_t bytes, std::size_t alignment);
[[noreturn]] void fail(const char* message, site at);

}  // namespace simulator

// A GPU compiler also builds a portable kernel's simulated form for the device, where it never
// runs.
#if defined(LF_DETAIL_DEVICE_PASS)
#define LF_DETAIL_ON_HOST(...) __builtin_unreachable()
#else
#define LF_DETAIL_ON_HOST(...) __VA_ARGS__
#endif

template <int Width>
struct sim_port {
  using site = simulator::site;
  static constexpr bool is_hardware = false;
  static constexpr int wave_size = Width;
  /// As on hardware, so that the two widths cover both paths.
  static constexpr bool reduces_words = Width == 32;

  LF_INLINE static int thread_rank() { return _place().thread_rank; }
  LF_INLINE static int block_size() { return _place().block_size; }
  LF_INLINE static int64_t block_index() { return _place().block_index; }
  LF_INLINE static int64_t block_count() { return _place().block_count; }

  /// A shuffle of `count` words for the price of one: each costs a switch of threads.
  LF_INLINE static void shuffle_words(uint64_t members, const uint32_t* in, uint32_t* out,
                                      int count, int lane, site at) {
    _meet({simulator::collective::shuffle, at, members, in, out, count, lane});
  }
  LF_INLINE static uint32_t shuffle(uint64_t members, uint32_t word, int lane, site at) {
    uint32_t result = 0;
    shuffle_words(members, &word, &result, 1, lane, at);
    return result;
  }
  LF_INLINE static uint32_t shuffle_xor(uint64_t members, uint32_t word, int flip, site at) {
    return shuffle(members, word, (thread_rank() % Width) ^ flip, at);
  }
  LF_INLINE static uint64_t ballot(uint64_t members, bool vote, site at) {
    const uint32_t word = vote ? 1 : 0;
    uint32_t halves[2] = {};
    _meet({simulator::collective::ballot, at, members, &word, halves, 1});
    return halves[0] | uint64_t{halves[1]} << 32;
  }
  template <word_op Operation>
  LF_INLINE static uint32_t reduce_words(uint64_t members, uint32_t word, site at) {
    uint32_t result = 0;
    _meet({simulator::collective::reduce, at, members, &word, &result, 1, 0, Operation});
    return result;
  }

  LF_INLINE static void wave_sync(uint64_t members, site at) {
    _meet({simulator::collective::wave_sync, at, members});
  }
  LF_INLINE static void block_sync(site at) { _meet({simulator::collective::block_sync, at}); }

  template <class T, class Tag>
  LF_INLINE static T& shared() {
    LF_DETAIL_ON_HOST(
        return *static_cast<T*>(simulator::shared(&_label<T, Tag>, sizeof(T), alignof(T))));
  }

  LF_INLINE static granule read(const granule* from, site at = {}) {
    require(reinterpret_cast<uint64_t>(from) % sizeof(granule) == 0, "a 16-byte load is misaligned",
            at);
    return copy_from(from);
  }

  LF_INLINE static void prefetch(const void* /*address*/) {}
  LF_INLINE static uint32_t opaque(uint32_t word) { return word; }

  // A launch runs one thread at a time, so this needs no atomics.
  LF_INLINE static bool arrive(uint32_t* ticket, uint32_t count, site at = {}) {
    require(*ticket < count, "a ticket did not start at 0", at);
    *ticket = (*ticket + 1) % count;
    return *ticket == 0;
  }
  LF_INLINE static bool arrive_unordered(uint32_t* ticket, uint32_t count, site at = {}) {
    return arrive(ticket, count, at);
  }
  LF_INLINE static void post(uint64_t* to, uint64_t letter) {
    __builtin_memcpy(to, &letter, sizeof letter);
  }
  LF_INLINE static uint64_t peek(const uint64_t* at) { return copy_from(at); }

  LF_INLINE static void require(bool condition, [[maybe_unused]] const char* message,
                                [[maybe_unused]] site at) {
    if (!condition) LF_DETAIL_ON_HOST(simulator::fail(message, at));
  }

 private:
  template <class T, class Tag>
  static inline char _label = 0;

  LF_INLINE static const simulator::place& _place() {
    LF_DETAIL_ON_HOST(return simulator::current());
  }
  LF_INLINE static void _meet([[maybe_unused]] const simulator::meeting& mine) {
    LF_DETAIL_ON_HOST(simulator::meet(mine));
  }
};

#undef LF_DETAIL_ON_HOST

}  // namespace lanefold::detail
