// A program written against the second release, with the digests of its results. It must compile
// and pass for good, so no change may edit it: a test holds its checksum.
// clang-format off
#include <bit>
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

#include <lanefold/kernel.hpp>
#include <lanefold/lanefold.hpp>
#include <lanefold/sim.hpp>
#if __has_include(<mpi.h>)
#include <lanefold/mpi.hpp>
#endif

namespace lf = lanefold;

namespace {

constexpr int rows = 301, columns = 7, size = rows * columns, key_count = 12;
const lf::cpu cpu{};
int failures = 0;

/// FNV-1a over the floats.
void expect(const char* name, const std::vector<float>& results, std::uint64_t released) {
  std::uint64_t digest = 0xcbf29ce484222325U;
  for (const float each : results) digest = (digest ^ std::bit_cast<std::uint32_t>(each)) * 0x100000001b3U;
  if (digest == released) return;
  std::printf("%s: these are not the released bits: 0x%llx\n", name, static_cast<unsigned long long>(digest));
  ++failures;
}

/// Of magnitudes from 1/2 to 2.
std::vector<float> drawn(unsigned seed, bool has_signs) {
  std::mt19937 source(seed);
  std::vector<float> all(size);
  for (float& each : all) each = std::bit_cast<float>(static_cast<std::uint32_t>(source() & (has_signs ? 0x80ffffffU : 0xffffffU)) + 0x3f000000U);
  return all;
}

void scans_and_windows(const std::vector<float>& x) {
  std::vector<float> found(size);
  const lf::view field(x.data(), {rows, columns});
  const lf::view out(found.data(), {rows, columns});
  lf::scan(cpu, field, lf::sum, out);
  expect("scan", found, 0x6f552fdc52da012dU);
  lf::scan(cpu, field, {.axis = 0, .reverse = true}, lf::sum, out);
  expect("reversed", found, 0x686fa458de1a6829U);
  lf::exclusive_scan(cpu, x, lf::sum, found, 100);
  expect("exclusive", found, 0x582a36076957a317U);
  lf::reduce_windows(cpu, field, {.size = 30, .axis = 0}, lf::sum, out);
  expect("windows", found, 0x4e653d208f3f0531U);
  lf::reduce_windows(cpu, field, {.size = 5, .ahead = 2}, lf::sum, out);
  expect("centred", found, 0xe34ff9d49acdc14dU);
}

void keys_and_chunks(const std::vector<float>& x) {
  const lf::view field(x.data(), {rows, columns});
  std::vector<int> keys(rows);
  for (int i = 0; i < rows; ++i) keys[i] = i * i % 23 % key_count - i % 2;
  std::vector<float> found(key_count * columns);
  const lf::view out(found.data(), {key_count, columns});
  lf::reduce_by_key(cpu, field, keys, lf::sum, out);
  expect("keys", found, 0x3e0fb2d61fd58b6fU);
  const lf::key_index index{cpu, keys, key_count};
  lf::reduce_by_key(cpu, field, index, {.axis = 0}, lf::sum, out, 1);
  expect("index", found, 0xb2b305ab5bb5c0eU);
  std::vector<int> offsets(key_count + 1);
  for (int k = 0; k <= key_count; ++k) offsets[k] = 2 * k * k;
  lf::reduce_segments(cpu, field, offsets, {.axis = 0}, lf::sum, out);
  expect("segments", found, 0x3725d1cd0b499e52U);

  lf::axes_accumulator<float, decltype(lf::sum)> early{lf::sum, {0}}, late{lf::sum, {0}, {.offset = 100}};
  early.add(cpu, lf::view(x.data(), {100, columns}));
  late.add(cpu, lf::view(x.data() + late.offset() * columns, {rows - early.size(), columns}));
  early.merge(late);
  found.resize(columns);
  early.result(cpu, found);
  expect("chunks", found, 0xc8149ffd057e1842U);
}

void operators(const std::vector<float>& x, const std::vector<float>& w) {
  const auto [mean, variance] = lf::reduce(cpu, lf::zip(x, w), lf::weighted(lf::fuse(lf::mean, lf::variance)));
  const auto [covariance, correlation, dot] = lf::reduce(cpu, lf::zip(x, w), lf::fuse(lf::covariance(1), lf::correlation, lf::exact_dot));
  expect("pairs", {mean, variance, covariance, correlation, dot}, 0xe9a9f0c6479b8cc7U);
  const lf::view transpose(x.data(), {columns, rows}, {1, columns});
  const auto [first, last, count, ptp, norm1, norm_inf, exact_mean] = lf::reduce(
      cpu, lf::row_major(transpose), lf::fuse(lf::first, lf::last, lf::count, lf::ptp, lf::norm1, lf::norm_inf, lf::exact_mean));
  expect("names", {first, last, static_cast<float>(count), ptp, norm1, norm_inf, exact_mean}, 0x1ec7e33478c8beb5U);
}

struct kernel {
  const float* x;
  float* found;
  int* counters;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const int i = t.block().rank();
    found[i] = lf::scan(t.block(), x[i], lf::sum);
    found[100 + i] = lf::exclusive_scan(t.block().wave(), x[i], lf::sum, 100);
    lf::atomic_add(counters, 1);
    lf::atomic_min(counters + 1, -i);
    lf::atomic_max(counters + 2, i);
  }
};

void kernels(const std::vector<float>& x) {
  std::vector<float> found(200);
  int counters[3] = {};
  lf::launch(lf::sim{.wave_size = 32}, 1, 100, kernel{x.data(), found.data(), counters});
  found.insert(found.end(), counters, counters + 3);
  found.push_back(lf::scan(lf::simd<float, 8>::load(x.data()), lf::sum)[6]);
  expect("kernels", found, 0xbe1053eb88a0003bU);
}

#if __has_include(<mpi.h>)
[[maybe_unused]] float over_ranks(const std::vector<float>& mine, const std::vector<int>& keys, std::vector<float>& all) {
  const lf::mpi ranks{MPI_COMM_WORLD, cpu};
  lf::reduce_axes(ranks, lf::view(mine.data(), {rows, columns}), {0}, lf::sum, all);
  lf::reduce_by_key(ranks, mine, keys, lf::max, all);
  auto pending = lf::reduce_async(ranks, mine, lf::sum);
  return pending.ready() ? pending.get() : 0;
}
#endif

}  // namespace

int main() {
  const std::vector<float> x = drawn(1, true), w = drawn(2, false);
  scans_and_windows(x);
  keys_and_chunks(x);
  operators(x, w);
  kernels(x);
  return failures == 0 ? 0 : 1;
}
