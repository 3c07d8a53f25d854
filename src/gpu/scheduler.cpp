#include <algorithm>
#include <new>

#include <lanefold/gpu/scheduler.hpp>

namespace lanefold::detail {
namespace {

/// A wave's share of the input. Less pays more for meeting. More leaves the machine idle at the
/// end, and scatters the reads over more pages of DRAM.
constexpr int64_t chunk_bytes = 8 << 10;
constexpr int64_t column_chunk_bytes = 32 << 10;
/// A zone costs a search of the offsets, which is longer where segments are short.
constexpr int64_t zone_bytes = 32 << 10;
constexpr int64_t short_segment_length = 16;
/// Scratch stays under this for each of up to 64 processors, plus this share of the input.
constexpr int64_t scratch_bytes = 32 << 10;
constexpr int64_t scratch_share = 128;

/// A block that waits for earlier ones has no loads in flight, so it first asks for a later block's
/// values. Further ahead than this, they leave L2 before that block starts.
constexpr int64_t scan_ahead_bytes = 3 << 20;

/// Long windows run on as many blocks as this has room for, and at least on one.
constexpr int64_t window_scratch_bytes = 1 << 30;

int64_t ceil_power_of_two(int64_t n) { return int64_t{1} << ceil_log2(n); }

struct sizing {
  const kernel_facts& kernel;
  const device_facts& device;

  int64_t resident_waves() const {
    return int64_t{device.processors} * kernel.resident_threads / device.wave_size;
  }

  /// The most scratch for an input of so many bytes. It is allocated in powers of two.
  double scratch_for(double input) const {
    const auto fixed = static_cast<double>(scratch_bytes * std::min(device.processors, 64));
    const double most = std::min<double>(fixed + input / scratch_share, max_scratch_bytes);
    return static_cast<double>(floor_power_of_two(static_cast<int64_t>(most)));
  }

  /// The values in a chunk, where `sequences` sequences of `length` values are each cut into
  /// chunks, and a wave reads `width` sequences at once: `tile` times a power of two.
  int64_t chunk(int64_t sequences, int64_t length, int64_t tile, int width, int64_t bytes) const {
    const int64_t value_bytes = int64_t{kernel.value_bytes} * width;
    const auto waves = [&](int64_t values) { return sequences * divide_up(length, values); };
    // Bins cost a flush for each chunk, so those chunks are as long as still fills the machine.
    int64_t values = kernel.uses_bins ? ceil_power_of_two(std::min(length, int64_t{1} << 40))
                                      : floor_power_of_two(bytes / value_bytes);
    values = std::max(values, tile);
    const int64_t enough = resident_waves() * (kernel.uses_bins ? 3 : 1);
    while (values > tile && waves(values) < enough) values /= 2;

    const double input = static_cast<double>(sequences) * static_cast<double>(length * value_bytes);
    const double room = scratch_for(input);
    const double slot_bytes = kernel.state_bytes * width + 4;
    const auto too_many = [&] { return static_cast<double>(waves(values)) * slot_bytes > room; };
    while (values < length && too_many()) values *= 2;
    return values;
  }
};

/// Scratch for `count` states of whole waves.
void reserve_slots(schedule& work, int64_t count, const kernel_facts& kernel) {
  if (kernel.state_bytes <= max_stamped_bytes) {
    work.first_letter = count + count % 2;
    work.tickets = work.first_letter + 2 * count * divide_up(kernel.state_bytes, 4);
  } else {
    work.tickets = work.slots = count;
  }
}

void schedule_rows(schedule& work, const sizing& size) {
  const int64_t tile = int64_t{size.kernel.row_tile} * size.device.wave_size;
  const int waves = size.kernel.threads / size.device.wave_size;
  const int64_t resident_blocks = size.resident_waves() / waves;
  // If any cut will do, bins are flushed once: each wave that the machine holds takes every k-th
  // tile.
  work.interleaved =
      size.kernel.uses_bins && size.kernel.order_free && work.outputs * 8 <= resident_blocks;
  int64_t chunk =
      work.interleaved ? tile : size.chunk(work.outputs, work.length, tile, 1, chunk_bytes);
  const bool many_rows = work.outputs >= size.resident_waves();
  if (many_rows && work.length <= 4 * chunk) {
    chunk *= 4;  // Not worth cutting.
  } else if (many_rows && work.length <= 2 * chunk * waves) {
    while (chunk * waves < work.length) chunk *= 2;  // Not worth a ticket: one block takes it.
  } else {
    // A row of a few chunks should still busy the waves of its block.
    while (chunk > tile && work.length <= chunk * waves / 2) chunk /= 2;
  }
  work.filled_chunks = divide_up(work.length, chunk);
  int64_t blocks = divide_up(work.filled_chunks, waves);
  if (work.interleaved) blocks = std::min(blocks, resident_blocks / work.outputs);

  work.kernel = kernel_kind::rows;
  work.chunk = chunk;
  work.chunks = make_divider(work.filled_chunks <= 1 ? 1 : blocks * waves);
  work.waves = work.outputs * work.chunks.divisor;
  if (blocks > 1) reserve_slots(work, work.outputs * blocks, size.kernel);
}

void schedule_columns(schedule& work, const plan& shape, const sizing& size) {
  const int lanes = size.device.wave_size;
  const int64_t columns = shape.kept[shape.kept_rank - 1].extent;
  int width = static_cast<int>(ceil_power_of_two(std::min<int64_t>(columns, lanes)));
  // Short columns cannot feed many lanes each, so the wave lies across more of them.
  while (width < lanes && work.length * width * 2 <= int64_t{size.kernel.column_tile} * lanes) {
    width *= 2;
  }
  // A wave stays within the innermost kept axis unless that wastes many lanes.
  const bool fits = width < lanes ? 2 * columns > width : 8 * (-columns & (lanes - 1)) <= columns;
  work.kernel = kernel_kind::columns;
  work.column_bits = ceil_log2(width);
  work.span = fits ? columns : work.outputs;
  work.waves_per_span = make_divider(divide_up(work.span, width));

  const int64_t sequences = work.outputs / work.span * work.waves_per_span.divisor;
  const int64_t tile = int64_t{size.kernel.column_tile} * (lanes / width);
  int64_t chunk = size.chunk(sequences, work.length, tile, width, column_chunk_bytes);
  if (!size.kernel.order_free) chunk = std::min(chunk, tile << (column_stack_depth - 1));
  const int64_t chunks = divide_up(work.length, chunk);
  work.chunk = chunk;
  work.chunks = make_divider(chunks);
  work.waves = sequences * chunks;
  work.tickets = chunks > 1 ? work.waves : 0;
  work.slots = work.tickets * width;
}

/// A wave takes `round` outputs at a time, and two rounds if there are plenty.
void share_outputs(schedule& work, int round, const sizing& size) {
  work.outputs_per_wave = round * (work.outputs / round >= 8 * size.resident_waves() ? 2 : 1);
  work.waves = divide_up(work.outputs, work.outputs_per_wave);
}

small_divider make_small_divider(int divisor) { return {divisor, divide_up(1 << 20, divisor)}; }

/// Whether rows go to the pieces kernel. Past a piece for each lane, they do if they would leave
/// much of the rows kernel's last tile empty.
bool suits_pieces(int64_t length, const sizing& size) {
  const int64_t step = int64_t{size.kernel.piece} * size.device.wave_size;
  const int64_t tile = int64_t{size.kernel.row_tile} * size.device.wave_size;
  if (length <= step) return true;
  return length <= step * size.kernel.joined_pieces &&
         10 * length < 7 * divide_up(length, tile) * tile;
}

void schedule_pieces(schedule& work, const sizing& size) {
  const int lanes = size.device.wave_size;
  const bool half = work.length <= size.kernel.half_piece;
  const int pieces = half ? 1 : divide_up(static_cast<int>(work.length), size.kernel.piece);
  work.kernel = half ? kernel_kind::half_pieces : kernel_kind::pieces;
  work.pieces = make_small_divider(pieces);
  work.joining_lanes = make_small_divider(divide_up(pieces, size.kernel.joined_pieces));
  // Few rows are spread over the machine. Joining costs about as much as half a step.
  const int most =
      at_most(std::max<int64_t>(work.outputs / size.resident_waves(), std::max(lanes / pieces, 1)),
              lanes / work.joining_lanes.divisor);
  const auto cost = [&](int rows) { return (divide_up(rows * pieces, lanes) + 0.5) / rows; };
  work.side_by_side = 1;
  for (int rows = pieces == 1 ? most : 2; rows <= most; ++rows) {
    if (cost(rows) < cost(work.side_by_side)) work.side_by_side = rows;
  }
  share_outputs(work, work.side_by_side, size);
}

schedule schedule_axes(const plan& shape, const kernel_facts& kernel, const device_facts& device) {
  const sizing size{kernel, device};
  schedule work{};
  work.outputs = shape.outputs;
  work.length = shape.length;
  if (shape.outputs == 1) {
    schedule_rows(work, size);
  } else if (shape.length <= tiny_length ||
             (shape.kind == plan_case::columns && shape.reduced_rank == 1 &&
              shape.length <= kernel.thread_values)) {
    const auto length = static_cast<int>(ceil_power_of_two(std::max<int64_t>(shape.length, 2)));
    work.kernel = kernel_kind::threads;
    share_outputs(work, device.wave_size * thread_batch(kernel.thread_values, length), size);
  } else if (shape.kind == plan_case::columns) {
    schedule_columns(work, shape, size);
  } else if (suits_pieces(shape.length, size)) {
    schedule_pieces(work, size);
  } else {
    schedule_rows(work, size);
  }
  return work;
}

schedule schedule_forest(const plan& shape, kernel_facts kernel, const device_facts& device) {
  kernel.order_free = false;
  schedule work = schedule_axes(shape, kernel, device);
  const int waves = kernel.threads / device.wave_size;
  const int64_t block_values = work.chunk * waves;
  const int64_t inner_values =
      std::max<int64_t>(shape.length - (-shape.first & (block_values - 1)), 0);
  work.kernel = kernel_kind::forest;
  work.first = shape.first;
  const int64_t inner_blocks = inner_values / block_values;
  reserve_slots(work, inner_blocks, kernel);
  work.waves = (2 * ceil_log2(block_values) + inner_blocks) * waves;
  return work;
}

schedule schedule_segments(const segments& all, const kernel_facts& kernel,
                           const device_facts& device) {
  const sizing size{kernel, device};
  const int64_t positions = all.size + all.count * segment_weight + 1;
  const int64_t tile = int64_t{std::max(kernel.row_tile, kernel.piece)} * device.wave_size;
  schedule work{};
  work.kernel = kernel_kind::segments;
  const int64_t bytes = zone_bytes * (all.size < all.count * short_segment_length ? 2 : 1);
  // A zone has two slots, as a wave across two columns has.
  work.chunk = size.chunk(1, positions, tile, 2, 2 * bytes);
  const int64_t zones = divide_up(positions, work.chunk);
  // With fewer, zones have already shrunk to fill the machine.
  const bool plenty = zones >= 2 * size.resident_waves();
  const int64_t cut = plenty ? floor_power_of_two(size.resident_waves() / 2) : 0;
  work.cut_bits = plenty ? ceil_log2(cut) : 0;
  work.whole_zones = zones - cut;
  work.waves = work.whole_zones + cut * shares_per_cut_zone;
  reserve_slots(work, 2 * zones, kernel);
  return work;
}

/// The sequences that `lanes` threads lie across, if each should have `run` values of one.
int sequences_across(const plan& shape, int lanes, int run) {
  const int64_t neighbours = shape.side_by_side ? shape.kept[shape.kept_rank - 1].extent : 1;
  auto width = static_cast<int>(ceil_power_of_two(std::min<int64_t>({neighbours, lanes, 32})));
  while (width < lanes && shape.length <= run * (lanes / width / 2)) width *= 2;
  return width;
}

void lay_across(schedule& work, const plan& shape, int width) {
  work.outputs = shape.outputs;
  work.length = shape.length;
  work.column_bits = ceil_log2(width);
  work.waves_per_span = make_divider(divide_up<int64_t>(shape.outputs, width));
}

schedule schedule_buckets(const plan& shape, const sizing& size) {
  const int lanes = size.device.wave_size, run = size.kernel.column_tile;
  const int64_t neighbours = shape.side_by_side ? shape.kept[shape.kept_rank - 1].extent : 1;
  auto width = static_cast<int>(ceil_power_of_two(std::min<int64_t>(neighbours, lanes)));
  // A bucket of the mean length should busy its team.
  const int64_t mean = divide_up(shape.length, shape.buckets);
  while (width < lanes && 2 * width <= shape.outputs && mean <= run * (lanes / width / 2))
    width *= 2;

  schedule work{};
  work.kernel = kernel_kind::buckets;
  lay_across(work, shape, width);
  const int64_t across = work.waves_per_span.divisor;
  const int64_t positions = shape.length + shape.buckets * segment_weight + 1;
  const int64_t tile = int64_t{run} * (lanes / width);
  // A zone has two slots for each sequence.
  work.chunk = size.chunk(across, positions, tile, 2 * width, 2 * zone_bytes);
  if (!size.kernel.order_free) work.chunk = std::min(work.chunk, tile << (column_stack_depth - 1));
  work.chunks = make_divider(divide_up(positions, work.chunk));
  work.waves = across * work.chunks.divisor;
  work.tickets = shape.length > work.chunk ? 2 * work.waves : 0;
  work.slots = work.tickets * width;
  return work;
}

schedule schedule_prefixes(const plan& shape, const sizing& size) {
  const kernel_facts& kernel = size.kernel;
  const int lanes = size.device.wave_size, waves = kernel.threads / lanes;
  const carry_room room(kernel.state_bytes, kernel.threads, lanes);
  int width = sequences_across(shape, lanes, kernel.piece);
  const auto groups = [&] { return divide_up<int64_t>(shape.outputs, width); };
  const auto tile = [&] { return kernel.row_tile * (lanes / width); };
  // Short sequences fill a lane's runs, so more loads are in flight. Unless the wave gathers its
  // results, a team must still store 16 bytes at once.
  const bool gathers = shape.has_gapless_rows && kernel.state_bytes <= max_gathered_state_bytes;
  while (2 * shape.length <= tile() && width < lanes &&
         (gathers || lanes / width * kernel.value_bytes >= 32)) {
    width *= 2;
  }

  schedule work{};
  work.kernel = kernel_kind::prefixes;
  work.reverse = shape.reverse;
  // Whole long sequences would leave much of the machine idle at the end, unless they are many.
  work.interleaved = shape.length > tile() &&
                     groups() < size.resident_waves() * (shape.length >= 16 * tile() ? 4 : 1);
  if (work.interleaved) width = std::min(width, room.teams);
  lay_across(work, shape, width);
  const bool is_cut = work.interleaved && groups() * waves < size.resident_waves() / 2;
  work.chunk = is_cut ? int64_t{tile()} * waves : shape.length;
  const auto chunks = [&] { return divide_up(shape.length, work.chunk); };
  const auto letters = [&] {
    return groups() * width * divide_up(kernel.state_bytes, 4) * (chunks() - 1);
  };
  const double scratch =
      size.scratch_for(static_cast<double>(shape.outputs * shape.length) * kernel.value_bytes);
  // A chunk of several rounds is read twice, so it has only as many as the memory calls for.
  while (chunks() > int64_t{1} << room.levels || 8.0 * static_cast<double>(letters() + 1) > scratch)
    work.chunk *= 2;
  work.chunks = make_divider(chunks());
  work.waves = groups() * chunks() * (work.interleaved ? waves : 1);
  if (chunks() > 1) {
    work.ahead = scan_ahead_bytes / kernel.value_bytes / shape.outputs / work.chunk * work.chunk;
    work.first_letter = 2;
    work.tickets = work.first_letter + 2 * letters();
  }
  return work;
}

schedule schedule_long_windows(const plan& shape, const sizing& size) {
  const kernel_facts& kernel = size.kernel;
  const int waves = kernel.threads / size.device.wave_size;
  // A chunk needs two states for each value that it reads, and one for each output. It reads a
  // window's length beyond its outputs, so it has at least as many.
  const auto states_for = [&](int64_t outputs) {
    return 2 * shape.reach.values_for(outputs, shape.length) + outputs;
  };
  const int64_t longest = shape.reach.values_for(1, shape.length);
  if (longest > max_window_bytes / kernel.state_bytes) throw std::bad_alloc();
  const int64_t shared_states = window_shared_bytes / kernel.state_bytes;
  int width = sequences_across(shape, kernel.threads, 4);
  while (width > 1 && width * kernel.value_bytes > 32 &&
         states_for(longest) * width > shared_states)
    width /= 2;

  schedule work{};
  work.kernel = kernel_kind::long_windows;
  work.reach = shape.reach;
  lay_across(work, shape, width);
  const bool fits = states_for(longest) * width <= shared_states;
  const int64_t wanted =
      fits ? (shared_states / width - 2 * (longest - 1)) / 3 : 4 * kernel.threads / width;
  work.chunk = std::min(std::max(wanted, longest), shape.length);
  work.chunks = make_divider(divide_up(shape.length, work.chunk));
  int64_t blocks = std::min<int64_t>(work.chunks.divisor * work.waves_per_span.divisor, INT32_MAX);
  if (!fits) {
    const int64_t own = states_for(work.chunk) * width;
    const int64_t affordable =
        std::max<int64_t>(window_scratch_bytes / kernel.state_bytes / own, 1);
    blocks = std::min({blocks, size.resident_waves() / waves, affordable});
    work.slots = blocks * own;
  }
  work.waves = blocks * waves;
  return work;
}

schedule schedule_windows(const plan& shape, const sizing& size) {
  const kernel_facts& kernel = size.kernel;
  if (kernel.thread_values == 0) return schedule_long_windows(shape, size);
  const int64_t longest = shape.reach.values_for(1, shape.length);
  int width = sequences_across(shape, kernel.threads, kernel.thread_values);
  const auto tile = [&] { return kernel.threads * kernel.thread_values / width; };
  // Unless a tile has its whole sequence, a window's length of it gives no outputs.
  const auto holds = [&](int windows) {
    return tile() >= shape.length || tile() >= windows * longest;
  };
  while (width > 1 && !holds(width * kernel.value_bytes > 32 ? 4 : 2)) width /= 2;
  if (!holds(2)) return schedule_long_windows(shape, size);

  schedule work{};
  work.kernel = kernel_kind::windows;
  work.reach = shape.reach;
  work.across = shape.side_by_side;
  lay_across(work, shape, width);
  work.chunk = shape.length;
  if (tile() < shape.length) {
    work.chunk = tile() - (longest - 1);
    // Chunks of a row start at sectors of the output.
    if (!work.across && work.chunk >= 256) work.chunk -= work.chunk % 32;
  }
  work.chunks = make_divider(divide_up(shape.length, work.chunk));
  work.waves =
      work.chunks.divisor * work.waves_per_span.divisor * (kernel.threads / size.device.wave_size);
  return work;
}

schedule schedule_joins(const plan& shape, const sizing& size) {
  schedule work{};
  work.kernel = kernel_kind::joins;
  work.outputs = shape.outputs;
  work.outputs_per_wave = size.kernel.thread_values * size.device.wave_size;
  work.waves = divide_up(work.outputs, work.outputs_per_wave);
  return work;
}

}  // namespace

divider make_divider(int64_t divisor) {
  // With 2^(s-1) < d <= 2^s and m = floor(2^(63+s) / d) + 1, n / d is floor(n m / 2^(63+s)).
  const int shift = ceil_log2(divisor);
  const auto multiplier = static_cast<uint64_t>((__uint128_t{1} << (63 + shift)) / divisor) + 1;
  return {divisor, multiplier, shift};
}

schedule make_schedule(const plan& shape, const kernel_facts& kernel, const device_facts& device) {
  if (shape.kind == plan_case::segments)
    return schedule_segments(shape.as_segments(), kernel, device);
  if (shape.kind == plan_case::forest) return schedule_forest(shape, kernel, device);
  if (shape.kind == plan_case::prefixes) return schedule_prefixes(shape, {kernel, device});
  if (shape.kind == plan_case::windows) return schedule_windows(shape, {kernel, device});
  if (shape.kind == plan_case::buckets) return schedule_buckets(shape, {kernel, device});
  if (shape.kind == plan_case::joins) return schedule_joins(shape, {kernel, device});
  return schedule_axes(shape, kernel, device);
}

}  // namespace lanefold::detail
