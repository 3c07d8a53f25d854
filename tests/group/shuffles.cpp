// Ranks, shuffles, ballots and the wave barrier.
#include "harness.hpp"

namespace test {
namespace {

struct wide {
  double real;
  std::uint64_t integer;
  std::uint32_t halves[2];

  static wide from_bits(std::uint64_t bits) {
    return {static_cast<double>(bits), bits, {static_cast<std::uint32_t>(bits >> 9), 7}};
  }
};
static_assert(sizeof(wide) == 24);

/// No whole number of words, and no default constructor.
struct narrow {
  LF_HOST_DEVICE explicit narrow(std::uint64_t bits)
      : bytes{std::uint8_t(bits), std::uint8_t(bits >> 8), std::uint8_t(bits >> 16)} {}
  static narrow from_bits(std::uint64_t bits) { return narrow(bits); }

  std::uint8_t bytes[3];
};

template <class Scope, class T>
struct broadcast_first {
  Scope scope;
  const T* values;

  template <class Thread>
  LF_HOST_DEVICE T operator()(Thread t) const {
    return lf::shuffle(scope(t), values[t.index()], 0);
  }
};

template <class T>
void expect_broadcasts() {
  at_each_wave_size([](const auto& executor) {
    const sizes threads = {2, 3, 16, 31, 64, 127, 1023};
    const auto values = random_values<T>(1023);
    const buffer<T> input(values);
    const auto check = [&]<class Scope>(Scope scope) {
      const broadcast_first<Scope, T> body{scope, input.data()};
      expect_in_groups(results_of<T>(executor, threads, body), threads,
                       scope.width(wave_size(executor)),
                       [&](int first, int /*count*/) { return values[first]; });
    };
    check(whole_wave{});
    for (int width = 2; width <= wave_size(executor); width *= 2) check(part{width});
  });
}

TEST(shuffle, broadcasts_an_int) { expect_broadcasts<int>(); }
TEST(shuffle, broadcasts_a_float) { expect_broadcasts<float>(); }
TEST(shuffle, broadcasts_a_double) { expect_broadcasts<double>(); }
TEST(shuffle, broadcasts_24_bytes) { expect_broadcasts<wide>(); }
TEST(shuffle, broadcasts_3_bytes) { expect_broadcasts<narrow>(); }

/// Calls `expected(first, rank, count)` for each thread of each group of `width`.
template <class Result, class Expected>
std::vector<Result> for_lanes(const sizes& threads, int width, const Expected& expected) {
  std::vector<Result> all;
  for (const int size : threads) {
    for (int i = 0; i < size; ++i) {
      const int first = i / width * width;
      all.push_back(expected(first, i - first, std::min(width, size - first)));
    }
  }
  return all;
}

/// The ranks in the block that the four shuffles read, and then one with an index for each lane.
using sources = lf::array<int, 5>;

struct shuffle_ranks {
  part scope;
  int argument;

  template <class Thread>
  LF_HOST_DEVICE sources operator()(Thread t) const {
    const auto group = scope(t);
    const int own = t.block().rank();
    return {lf::shuffle(group, own, argument), lf::shuffle_up(group, own, argument),
            lf::shuffle_down(group, own, argument), lf::shuffle_xor(group, own, argument),
            lf::shuffle(group, own, 3 * group.rank() + 1)};
  }
};

TEST(shuffle, wraps_an_index_and_keeps_its_own_value_past_an_edge) {
  at_each_wave_size([](const auto& executor) {
    const sizes threads = {5, 107};
    for (const int width : {1, 4, 32, wave_size(executor)}) {
      for (const int argument : {0, 1, 3, 4, 17, 31, 32, 45, 64, 70, -1, INT32_MAX, INT32_MIN}) {
        const auto expected =
            for_lanes<sources>(threads, width, [&](int first, int rank, int count) {
              const auto read = [&](std::int64_t lane) {
                return first + (lane >= 0 && lane < count ? static_cast<int>(lane) : rank);
              };
              const std::int64_t step = argument;
              return sources{read((step % width + width) % width), read(rank - step),
                             read(rank + step), read(rank ^ step), read((3 * rank + 1) % width)};
            });
        const shuffle_ranks body{{width}, argument};
        ASSERT_TRUE(same_bits(results_of<sources>(executor, threads, body), expected))
            << "width " << width << ", argument " << argument;
      }
    }
  });
}

using standing = lf::tuple<int, int, int, std::uint64_t>;

struct stand_and_vote {
  part scope;

  template <class Thread>
  LF_HOST_DEVICE standing operator()(Thread t) const {
    const auto group = scope(t);
    return {group.rank(), group.count(), group.size(),
            lf::ballot(group, scramble(t.index()) % 3 != 0)};
  }
};

TEST(lanes, know_their_rank_and_count_and_each_others_votes) {
  at_each_wave_size([](const auto& executor) {
    for (int width = 1; width <= wave_size(executor); width *= 2) {
      const auto expected =
          for_lanes<standing>(awkward_sizes, width, [&](int first, int rank, int count) {
            std::uint64_t votes = 0;
            for (int k = 0; k < count; ++k)
              votes |= std::uint64_t{scramble(first + k) % 3 != 0} << k;
            return standing{rank, count, width, votes};
          });
      const stand_and_vote body{{width}};
      ASSERT_TRUE(same_bits(results_of<standing>(executor, awkward_sizes, body), expected))
          << width;
    }
  });
}

/// Neighbouring groups take different branches, and different numbers of turns.
struct diverge {
  template <class Thread>
  LF_HOST_DEVICE int operator()(Thread t) const {
    const auto group = lf::split<8>(t.wave());
    const int own = t.block().rank();
    if (own / 8 % 3 == 0) return lf::reduce(group, own, lf::max);
    int total = 0;
    for (int turn = 0; turn < own / 8; ++turn) total += lf::shuffle(group, own, 0);
    return total;
  }
};

TEST(lanes, of_different_groups_may_diverge) {
  at_each_wave_size([](const auto& executor) {
    const sizes threads = {64, 101};
    expect_in_groups(results_of<int>(executor, threads, diverge{}), threads, 8,
                     [](int first, int count) {
                       return first / 8 % 3 == 0 ? first + count - 1 : first / 8 * first;
                     });
  });
}

/// Sums the block's row of 64 with one wave: through `reduce`, and by halving in memory.
template <class T>
struct sum_row_twice {
  const T* rows;

  template <class Thread>
  LF_HOST_DEVICE lf::pair<T, T> operator()(Thread t) const {
    const auto wave = t.wave();
    const T* const row = rows + 64 * t.block_index();
    auto& cells = lf::shared<T[64]>(t);
    for (int i = wave.rank(); i < 64; i += wave.count()) cells[i] = row[i];
    for (int half = 32; half > 0; half /= 2) {
      wave.sync();
      if (wave.rank() < half) cells[wave.rank()] += cells[wave.rank() + half];
    }
    wave.sync();
    return {static_cast<T>(lf::reduce(wave, lf::view(row, 64), lf::sum)), cells[0]};
  }
};

template <class T>
void expect_row_sums() {
  at_each_wave_size([](const auto& executor) {
    constexpr int blocks = 7;
    // Small integers, which every order adds exactly.
    random source(3);
    std::vector<T> rows(std::size_t{64} * blocks);
    for (T& value : rows) value = static_cast<T>(source.between(-9999, 9999));
    const int lanes = wave_size(executor);
    std::vector<lf::pair<T, T>> expected;
    for (auto row = rows.begin(); row != rows.end(); row += 64) {
      const T total = std::accumulate(row, row + 64, T{0});
      expected.insert(expected.end(), lanes, {total, total});
    }
    const buffer<T> input(rows);
    const sum_row_twice<T> body{input.data()};
    EXPECT_TRUE(same_bits(results_of<lf::pair<T, T>>(executor, {lanes}, body, blocks), expected));
  });
}

TEST(wave, sums_a_row_of_int32) { expect_row_sums<std::int32_t>(); }
TEST(wave, sums_a_row_of_int64) { expect_row_sums<std::int64_t>(); }
TEST(wave, sums_a_row_of_float) { expect_row_sums<float>(); }
TEST(wave, sums_a_row_of_double) { expect_row_sums<double>(); }

}  // namespace
}  // namespace test
