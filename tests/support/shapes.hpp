// The layouts that the property tests run on.
#pragma once

#include "support/problem.hpp"

namespace test {

/// A quick list samples the large problems of a thorough one.
enum class effort { quick, thorough };

/// How much larger the largest problems are where it takes that to fill the machine.
#if defined(LF_HAS_GPU)
inline constexpr std::int64_t machine_scale = 8;
#else
inline constexpr std::int64_t machine_scale = 1;
#endif

class problem_list {
 public:
  problem_list(effort depth, const std::string& seed)
      : source(std::accumulate(seed.begin(), seed.end(), std::uint64_t{0},
                               [](std::uint64_t a, char b) { return scramble(a + b); })),
        _depth(depth) {}

  /// Whether to take a problem that a quick list takes once in `rarity` times.
  bool wants(int rarity) { return _depth == effort::thorough || source.one_in(rarity); }
  /// From 1 to `most`, with each order of magnitude as likely as another.
  std::int64_t any_scale(std::int64_t most) {
    const std::int64_t bits = std::bit_width(static_cast<std::uint64_t>(most));
    return source.between(1, std::min(most, std::int64_t{1} << source.between(0, bits)));
  }
  placement row_major(const extents& shape) {
    placement at{source.one_in(2) ? 0 : source.between(1, 17), extents(shape.size())};
    std::exclusive_scan(shape.rbegin(), shape.rend(), at.strides.rbegin(), std::int64_t{1},
                        std::multiplies{});
    return at;
  }
  /// Transposed, sliced, padded, reversed and, if allowed, broadcast.
  placement scattered(const extents& shape, bool may_broadcast) {
    placement at = row_major(shape);
    extents order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (source.one_in(2)) shuffle(order);
    std::int64_t stride = 1;
    int gaps = 0;
    for (const std::int64_t k : order) {
      if (source.one_in(5) && gaps++ < 2)
        stride += source.one_in(2) ? stride : source.between(1, 3);
      const bool broadcast = may_broadcast && source.one_in(10);
      at.strides[k] = broadcast ? 0 : (source.one_in(6) ? -stride : stride);
      if (!broadcast) stride *= std::max<std::int64_t>(shape[k], 1);
    }
    return at;
  }
  void shuffle(extents& items) {
    for (std::int64_t k = std::ssize(items) - 1; k > 0; --k) {
      std::swap(items[k], items[source.between(0, k)]);
    }
  }

  /// Adds a problem with dense arrays, for the caller to adjust.
  problem& add(const extents& shape, const extents& axes, const extents& output_shape) {
    const auto kind = static_cast<flavour>(source.one_in(3) ? 0 : source.between(1, flavours - 1));
    const bool waits = shape.size() == axes.size() && source.one_in(2);
    return all.emplace_back(problem{shape,
                                    row_major(shape),
                                    row_major(shape),
                                    output_shape,
                                    row_major(output_shape),
                                    axes,
                                    {},
                                    waits,
                                    kind,
                                    source.bits()});
  }

  random source;
  std::vector<problem> all;

 private:
  effort _depth;
};

/// Sizes on both sides of each power of two, which is where vectors, waves, blocks and chunks end.
inline void add_whole_problems(problem_list& list) {
  const auto add = [&](std::int64_t size) -> problem& { return list.add({size}, {0}, {1}); };
  for (const int size : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 100, 1536}) {
    for (int kind = 0; kind < flavours; ++kind) add(size).kind = static_cast<flavour>(kind);
  }
  for (int power = 4; power <= 18; ++power) {
    for (const int beside : {-1, 0, 1}) {
      if (power > 12 && !list.wants(power - 11)) continue;
      add((1 << power) + beside).kind = flavour::ordinary;
      if (power <= 14) add((1 << power) + beside);
    }
  }
  for (int margin = 0; margin <= 16; ++margin) {
    for (const std::int64_t size : {list.source.between(1, 40), list.source.between(500, 9000)}) {
      add(size).values.margin = margin;
    }
  }
  for (const int step : {-1, 0, 2, -3, 33}) {
    for (const int size : {2, 77, 5000}) add(size).values.strides = extents{step};
    add(300).partner.strides = extents{step};
  }
  add(34567);
  add(200001).values.strides = extents{-1};
  const std::int64_t large[] = {1 << 20, 1049600, 1049728, 1234567};
  const std::int64_t sure = large[list.source.between(0, 3)];
  for (const std::int64_t size : large) {
    if (size == sure || list.wants(1000)) add(size);
  }
  if (list.wants(1000)) add(2'500'003 * machine_scale).kind = flavour::ordinary;
}

/// Rows and columns: short and long, few and many, of odd lengths too.
inline void add_matrix_problems(problem_list& list) {
  const auto add = [&](std::int64_t outputs, std::int64_t length) {
    list.add({outputs, length}, {1}, {outputs});
    list.add({length, outputs}, {0}, {outputs});
  };
  for (int length = 0; length <= 34; ++length) {
    if (length <= 4 || list.wants(3)) add(list.source.between(2, 700), length);
  }
  for (const int length :
       {50,  63,  64,   65,   100,  127,  128,  129,  255,  256,   257,   511,  512,
        515, 768, 1000, 1024, 1025, 2047, 2048, 4097, 8192, 12345, 32768, 65537}) {
    if (list.wants(4)) add(1 + list.any_scale(150'000 / length), length);
  }
  for (const int outputs : {2, 3, 4, 5, 7, 8, 12, 16, 17, 31, 32, 33, 64, 100, 129, 256, 1025}) {
    if (list.wants(4)) add(outputs, list.source.between(1, 100'000 / outputs));
  }
  add(0, 5);
  if (list.wants(3)) add(2, (1 << 20) + list.source.between(0, 999));
  if (list.wants(3)) add(3, 200'001 * machine_scale);
  if (list.wants(3)) add(40'001 * machine_scale, list.source.between(1, 9));
  if (list.wants(3)) add(520, 1100 * machine_scale);
}

/// Any rank, strides and axes.
inline void add_strided_problem(problem_list& list, std::int64_t rank) {
  random& source = list.source;
  extents shape(rank);
  std::int64_t room = source.one_in(8) ? 60'000 * machine_scale : 4000;
  for (std::int64_t& extent : shape) {
    extent = rank > 6 ? std::min(room, source.between(1, 2)) : list.any_scale(room);
    room /= extent;
  }
  list.shuffle(shape);
  if (rank > 0 && source.one_in(20)) shape[source.between(0, rank - 1)] = 0;
  extents axes;
  extents output_shape;
  const bool keeps_ones = source.one_in(2);
  const bool reduces_all = source.one_in(6);
  for (std::int64_t k = 0; k < rank; ++k) {
    const bool reduced = reduces_all || source.one_in(2);
    if (reduced) axes.push_back(source.one_in(3) ? k - rank : k);
    if (!reduced || keeps_ones) output_shape.push_back(reduced ? 1 : shape[k]);
  }
  list.shuffle(axes);
  problem& added = list.add(shape, axes, output_shape);
  if (!source.one_in(4)) added.values = list.scattered(shape, true);
  added.partner = source.one_in(3) ? list.scattered(shape, true) : added.values;
  if (source.one_in(2)) added.output = list.scattered(output_shape, false);
}

inline void add_axes_problems(problem_list& list) {
  add_matrix_problems(list);
  for (const int rank : {0, 9, lf::max_rank}) add_strided_problem(list, rank);
  for (int k = 0; k < 160; ++k) {
    if (list.wants(4)) add_strided_problem(list, list.source.between(1, 5));
  }
  if (list.wants(2)) list.add({9, 300, 40}, {1}, {9, 40});
  if (list.wants(2)) list.add({12, 5, 56, 57}, {0, 2, 3}, {5});
  if (list.wants(2)) list.add({3, 2, 128, 256}, {0, 2, 3}, {2});
}

inline void add_segments_problems(problem_list& list) {
  random& source = list.source;
  const auto add = [&](std::int64_t count, const std::function<std::int64_t()>& length) {
    extents offsets{source.one_in(2) ? 0 : source.between(1, 99)};
    for (std::int64_t k = 0; k < count; ++k) offsets.push_back(offsets.back() + length());
    const extents shape{offsets.back() + (source.one_in(2) ? 0 : source.between(1, 99))};
    problem& added = list.add(shape, {}, {count});
    added.offsets = offsets;
    if (source.one_in(3)) added.values = list.scattered(shape, true);
    if (source.one_in(2)) added.output = list.scattered({count}, false);
  };
  for (const int count : {0, 1, 2, 31, 32, 33, 64, 65, 257, 1025}) {
    add(count, [] { return 0; });
    add(count, [&] { return source.between(0, 9); });
    if (list.wants(3)) add(count, [&] { return list.any_scale(600) - 1; });
  }
  for (int power = 0; power <= 16; ++power) {
    const std::int64_t count = 2 + std::min(300, 60'000 >> power);
    if (list.wants(3)) add(count, [&] { return (1 << power) + source.between(-1, 1); });
    if (list.wants(3)) add(count, [&] { return source.between(0, 2 << power); });
  }
  // A power law; mostly empty; long among short; a few huge; and a great many.
  add(2000 * machine_scale, [&] { return 40'000 / source.between(1, 20'000) - 1; });
  add(3000, [&] { return source.one_in(200) ? list.any_scale(30'000) : 0; });
  if (list.wants(2)) add(100, [&] { return source.one_in(16) ? source.between(9000, 99'000) : 3; });
  if (list.wants(3)) add(4, [&] { return source.between(1, 300'000 * machine_scale); });
  if (list.wants(3)) add(1, [&] { return (1 << 20) + source.between(0, 9999); });
  if (list.wants(3)) add(50'000 * machine_scale, [&] { return source.between(0, 5); });
}

/// Checks one kind of call of `op` over `T` on all its problems.
template <call Call, class T, input Input = input::plain, class Executor, class Op>
void check(const Executor& executor, const Op& op, effort depth = effort::quick) {
  const subject<Executor> tested = subject_of<Call, T, Input, Executor>(op);
  problem_list list(depth, tested.name);
  if (Call == call::whole) add_whole_problems(list);
  if (Call == call::axes) add_axes_problems(list);
  if (Call == call::segments) add_segments_problems(list);
  check(executor, tested, list.all);
}

/// The quick list on each executor of this build.
template <call Call, class T, input Input = input::plain, class Op>
void check_everywhere(const Op& op) {
  on_each_executor([&](const auto& executor) { check<Call, T, Input>(executor, op); });
}

/// Any list, with the simulator at both wave sizes.
template <call Call, class T, input Input = input::plain, class Op>
void check_everywhere(const Op& op, effort depth) {
#if !defined(LF_HAS_GPU)
  check<Call, T, Input>(lf::cpu{}, op, depth);
#endif
  at_each_wave_size([&](const auto& executor) { check<Call, T, Input>(executor, op, depth); });
}

}  // namespace test
