// The kernels' tuning, as data. None of it can change a result.
#pragma once

#include <lanefold/core/places.hpp>
#include <lanefold/group/load.hpp>
#include <lanefold/ops/exact_sum.hpp>

namespace lanefold::detail {

/// The shared memory that one thread's exact sums want for their bins.
template <class R>
inline constexpr int bin_bytes = 0;
template <class T>
inline constexpr int bin_bytes<exact_leaf<T>> = sizeof(T) == 4 ? 16 * 8 : 44 * 8;
template <class T, class F, class Inner>
inline constexpr int bin_bytes<mapped<T, F, Inner>> = bin_bytes<Inner>;
template <class Inner, class F, class Init>
inline constexpr int bin_bytes<finished<Inner, F, Init>> = bin_bytes<Inner>;
template <class T, class... Parts>
inline constexpr int bin_bytes<fused<T, Parts...>> = (bin_bytes<Parts> + ...);

template <class R>
concept only_counts = requires(const R& reducer) { reducer.of_count(0); };

/// The bytes of state in a reducer's largest leaf, and in all of them, less those that only count.
struct leaf_bytes {
  int largest;
  int total;

  LF_INLINE constexpr leaf_bytes operator+(leaf_bytes other) const {
    return {greater(largest, other.largest), total + other.total};
  }
};
template <class R>
inline constexpr leaf_bytes bytes_of_leaves{sizeof(typename R::state), sizeof(typename R::state)};
template <only_counts R>
inline constexpr leaf_bytes bytes_of_leaves<R>{0, 0};
template <class T, class F, class Inner>
inline constexpr leaf_bytes bytes_of_leaves<mapped<T, F, Inner>> = bytes_of_leaves<Inner>;
template <class Inner, class F, class Init>
inline constexpr leaf_bytes bytes_of_leaves<finished<Inner, F, Init>> = bytes_of_leaves<Inner>;
template <class T, class... Parts>
inline constexpr leaf_bytes bytes_of_leaves<fused<T, Parts...>> = (bytes_of_leaves<Parts> + ...);

/// Whether short outputs are first tried in two words; see two_word_sums.hpp.
template <class R>
concept tries_two_words = bin_bytes<R> > 0 && has<R, pads>;

/// The same figures as `tuning`, for the host's scheduler.
struct kernel_facts {
  int threads;
  int resident_threads;
  int value_bytes;
  int state_bytes;
  int row_tile;
  int column_tile;
  int piece;
  int half_piece;
  int joined_pieces;
  int thread_values;
  bool uses_bins;
  bool order_free;
};

/// The most values that a lane takes in one tile.
inline constexpr int max_tile_values = 128;
/// An output of at most this many values is one thread's work, in any layout.
inline constexpr int tiny_length = 8;
/// The outputs of up to `length` values that a thread loads at once.
LF_INLINE constexpr int thread_batch(int thread_values, int length) {
  return greater(lesser(thread_values / length, 8), 1);
}
/// A wave that lies across columns keeps a stack of this depth, so it takes up to 2^(depth - 1)
/// tiles.
inline constexpr int column_stack_depth = 7;

template <class Source, class R>
struct tuning {
  static constexpr int value_bytes = widest_element<Source>;
  static constexpr int state_bytes = sizeof(typename R::state);

  /// A block has 48 KiB, of which the joins take up to 16 bytes a thread.
  static constexpr int shared_limit = 48 * 1024;
  static constexpr bool uses_bins = bin_bytes<R> > 0 && (bin_bytes<R> + 16) * 64 <= shared_limit;
  /// Small blocks spread a small input over many processors.
  static constexpr int threads = uses_bins && (bin_bytes<R> + 16) * 128 > shared_limit ? 64 : 128;
  /// The threads that a processor should hold, which sets the registers that each may use. Any
  /// spill costs several percent, since it is written through to L2.
  static constexpr int row_residents = state_bytes > 16 || value_bytes > 32 ? 512
                                       : (state_bytes > 8 && value_bytes != 4) || value_bytes == 2
                                           ? 640
                                           : 768;
  static constexpr int other_residents = state_bytes > 32 || value_bytes > 32
                                             ? 512
                                             : (state_bytes > 8 && !has<R, order_free> ? 768
                                                                                       : 1024);

  /// With more values than this for each lane, bins are quicker than two words.
  static constexpr int two_word_values = bin_bytes<R> > 256 ? 1024 : 64;

  /// Along a row, a lane loads `runs` runs of `run` neighbours before it uses any.
  static constexpr int run = values_in<Source, (uses_bins ? 16 : 32)>;
  static constexpr int runs = lesser(uses_bins ? 8 : 4, values_in<Source, 128>);

  /// Down a column, likewise. Large states are dear to join and to stack, so their tiles are
  /// longer.
  static constexpr bool long_column_tiles = state_bytes > 8 && !has<R, order_free>;
  static constexpr int column_run = lesser(8, values_in<Source, (long_column_tiles ? 64 : 16)>);
  static constexpr int column_runs = lesser(4, runs);
  static constexpr int column_residents = long_column_tiles ? 512 : other_residents;
  /// Whether the subtrees of earlier tiles are too large for registers.
  static constexpr bool stacks_in_memory =
      bytes_of_leaves<R>.largest > 16 && !uses_bins && !has<R, (order_free | pads)>;

  /// A lane's share of a short row or segment, and a smaller one if that is many values.
  static constexpr int piece = lesser(32, values_in<Source, 64>);
  static constexpr int half_piece = piece == 32 ? 16 : 0;
  /// The pieces of a short row whose states one lane joins, from shared memory.
  static constexpr int joined_pieces =
      tries_two_words<R> ? 1 : lesser<int>(8, floor_power_of_two(160 / state_bytes));

  /// The values that a thread loads at once from its own tiny outputs.
  static constexpr int thread_values = (state_bytes > 64 && !tries_two_words<R>) || value_bytes > 16
                                           ? 0
                                           : (value_bytes <= 2 ? 32 : 16);

  /// The states that one lane joins when waves meet.
  static constexpr int join_run = greater<int>(2, floor_power_of_two(lesser(8, 128 / state_bytes)));

  static constexpr kernel_facts facts{.threads = threads,
                                      .resident_threads = row_residents,
                                      .value_bytes = value_bytes,
                                      .state_bytes = state_bytes,
                                      .row_tile = (run * runs),
                                      .column_tile = (column_run * column_runs),
                                      .piece = piece,
                                      .half_piece = half_piece,
                                      .joined_pieces = joined_pieces,
                                      .thread_values = thread_values,
                                      .uses_bins = uses_bins,
                                      .order_free = has<R, (order_free | pads)>};
};

template <class State>
struct join_tuning {
  static constexpr int threads = 256;
  /// The outputs of one thread.
  static constexpr int batch = greater(32 / greater<int>(sizeof(State), 4), 1);
  static constexpr kernel_facts facts = [] {
    kernel_facts known{};
    known.threads = threads;
    known.thread_values = batch;
    return known;
  }();
};

template <class Parameter>
using tuning_of = tuning<typename Parameter::source_type, typename Parameter::reducer_type>;

/// Short segments need many waves in flight, so long ones make do with fewer registers.
template <class Source, class R>
struct segment_tuning : tuning<Source, R> {
  using for_rows = tuning<Source, R>;

  /// Segments are seldom aligned, and one long run shifts into place with fewer registers than two.
  static constexpr int run = for_rows::uses_bins ? for_rows::run : for_rows::piece;
  static constexpr int runs = lesser(2, for_rows::runs) * for_rows::run / run;
  static constexpr int join_run = lesser(4, for_rows::join_run);
  /// How far ahead short segments are prefetched. At twice this, all the waves' values overflow L2.
  static constexpr int ahead = 2048 / for_rows::value_bytes;
};

/// A lane waits for a run's places, and then for its values, so its runs are long.
template <class Source, class R, bool WithPlaces>
struct bucket_tuning : tuning<Source, conditional_t<WithPlaces, placed_leaf<R>, R>> {
  using for_columns = tuning<Source, conditional_t<WithPlaces, placed_leaf<R>, R>>;

  static constexpr int column_run =
      lesser(for_columns::facts.column_tile, WithPlaces&& for_columns::state_bytes > 64 ? 2 : 16);
  static constexpr int column_runs = lesser(for_columns::facts.column_tile / column_run, 2);
  /// A lane has `tiny_batch` buckets of up to `tiny_length` values in flight. Large states gain too
  /// little from that for the code that it takes.
  static constexpr int tiny_length = column_run >= 8 && for_columns::state_bytes <= 32 ? 2 : 0;
  static constexpr int tiny_batch = 4;

  static constexpr kernel_facts facts = [] {
    kernel_facts known = for_columns::facts;
    known.resident_threads = WithPlaces ? 512 : lesser(for_columns::column_residents, 768);
    known.column_tile = column_run * column_runs;
    return known;
  }();
};

/// A lane holds the state of each prefix in its `runs` runs of `run` neighbours.
template <class Source, class R>
struct prefix_tuning {
  static constexpr int threads = 128;
  static constexpr int value_bytes = widest_element<Source>;
  static constexpr int state_bytes = sizeof(typename R::state);
  static constexpr int held =
      floor_power_of_two(128 / greater(greater(state_bytes, value_bytes), 4));
  static constexpr int run = lesser(lesser(held, 8), values_in<Source, 32>);
  static constexpr int runs = lesser(held / run, 4);

  static constexpr kernel_facts facts = [] {
    kernel_facts known{};
    known.threads = threads;
    known.resident_threads = state_bytes <= 8 && value_bytes <= 8 ? 640 : 512;
    known.value_bytes = value_bytes;
    known.state_bytes = state_bytes;
    known.row_tile = run * runs;
    known.piece = run;
    return known;
  }();
};

/// A thread holds `held` values of a tile, and for each the states of all the leaves and one more
/// of the largest. If a leaf is too large for that, it holds none, and every window counts as long.
template <class Source, class R>
struct window_tuning {
  static constexpr int threads = 256;
  static constexpr leaf_bytes leaves = bytes_of_leaves<R>;
  static constexpr int slot_bytes = 4 * divide_up(greater(leaves.largest, 1), 4);
  static constexpr int bytes_a_value =
      slot_bytes + leaves.total +
      (leaves.total > leaves.largest ? int{sizeof(typename Source::value)} : 0);
  static constexpr int held = slot_bytes > 64
                                  ? 0
                                  : floor_power_of_two(lesser(lesser(16, 128 / slot_bytes),
                                                              320 / bytes_a_value));
  static constexpr int resident_threads = held * bytes_a_value <= 128 ? 768 : 512;

  static constexpr kernel_facts facts = [] {
    kernel_facts known = prefix_tuning<Source, R>::facts;
    known.threads = threads;
    known.resident_threads = resident_threads;
    known.thread_values = held;
    return known;
  }();
};

}  // namespace lanefold::detail
