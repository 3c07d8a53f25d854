// A call without its types. The compiled library cuts it into tiles and shares them among threads.
#pragma once

#include <memory>

#include <lanefold/core/plan.hpp>
#include <lanefold/cpu/tile.hpp>

namespace lanefold::detail::on_cpu {

/// One array of a source. A generator's is the array of its arguments, from `first` on.
struct input_array {
  const std::byte* data;
  int64_t first;
  /// Along the innermost reduced axis.
  int64_t step;
  int element_size;
  bool generated;
};

/// Where the members of a series lie in one array, in elements: evenly spaced, or as listed.
struct spacing {
  int64_t origin;
  int64_t stride;
  const int64_t* list;

  int64_t operator[](int64_t i) const { return origin + (list != nullptr ? list[i] : i * stride); }
  spacing from(int64_t i) const {
    return list != nullptr ? spacing{origin, stride, list + i} : spacing{(*this)[i], stride, list};
  }
};

/// What a reducer and a source ask of a tile. It follows from their types.
struct demands {
  /// The most values in a tile, a power of two.
  int tile_values;
  int state_size;
  /// Of the states and of the elements.
  int alignment;
  /// The bytes that all the passes over a tile read, for each value.
  int pass_bytes;
  /// Whether tiles may run across the outputs.
  bool across;
  /// Whether one kernel reads the arrays themselves, so that a line may outgrow the cache.
  bool long_lines;
  /// Whether every leaf has a kernel, which takes a line shorter than a vector at a vector's speed.
  bool compiled;
  /// Whether every leaf is a count or a real floating-point sum, whose kernel takes short rows and
  /// segments as they lie.
  bool sums = false;
  /// Whether every pass takes a tile with `cuts`, on a processor whose kernels do.
  bool segments = false;
  /// How many of the last arrays a kernel may read as they lie: two for pairs.
  int kernel_arrays = 1;
  /// Unless it is null: whether no later value can change a state, so that they need not be read.
  bool (*is_decided)(states) = nullptr;
};

struct job;

/// Unless `places` has no data, value i of a sequence lies at `places[i]` along its one axis.
struct listing {
  integer_array places;
  /// The entries that may be read, which may be more than the sequence has values.
  int64_t size;
};

// A *sheet* has states of neighbouring sequences, for a scan or for windows: a row for each place
// along the axis, with `width` states, one for each sequence. It lies row after row; or, if vectors
// run *down* it, sequence after sequence. A sheet of one sequence is always down.

/// The `tile_values` of such a job, whose states or values have `bytes`.
constexpr int sheet_values(int bytes) {
  return static_cast<int>(lesser<int64_t>(floor_power_of_two((48 << 10) / bytes), 2048));
}

/// Row k is at place `first + k * step`.
struct sheet_places {
  int64_t first;
  int step;
  int rows;
  int width;
  bool is_down;
};

struct scan_sheet {
  states all;
  int rows;
  int width;
  bool is_down;
  /// A row for each of `depth` subtrees before the sheet, the largest first, and one more.
  states forest;
  int depth;
  /// For the next sheet's values and this one's results.
  lookahead ahead;

  scan_sheet field(std::size_t offset) const {
    return {all.field(offset), rows, width, is_down, forest.field(offset), depth, ahead};
  }
};

struct window_sheets {
  const window_chunk<int64_t>& part;
  int width;
  /// The first two have a row for each value, and `spare` one more. Both are overwritten.
  states values;
  states spare;
  /// A row for each output.
  states tails;

  window_sheets field(std::size_t offset) const {
    return {part, width, values.field(offset), spare.field(offset), tails.field(offset)};
  }
};

struct sheet_steps {
  /// The states of at most a tile of values, which lie as the sheet does.
  void (*lift)(const job&, const operand* arrays, const sheet_places&, states out);
  // For scans.
  void (*copy)(const job&, states out, states from, int count);
  /// out[k] = combine(left[k], right[k]). `out` may be either.
  void (*join)(const job&, states out, states left, states right, int count);
  /// Turns states into those of their prefixes, and puts their own total after the forest.
  void (*scan)(const job&, const scan_sheet&);
  /// For windows: gives `tails` the state of each.
  void (*windows)(const job&, const window_sheets&);
};

struct job {
  demands needs;
  int threads;
  /// What the functions below work with.
  const void* reducer;
  const void* source;
  const void* task;
  const void* sink;

  /// Writes the state of each output of a tile.
  void (*reduce)(const job&, tile&, const operand* arrays, states out);
  /// left[k] = combine(left[k], right[k]).
  void (*combine)(const job&, states left, states right, int count);
  /// Joins have this in place of `reduce`: it reads `count` neighbours in an array of states.
  void (*unpack)(const job&, const std::byte* from, int count, states out);
  /// Whether an array of states is laid out as a block, so that it can be read as it lies.
  bool has_one_plane = false;
  /// Scans and windows have these, and need no `reduce` or `combine`.
  sheet_steps sheets;
  /// Finishes and writes `count` results; those of nothing, if `roots` has no data. The subtrees of
  /// a forest come one at a time, from left to right, with indices that count from 0.
  void (*write)(const job&, states roots, int count, const spacing* places);
  /// For keys: whether `reduce` takes the values' places, as an array before the inputs.
  bool wants_places = false;

  // `execute` takes these from the request.
  bool is_order_free;
  int inputs;
  int outputs;
  input_array input[max_arrays];
  /// Only for prefetches: `write` knows where results go.
  input_array first_output;
  listing listed{};
};

/// to[l * count + k] = from[k * lines + l], for elements of `size` bytes.
void transpose(const void* from, int size, int lines, int count, void* to, lookahead& ahead);

/// Does a planned request, in the standard floating-point mode. It checks offsets and keys first.
void execute(job& work, const request& call, const plan& shape);
/// Writes the offsets and the places of a plan's keys. `threads` is an executor's.
void sort_keys(const plan& shape, int threads);

/// Memory that no thread keeps for later calls, aligned as a GPU's is, to 256 bytes.
std::shared_ptr<void> allocate_large(std::size_t bytes);

}  // namespace lanefold::detail::on_cpu
