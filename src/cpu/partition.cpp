// A counting sort. Each thread counts the keys in its share of the input. Running through the keys,
// and for each through the shares, then gives every share a cursor of its own for each key.
#include "cpu/partition.hpp"
#include "cpu/budget.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "cpu/pool.hpp"
#include "cpu/worker.hpp"

namespace lanefold::detail::on_cpu {
namespace {

/// The keys whose destinations are found before any array moves.
constexpr int batch = 512;

/// Calls `use(keys)` with a pointer of the keys' type.
template <class Use>
void with_key_type(const integer_array& keys, const Use& use) {
  const auto of_size = [&]<class T>(T /*zero*/) {
    if (keys.is_signed) return use(static_cast<const T*>(keys.data));
    use(static_cast<const std::make_unsigned_t<T>*>(keys.data));
  };
  if (keys.element_size == 1) return of_size(int8_t{});
  if (keys.element_size == 2) return of_size(int16_t{});
  keys.element_size == 4 ? of_size(int32_t{}) : of_size(int64_t{});
}

/// Where the elements at `count` places from `first` on go.
template <class Index>
struct destinations {
  int64_t first;
  int count;
  /// Whether the keys are so few that each one's next cache line stays until it is written.
  bool prefetches;
  Index to[batch];
};

/// `Size` is 0 where it is none of the usual ones.
template <int Size, class Index>
void scatter_elements(const carried_array array, const destinations<Index>& some) {
  const int64_t size = Size != 0 ? Size : array.from.element_size;
  const int64_t step = array.from.step * size, count = some.count;
  const std::byte* const from = array.from.data + some.first * step;
  const std::uintptr_t ahead = some.prefetches ? cache_line_bytes : 0;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    std::byte* const at = array.to + some.to[i] * size;
    __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(at) + ahead), 1);
    std::memcpy(at, from + i * step, static_cast<std::size_t>(size));
  }
}

template <class T, class Index>
void scatter_arguments(const carried_array array, const destinations<Index>& some) {
  for (int64_t i = 0, first = some.first, count = some.count; i < count; ++i) {
    reinterpret_cast<T*>(array.to)[some.to[i]] =
        static_cast<T>(array.from.first + (first + i) * array.from.step);
  }
}

template <class Index>
void scatter(const carried_array& array, const destinations<Index>& some) {
  const int size = array.from.element_size;
  if (array.from.generated) {
    return size == 4 ? scatter_arguments<int32_t>(array, some)
                     : scatter_arguments<int64_t>(array, some);
  }
  if (size == 1) return scatter_elements<1>(array, some);
  if (size == 2) return scatter_elements<2>(array, some);
  if (size == 4) return scatter_elements<4>(array, some);
  size == 8 ? scatter_elements<8>(array, some) : scatter_elements<0>(array, some);
}

template <class Index>
class counting_sort {
 public:
  counting_sort(const key_list& all, int threads)
      : _all(all),
        _threads(threads),
        _pitch(divide_up<int64_t>(all.count + 1, cache_line_bytes) * cache_line_bytes),
        // The cursors take no more entries than there are keys.
        _shares(std::clamp<int64_t>(all.size / _pitch, 1, threads)),
        _memory(allocate_large(_shares * _pitch * sizeof(Index))) {}

  void count_keys() const {
    std::atomic<bool> has_bad_key = false;
    parallel_for(_threads, _shares, [&](int64_t share) {
      Index* const counts = _cursors(share);
      std::fill_n(counts, _pitch, 0);
      with_key_type(_all.keys, [&]<class Key>(const Key* keys) {
        const int64_t step = _all.keys.step, end = _start(share + 1);
        const auto count = static_cast<uint64_t>(_all.count);
        bool is_bad = false;
#pragma GCC unroll 4
        for (int64_t i = _start(share); i < end; ++i) {
          const Key key = copy_from(keys + i * step);
          is_bad |= std::cmp_greater_equal(key, count);
          ++counts[_bucket_of(key, count)];
        }
        if (is_bad) has_bad_key = true;
      });
    });
    if (has_bad_key) check_keys(_all);
  }

  /// Turns the counts into cursors. Threads take ranges of the keys.
  void place_keys(Index* offsets) const {
    const int64_t buckets = _all.count + 1;
    const int64_t ranges = std::clamp<int64_t>(buckets * _shares >> 16, 1, _threads);
    const auto first_of = [&](int64_t range) { return share_start(buckets, range, ranges); };
    std::vector<Index> before(ranges, 0);
    parallel_for(_threads, ranges - 1, [&](int64_t range) {
      for (int64_t share = 0; share < _shares; ++share) {
        const Index* const counts = _cursors(share);
        before[range + 1] +=
            std::reduce(counts + first_of(range), counts + first_of(range + 1), Index{0});
      }
    });
    std::partial_sum(before.begin(), before.end(), before.begin());
    parallel_for(_threads, ranges, [&](int64_t range) {
      Index next = before[range];
      for (int64_t key = first_of(range), end = first_of(range + 1); key < end; ++key) {
        offsets[key] = next;
        for (int64_t share = 0; share < _shares; ++share) {
          next += std::exchange(_cursors(share)[key], next);
        }
      }
    });
  }

  void move(std::span<const carried_array> arrays) const {
    parallel_for(_threads, _shares, [&](int64_t share) {
      Index* const cursors = _cursors(share);
      destinations<Index> some;
      some.prefetches = _all.count <= 4096;
      for (int64_t first = _start(share), end = _start(share + 1); first < end; first += batch) {
        const int size = at_most(end - first, batch);
        some.first = first;
        some.count = size;
        with_key_type(_all.keys, [&](const auto* keys) {
          const int64_t step = _all.keys.step;
          const auto count = static_cast<uint64_t>(_all.count);
#pragma GCC unroll 4
          for (int64_t i = 0; i < size; ++i) {
            some.to[i] = cursors[_bucket_of(copy_from(keys + (first + i) * step), count)]++;
          }
        });
        for (const carried_array& each : arrays) scatter(each, some);
      }
    });
  }

 private:
  /// Negative keys have one more bucket.
  template <class Key>
  static uint64_t _bucket_of(Key key, uint64_t count) {
    return lesser(static_cast<uint64_t>(key), count);
  }
  int64_t _start(int64_t share) const { return share_start(_all.size, share, _shares); }
  Index* _cursors(int64_t share) const {
    return static_cast<Index*>(_memory.get()) + share * _pitch;
  }

  const key_list& _all;
  int _threads;
  /// The cursors of two shares have no cache line in common.
  int64_t _pitch;
  int64_t _shares;
  std::shared_ptr<void> _memory;
};

}  // namespace

void partition(const key_list& all, std::span<const carried_array> arrays, void* offsets,
               int most_threads) {
  const auto sort = [&]<class Index>(Index* typed_offsets) {
    const counting_sort<Index> steps(all, threads_worth(all.size >> 13, most_threads));
    steps.count_keys();
    steps.place_keys(typed_offsets);
    steps.move(arrays);
  };
  if (index_entry_size(all.size) == 4) return sort(static_cast<uint32_t*>(offsets));
  sort(static_cast<int64_t*>(offsets));
}

void sort_keys(const plan& shape, int threads) {
  const auto writable = [](const integer_array& array) { return const_cast<void*>(array.data); };
  const carried_array places{{nullptr, 0, 1, shape.places.element_size, true},
                             static_cast<std::byte*>(writable(shape.places))};
  partition(shape.as_keys(), {&places, 1}, writable(shape.offsets), threads);
}

}  // namespace lanefold::detail::on_cpu
