// A stable partition by key, one digit of up to 8 bits at a time, from the lowest. No block waits
// for another.
//
// In a pass, each block first counts the digits in its tile of the keys. A scan of those counts,
// digit by digit and within a digit block by block, says where each block's keys of each digit go.
// The block then sorts its tile in shared memory, so that it stores runs of neighbours. The next
// block's runs go on from those at about the same time, so the cache joins their partial sectors.
// The first pass leaves out the keys that are negative or past the end.
//
// 1,000,000 keys below 1,000 take two passes of 5 bits, on 245 blocks. A run has about 128 keys.
#pragma once

#include <lanefold/core/task.hpp>
#include <lanefold/core/view.hpp>
#include <lanefold/gpu/prefixes_kernel.hpp>
#include <lanefold/ops/arithmetic.hpp>
#include <lanefold/port/atomic.hpp>

namespace lanefold::detail {

struct partition_tuning {
  /// There is one for each digit.
  static constexpr int threads = 256;
  static constexpr int digit_bits = 8;
  static constexpr int keys_per_thread = 16;
  static constexpr int tile = threads * keys_per_thread;
};

/// An array whose elements go where their keys do.
struct carried_array {
  /// If it is null, each element is its own place.
  const unsigned char* from;
  /// In bytes.
  int64_t step;
  void* to;
  /// An element moves as so many units of 1, 2, 4 or 8 bytes.
  int units;
  int unit_bytes;
};

inline constexpr int max_carried_arrays = 16;

struct partition_pass {
  integer_array keys;
  /// A key is kept if its bits are less.
  uint32_t limit;
  /// The number of keys, unless an earlier pass has left a smaller one at `kept`.
  int64_t size;
  const int64_t* kept;
  int shift;
  int bits;
  /// For each digit and each block, and one more: first the counts, then their exclusive scan.
  int64_t* starts;
  /// Null if no later kernel needs them.
  uint32_t* sorted_keys;
  int arrays;
  carried_array carried[max_carried_arrays];

  static constexpr uint32_t dropped = ~0U;
  using own_keys = array<uint32_t, partition_tuning::keys_per_thread>;

  LF_INLINE uint32_t digit_of(uint32_t key) const { return key >> shift & ((1U << bits) - 1); }
  /// The keys in the tile that starts at `first`.
  LF_INLINE int count_from(int64_t first) const {
    const int64_t rest = (kept != nullptr ? *kept : size) - first;
    return rest < 0 ? 0 : at_most(rest, partition_tuning::tile);
  }
  /// Keys `offset`, `offset + stride` and so on, of a tile that has `count` from `first` on.
  LF_INLINE own_keys load_keys(int64_t first, int count, int offset, int stride) const {
    constexpr int own = own_keys::size();
    const auto load = [&]<class T>(const T* all, int64_t step, int present) {
      const T* const mine = all + (present > 0 ? first + offset : 0) * step;
      const auto loaded = make_array<own>(
          [&](int k) { return k * stride < present ? copy_from(mine + k * stride * step) : T{}; });
      return make_array<own>([&](int k) {
        return k * stride < present && loaded[k] < limit ? static_cast<uint32_t>(loaded[k])
                                                         : uint32_t{dropped};
      });
    };
    const auto of_type = [&]<class T>(T /*zero*/) {
      const auto* const all = static_cast<const T*>(keys.data);
      if (sizeof(T) >= 4 && keys.step == 1 && count == partition_tuning::tile) {
        return load(all, 1, own * stride);
      }
      return load(all, keys.step, count - offset);
    };
    if (keys.element_size == 4) return of_type(uint32_t{});
    if (keys.element_size == 8) return of_type(uint64_t{});
    return keys.element_size == 2 ? of_type(uint16_t{}) : of_type(uint8_t{});
  }
};

struct digit_counts_kernel {
  using tune = partition_tuning;
  static constexpr int resident_threads = 1024;

  partition_pass parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const partition_pass& pass = parameter;
    const block_group<Port, tune::threads> block;
    constexpr int waves = tune::threads / Port::wave_size;
    auto& counts = Port::template shared<uint32_t[waves][tune::threads], digit_counts_kernel>();
    const int rank = block.rank();
    const int64_t first = t.block_index() * tune::tile;
    const auto keys = pass.load_keys(first, pass.count_from(first), rank, tune::threads);
    for (auto& of_wave : counts) of_wave[rank] = 0;
    block.sync();
    LF_DETAIL_UNROLL
    for (int k = 0; k < tune::keys_per_thread; ++k) {
      if (keys[k] == partition_pass::dropped) continue;
      lanefold::atomic_add(&counts[block.wave_index()][pass.digit_of(keys[k])], 1);
    }
    block.sync();

    uint32_t total = 0;
    for (const auto& of_wave : counts) total += of_wave[rank];
    if (rank < 1 << pass.bits) pass.starts[rank * t.block_count() + t.block_index()] = total;
    if (rank == 0 && t.block_index() == 0) pass.starts[t.block_count() << pass.bits] = 0;
  }
};

using starts_task = task<sum_leaf<int64_t, int64_t>, false>;
using digit_starts_kernel = prefixes_kernel<
    axes_parameter<array_source<int64_t>, starts_task, array_sink<int64_t>, max_rank>, true>;

struct scatter_kernel {
  using tune = partition_tuning;
  static constexpr int resident_threads = 768;

  partition_pass parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const partition_pass& pass = parameter;
    const block_group<Port, tune::threads> block;
    auto& tile = Port::template shared<sorted_tile, scatter_kernel>();
    const int rank = block.rank();
    // A wave takes neighbours, in rounds of one for each lane.
    const int offset = block.wave_index() * Port::wave_size * _own + block.wave().rank();
    const int64_t first = t.block_index() * tune::tile;
    const int count = pass.count_from(first);
    const int64_t start_of_digit =
        rank < 1 << pass.bits ? pass.starts[rank * t.block_count() + t.block_index()] : 0;
    const auto keys = pass.load_keys(first, count, offset, Port::wave_size);
    // The elements arrive while the keys are sorted.
    LF_DETAIL_ROLLED
    for (int a = 0; a < pass.arrays && rank * _own < count; ++a) {
      const carried_array& each = pass.carried[a];
      if (each.from != nullptr) Port::prefetch(each.from + (first + rank * _own) * each.step);
    }

    const own_slots slots = _find_slots(block, tile, keys, count, start_of_digit);
    if (pass.sorted_keys != nullptr) _store(block, tile, slots, keys, pass.sorted_keys, 4);
    LF_DETAIL_ROLLED
    for (int a = 0; a < pass.arrays; ++a) {
      const carried_array& each = pass.carried[a];
      if (each.unit_bytes == 4) _carry<uint32_t>(block, tile, slots, each, first, offset);
      if (each.unit_bytes == 8) _carry<uint64_t>(block, tile, slots, each, first, offset);
      if (each.unit_bytes == 2) _carry<uint16_t>(block, tile, slots, each, first, offset);
      if (each.unit_bytes == 1) _carry<uint8_t>(block, tile, slots, each, first, offset);
    }
  }

 private:
  static constexpr int _own = tune::keys_per_thread;

  /// A key's *slot* is its position in the sorted tile.
  struct sorted_tile {
    /// Units of every size lie a word apart, so a slot has one address. A large one has two words.
    uint32_t low[tune::tile];
    uint32_t high[tune::tile];
    /// For each digit: where slot 0 would go in the output, if it had that digit.
    uint64_t address[tune::threads];
    /// For each wave and digit: first the count of such keys, then the slot of the first.
    uint16_t of_wave[tune::threads / min_wave_size][tune::threads];
    uint8_t digit_in_slot[tune::tile];
    int kept;
  };
  struct own_slots {
    /// That of a dropped key is -1.
    array<int, _own> slots;
    /// What turns a slot into a position in the output, for the digit that is the thread's rank.
    int64_t distance;
  };

  /// The lanes whose key is kept, and has the digit of the caller's.
  template <class Port>
  LF_INLINE auto _lanes_like(const whole_wave<Port>& wave, uint32_t key) const {
    using lane_mask = unsigned_of_size<Port::wave_size / 8>;
    const uint32_t digit = parameter.digit_of(key);
    auto alike = static_cast<lane_mask>(ballot(wave, key != partition_pass::dropped));
    LF_DETAIL_UNROLL
    for (int bit = 0; bit < tune::digit_bits; ++bit) {
      if (bit % 2 == 0 && bit >= parameter.bits) break;
      const bool is_set = Port::opaque(digit & 1U << bit) != 0;
      const auto votes = static_cast<lane_mask>(ballot(wave, is_set));
      alike &= is_set ? votes : ~votes;
    }
    return alike;
  }

  /// The tile's keys whose digit is the caller's rank go to `start_of_digit`.
  template <class Port>
  LF_INLINE own_slots _find_slots(const block_group<Port, tune::threads>& block, sorted_tile& tile,
                                  const array<uint32_t, _own>& keys, int count,
                                  int64_t start_of_digit) const {
    constexpr int lanes = Port::wave_size, waves = tune::threads / lanes;
    const whole_wave<Port> wave = block.wave();
    uint16_t* const mine = tile.of_wave[block.wave_index()];
    LF_DETAIL_UNROLL
    for (int k = 0; k < waves; ++k) mine[k * lanes + wave.rank()] = 0;
    wave.sync();

    array<int, _own> slots{};
    // All the waves take as many rounds, so a compiler knows that their lanes are together.
    const int rounds = divide_up(count, lanes);
    LF_DETAIL_UNROLL
    for (int k = 0; k < _own; ++k) {
      if (k >= rounds) continue;
      const auto alike = _lanes_like(wave, keys[k]);
      const int before = count_ones(alike & ((decltype(alike){1} << wave.rank()) - 1));
      uint16_t& seen = mine[parameter.digit_of(keys[k])];
      slots[k] = seen + before;
      wave.sync();
      if (before == 0 && keys[k] != partition_pass::dropped) {
        seen = static_cast<uint16_t>(slots[k] + count_ones(alike));
      }
      wave.sync();
    }
    block.sync();

    const int digit = block.rank();
    const auto counts = make_array<waves>([&](int w) -> int { return tile.of_wave[w][digit]; });
    int total = 0;
    for (int w = 0; w < waves; ++w) total += counts[w];
    auto slot = static_cast<int>(lanefold::exclusive_scan(block, total, sum_leaf<int, int>{}));
    const int64_t distance = start_of_digit - slot;
    LF_DETAIL_UNROLL
    for (int w = 0; w < waves; slot += counts[w++]) {
      tile.of_wave[w][digit] = static_cast<uint16_t>(slot);
    }
    if (digit == tune::threads - 1) tile.kept = slot;
    block.sync();

    const auto firsts =
        make_array<_own>([&](int k) -> int { return mine[parameter.digit_of(keys[k])]; });
    LF_DETAIL_UNROLL
    for (int k = 0; k < _own; ++k) {
      const bool is_kept = keys[k] != partition_pass::dropped;
      slots[k] = is_kept ? slots[k] + firsts[k] : -1;
      if (is_kept) tile.digit_in_slot[slots[k]] = static_cast<uint8_t>(parameter.digit_of(keys[k]));
    }
    return {slots, distance};
  }

  /// Stores each thread's units, `pitch` bytes apart in the output.
  template <class Unit, class Port>
  LF_INLINE static void _store(const block_group<Port, tune::threads>& block, sorted_tile& tile,
                               const own_slots& mine, const array<Unit, _own>& units, void* to,
                               uint32_t pitch) {
    const uint32_t rank = Port::opaque(block.rank());
    tile.address[rank] = reinterpret_cast<uint64_t>(to) + mine.distance * pitch;
    LF_DETAIL_UNROLL
    for (int k = 0; k < _own; ++k) {
      if (mine.slots[k] < 0) continue;
      tile.low[mine.slots[k]] = static_cast<uint32_t>(units[k]);
      if constexpr (sizeof(Unit) == 8)
        tile.high[mine.slots[k]] = static_cast<uint32_t>(units[k] >> 32);
    }
    block.sync();
    const int rest = tile.kept - static_cast<int>(rank);
    uint32_t offset = Port::opaque(rank * pitch);
    // Slots that have no key are read too, so that no load waits behind a branch.
    constexpr int batch = 4;
    LF_DETAIL_UNROLL
    for (int done = 0; done < _own; done += batch) {
      const auto slot = [&](int k) { return (done + k) * tune::threads + rank; };
      const auto found = make_array<batch>([&](int k) {
        const uint64_t high = sizeof(Unit) == 8 ? tile.high[slot(k)] : 0;
        return pair<uint64_t, Unit>{tile.address[tile.digit_in_slot[slot(k)]],
                                    static_cast<Unit>(high << 32 | tile.low[slot(k)])};
      });
      LF_DETAIL_UNROLL
      for (int k = 0; k < batch; ++k, offset += tune::threads * pitch) {
        auto* const at = reinterpret_cast<Unit*>(found[k].first + offset);
        if ((done + k) * tune::threads < rest) *at = found[k].second;
      }
    }
    block.sync();
  }

  /// The thread's first key is `offset` after the tile's `first`.
  template <class Unit, class Port>
  LF_INLINE static void _carry(const block_group<Port, tune::threads>& block, sorted_tile& tile,
                               const own_slots& mine, const carried_array& each, int64_t first,
                               int offset) {
    LF_DETAIL_ROLLED
    for (int unit = 0; unit < each.units; ++unit) {
      // Opaque, or each key's place would be kept in registers through all the arrays.
      const int64_t place = first + Port::opaque(offset);
      array<Unit, _own> units;
      if (each.from == nullptr) {
        units =
            make_array<_own>([&](int k) { return static_cast<Unit>(place + k * Port::wave_size); });
      } else {
        const unsigned char* element = each.from + place * each.step + unit * sizeof(Unit);
        LF_DETAIL_UNROLL
        for (int k = 0; k < _own; ++k, element += Port::wave_size * each.step) {
          units[k] = mine.slots[k] < 0 ? Unit{} : copy_from(reinterpret_cast<const Unit*>(element));
        }
      }
      _store(block, tile, mine, units, static_cast<Unit*>(each.to) + unit,
             each.units * sizeof(Unit));
    }
  }
};

/// Finds where each key starts, once the last pass is done.
struct key_offsets_kernel {
  using tune = partition_tuning;
  static constexpr int resident_threads = 1024;

  struct search {
    /// Null after a lone pass, whose digits are the keys.
    const uint32_t* sorted_keys;
    /// Of the last pass, which had so many digits and blocks.
    const int64_t* starts;
    int64_t digits;
    int64_t blocks;
    /// It has `count` + 1 entries.
    integer_array offsets;
    int64_t count;
  } parameter;

  template <class Port>
  LF_INLINE void operator()(thread<Port> t) const {
    const int64_t key = t.index();
    if (key > parameter.count) return;
    const int64_t found = parameter.sorted_keys == nullptr
                              ? parameter.starts[key * parameter.blocks]
                              : _keys_before(key);
    void* const offsets = const_cast<void*>(parameter.offsets.data);
    if (parameter.offsets.element_size == 4) {
      static_cast<uint32_t*>(offsets)[key] = static_cast<uint32_t>(found);
    } else {
      static_cast<int64_t*>(offsets)[key] = found;
    }
  }

 private:
  LF_INLINE int64_t _keys_before(int64_t key) const {
    int64_t low = 0;
    for (int64_t high = parameter.starts[parameter.digits * parameter.blocks]; low < high;) {
      const int64_t middle = low + (high - low) / 2;
      if (parameter.sorted_keys[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace lanefold::detail
