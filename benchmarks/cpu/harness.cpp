// bench_cpu [--benchmark_filter=REGEX] ends with a Markdown table of the cases that ran.
//
// With --benchmark_format=json or --benchmark_out=FILE, a case's label is its name, the context has
// "kernels" and "compiler", and the counters are
//
//   GB/s           of the bytes read and written    thread_count   lanefold's, and every peer's
//   ceiling        GB/s over the ceiling's          bytes          of the input
//   target         the least `ceiling`, or 0        vs PEER        its time over lanefold's
#include "harness.hpp"

#include <benchmark/benchmark.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <lanefold/cpu/targets.hpp>
#include <map>
#include <numbers>
#include <random>
#include <thread>

#include "cpu/pool.hpp"
#include "support/random.hpp"

namespace bench {
namespace {

struct row {
  std::string name;
  std::string slowest;
  int threads;
  double speed;
  double ratio;
  double target;
  std::string peers;
};
std::vector<row> table;
bool any_wrong = false;

double seconds(const std::function<void()>& run, int repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < repeats; ++k) run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

std::function<void()> read_loop(const contest& entry, int threads, int style) {
  return [=] { benchmark::DoNotOptimize(read_all(entry.input, entry.bytes_read, threads, style)); };
}

/// OpenMP's threads spin for a while after their work, on some processors for tens of milliseconds.
void await_idle_threads() {
  for (int round = 0; round < 40; ++round) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

/// A short run is timed many times over.
int repeats_for(const contest& entry) {
  return static_cast<int>(std::clamp<int64_t>((64 << 20) / entry.bytes_read, 1, 512));
}

/// The fastest way to read for a size and a number of threads. It is found once, and timed anew in
/// each case.
int best_style(const contest& entry, int threads) {
  static std::map<std::pair<int, int>, int> known;
  const std::pair key(threads, lf::detail::ceil_log2(entry.bytes_read));
  if (known.contains(key)) return known[key];
  std::vector<double> times(read_styles, INFINITY);
  for (int k = 0; k < 5 * read_styles; ++k) {
    const int style = k % read_styles;
    const double time = seconds(read_loop(entry, threads, style), repeats_for(entry));
    times[style] = std::min(times[style], time);
  }
  return known[key] = static_cast<int>(std::ranges::min_element(times) - times.begin());
}

bool is_swept(const std::string& name) { return name.find(':') != std::string::npos; }

void record(row next) {
  if (const auto colon = next.name.find(':'); colon != std::string::npos) {
    next.slowest = next.name.substr(colon + 1);
    next.name.resize(colon);
  }
  if (table.empty() || table.back().name != next.name || next.slowest.empty()) {
    table.push_back(next);
  } else if (next.ratio < table.back().ratio) {
    table.back() = next;
  }
}

void run_case(benchmark::State& state, row result, const contest& entry) {
  state.SetLabel(result.name);
  entry.run();
  if (!entry.check()) {
    any_wrong = true;
    state.SkipWithError("the result is wrong");
    return;
  }
  const int repeats = repeats_for(entry);
  std::vector<peer> others = entry.peers;
  others.push_back({"", entry.ceiling
                            ? entry.ceiling
                            : read_loop(entry, result.threads, best_style(entry, result.threads))});
  // Each side's best time counts. They take turns, since a shared machine's bandwidth drifts.
  double ours = INFINITY;
  std::vector<double> best(others.size(), INFINITY);
  int turn = 0;
  for ([[maybe_unused]] auto iteration : state) {
    // After the wait, each side's first run wakes its own threads.
    if (result.threads > 1) await_idle_threads();
    const auto timed = [&](const std::function<void()>& run) {
      // Threads that have slept take some milliseconds to spread over the cores.
      const double least = result.threads > 1 && repeats == 1 && !is_swept(result.name) ? 0.03 : 0;
      double fastest = INFINITY, spent = 0;
      for (int runs = 0; runs < 2 || spent < least; ++runs) {
        const double time = seconds(run, repeats);
        fastest = std::min(fastest, time);
        spent += time;
      }
      return fastest;
    };
    const double time = timed(entry.run);
    state.SetIterationTime(time);
    ours = std::min(ours, time);
    for (std::size_t k = 0; k < others.size(); ++k) {
      if (turn == 0 || best[k] < 3 * ours) best[k] = std::min(best[k], timed(others[k].run));
    }
    ++turn;
  }
  result.speed = static_cast<double>(entry.bytes_read + entry.other_bytes) / ours / 1e9;
  for (std::size_t k = 0; k < others.size(); ++k) {
    const peer& other = others[k];
    const double theirs = best[k];
    if (other.name.empty()) {
      result.ratio = result.speed / (static_cast<double>(entry.bytes_read) / theirs / 1e9);
    } else {
      state.counters["vs " + other.name] = theirs / ours;
      char ratio[32];
      std::snprintf(ratio, sizeof(ratio), "%.2fx ", theirs / ours);
      result.peers += (result.peers.empty() ? "" : "; ") + (ratio + other.name);
    }
  }
  state.counters["GB/s"] = result.speed;
  state.counters["ceiling"] = result.ratio;
  state.counters["target"] = result.target;
  state.counters["thread_count"] = result.threads;
  state.counters["bytes"] = static_cast<double>(entry.bytes_read);
  record(result);
}

void print_table() {
  std::printf("\nKernels: %s. Bytes are those read and written.\n\n",
              lf::detail::cpu_targets().front().c_str());
  std::puts("| Case | Threads | GB/s | Of the ceiling | Target | Against peers |");
  std::puts("|---|---|---|---|---|---|");
  for (const row& r : table) {
    std::printf("| %s%s%s | %d | %.1f | %.2f | ", r.name.c_str(),
                r.slowest.empty() ? "" : ", slowest at", r.slowest.c_str(), r.threads, r.speed,
                r.ratio);
    if (r.target > 0) std::printf("%.2f%s", r.target, r.ratio < r.target ? ", missed" : "");
    std::printf(" | %s |\n", r.peers.c_str());
  }
}

}  // namespace

void add_case(const std::string& name, double target, int threads,
              const std::function<contest(int threads)>& prepare) {
  const std::string label = threads == 1 ? name + "/one thread" : name;
  if (threads == 0) threads = lf::detail::on_cpu::usable_cores();
  benchmark::RegisterBenchmark(label.c_str(),
                               [=](benchmark::State& state) {
                                 run_case(state, {name, "", threads, 0, 0, target, ""},
                                          prepare(threads));
                               })
      ->Iterations(is_swept(name) ? 2 : (target > 0 ? 5 : 3))
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void* allocate(std::size_t bytes) {
  void* const memory = ::operator new(bytes, std::align_val_t{2 << 20});
#if defined(MADV_HUGEPAGE)
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void* scratch_array() {
  static void* const memory = allocate(2 * input_bytes);
  return memory;
}

std::uint64_t random_bits(std::uint64_t index) { return test::scramble(index); }

double random_normal(std::uint64_t index) {
  // The difference of two from a table: drawing every value afresh would take most of a run.
  static const std::vector<double> drawn = [] {
    std::mt19937_64 generator(1);
    std::vector<double> values(1 << 16);
    std::ranges::generate(values, [&, normal = std::normal_distribution<double>()]() mutable {
      return normal(generator);
    });
    return values;
  }();
  const std::uint64_t bits = random_bits(index);
  return (drawn[bits & 0xffff] - drawn[bits >> 48]) / std::numbers::sqrt2;
}

}  // namespace bench

int main(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  if (benchmark::ReportUnrecognizedArguments(count, arguments)) return 2;
  bench::add_whole_cases();
  bench::add_shape_cases();
  benchmark::AddCustomContext("kernels", lf::detail::cpu_targets().front());
  benchmark::AddCustomContext("compiler", __VERSION__);
  benchmark::BenchmarkReporter* const display = benchmark::CreateDefaultDisplayReporter();
  benchmark::RunSpecifiedBenchmarks(display);
  if (dynamic_cast<benchmark::ConsoleReporter*>(display) != nullptr) bench::print_table();
  return bench::any_wrong ? 1 : 0;
}
