// A port is the few primitives that differ between CUDA, HIP and the simulator. Groups and kernels
// are written once over it. It is a type with these static members, where `members` is the mask of
// the wave's lanes that make the call, and `site` is what the simulator reports a fault with:
//
//   is_hardware                             false for the simulator
//   wave_size                               32 or 64
//   has_reported_wave_size                  hardware only: whether the host is told that size
//   site                                    a type, made by `{}` where the user calls
//   thread_rank(), block_size()             over all three dimensions
//   block_index(), block_count()            likewise, as int64
//   shuffle(members, word, lane, site)      the word of `lane`, which is one of `members`
//   shuffle_xor(members, word, flip, site)  the word of this lane ^ `flip`, likewise
//   shuffle_words(...)                      optional: `shuffle` of several words; see sim.hpp
//   ballot(members, vote, site)             bit k is lane k's vote; 0 outside `members`
//   reduces_words                           whether the next exists
//   reduce_words<word_op>(members, word, site)
//   wave_sync(members, site), block_sync(site)   barriers that order memory among their threads
//   shared<T, Tag>()                        the block's one uninitialised `T` for this `Tag`
//   read(const granule*)                    a load from memory that no thread of the kernel writes
//   arrive_unordered(ticket, count)         true for the last of `count` callers; the ticket goes
//                                           from 0 back to 0
//   arrive(ticket, count)                   the same, and the last sees what all wrote before
//   post(to, letter), peek(at)              a relaxed atomic store and load of 64 bits
//   prefetch(address)                       a hint that the kernel will soon read there
//   opaque(word)                            the word, of which the compiler then knows nothing
//   require(condition, message, site)       the simulator throws if false; hardware does not look
#pragma once

#include <lanefold/port/compiler.hpp>

namespace lanefold::detail {

inline constexpr int max_block_size = 1024;
inline constexpr int min_wave_size = 32;
inline constexpr int max_wave_size = 64;

/// Operations on unsigned 32-bit words that a wave may have one instruction for.
enum class word_op { add, min, max, bit_and, bit_or, bit_xor };

/// The widest load of one thread.
struct alignas(16) granule {
  uint32_t words[4];
};

}  // namespace lanefold::detail
