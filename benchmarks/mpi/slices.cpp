// Prints a Markdown table of reductions over ranks and over chunks, each beside what it replaces.
// A CUDA build runs them on the GPU.
// Usage: bench_mpi [--json FILE]
// FILE gets the same figures, as one JSON object a line. Other options are other benchmarks'.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <iomanip>
#include <string_view>

#include <lanefold/mpi.hpp>

#include "support/random.hpp"

namespace lf = lanefold;

namespace {

using std::int64_t;
using sums = lf::accumulator<float, decltype(lf::sum)>;

#if defined(LF_HAS_GPU)
const lf::gpu& executor() {
  static const lf::gpu gpu;
  return gpu;
}
void wait() { executor().wait(); }
constexpr const char* device = "GPU";
#else
lf::cpu executor() { return {.threads = 1}; }
void wait() {}
constexpr const char* device = "CPU, one thread a rank";
#endif

struct contest {
  std::string name;
  std::string peer;
  int64_t values;
  /// The least speed, as a share of the peer's, or 0.
  double target;
  std::function<void()> ours;
  std::function<void()> theirs;
  /// After ours.
  std::function<bool()> is_right;
};

class table {
 public:
  table(int rank, const char* json_path) : _prints(rank == 0) {
    if (!_prints) return;
    if (json_path != nullptr) _json.open(json_path);
    if (!_json) throw std::runtime_error(std::string("cannot write ") + json_path);
    std::printf("%s; float32\n\n", device);
    std::puts("| Case | Ranks | µs | Peer | Its µs | Time, as a share of its | Target |");
    std::puts("|---|--:|--:|---|--:|--:|---|");
  }

  /// Times the two in turns, and takes the median of each. A turn lasts until the last rank ends.
  void add(MPI_Comm comm, const contest& entry) {
    entry.ours();
    if (!entry.is_right()) throw std::runtime_error(entry.name + " is wrong");
    const int64_t repeats = std::clamp<int64_t>((1 << 22) / entry.values, 1, 1000);
    std::vector<double> times[2];
    for (int turn = 0; turn < 2 * 31; ++turn) {
      if (comm != MPI_COMM_NULL) MPI_Barrier(comm);
      const auto start = std::chrono::steady_clock::now();
      for (int64_t k = 0; k < repeats; ++k) (turn % 2 == 0 ? entry.ours : entry.theirs)();
      const std::chrono::duration<double, std::micro> all =
          std::chrono::steady_clock::now() - start;
      double each = all.count() / static_cast<double>(repeats);
      if (comm != MPI_COMM_NULL) MPI_Allreduce(MPI_IN_PLACE, &each, 1, MPI_DOUBLE, MPI_MAX, comm);
      times[turn % 2].push_back(each);
    }
    for (auto& series : times) std::sort(series.begin(), series.end());
    int ranks = 1;
    if (comm != MPI_COMM_NULL) MPI_Comm_size(comm, &ranks);
    if (_prints) _print(entry, ranks, times[0][15], times[1][15]);
  }

 private:
  void _print(const contest& entry, int ranks, double ours, double theirs) {
    const bool missed = theirs / ours < entry.target;
    std::printf("| %s | %d | %.2f | %s | %.2f | %.3f |", entry.name.c_str(), ranks, ours,
                entry.peer.c_str(), theirs, ours / theirs);
    if (entry.target > 0) std::printf(" %.2f", 1 / entry.target);
    std::puts(missed ? " **missed** |" : " |");
    if (!_json.is_open()) return;
    _json << R"({"case": )" << std::quoted(entry.name) << R"(, "device": )" << std::quoted(device)
          << R"(, "ranks": )" << ranks << R"(, "length": )" << entry.values
          << R"(, "microseconds": )" << ours << R"(, "peer": )" << std::quoted(entry.peer)
          << R"(, "peer_microseconds": )" << theirs << R"(, "speed_up": )" << theirs / ours
          << R"(, "peer_target": )" << (entry.target > 0 ? std::to_string(entry.target) : "null")
          << R"(, "missed": )" << std::boolalpha << missed << "}\n";
  }

  bool _prints;
  std::ofstream _json;
};

/// The sequence is a function of the index, so any rank can make any part of it.
float value_at(int64_t index) { return test::random(index).value<float>(); }

test::buffer<float> make_values(int64_t first, int64_t count) {
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = value_at(first + i);
  return test::buffer(values);
}

template <class Op>
float one_call(int64_t count, const Op& op) {
  return lf::reduce(lf::cpu{}, lf::generate(count, [](int64_t i) { return value_at(i); }), op);
}

template <class Op>
void over_ranks(table& out, const std::string& name, int64_t count, double target, const Op& op,
                MPI_Op plain) {
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto values = make_values(rank * count, count);
  const float expected = one_call(ranks * count, op);
  const auto theirs = [&] {
    float result = lf::reduce(executor(), values.view(), op);
    MPI_Allreduce(MPI_IN_PLACE, &result, 1, MPI_FLOAT, plain, MPI_COMM_WORLD);
  };
  lf::mpi world{MPI_COMM_WORLD, executor()};
  float found = 0;
  const auto ours = [&] { found = lf::reduce(world, values.view(), op); };
  const auto is_right = [&] { return found == expected; };
  const std::string peer = "a local call and MPI_Allreduce";
  out.add(MPI_COMM_WORLD, {name, peer, count, target, ours, theirs, is_right});
  if (plain != MPI_SUM) return;
  world.offset = rank * count;
  out.add(MPI_COMM_WORLD, {name + ", offset given", peer, count, target, ours, theirs, is_right});
}

/// One row a rank. A GPU's peer would need an MPI that reads its memory.
[[maybe_unused]] void all_reduce(table& out, const std::string& name, int64_t count,
                                 double target) {
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::vector<float> all = make_values(0, ranks * count).read();
  std::vector<float> found(count), expected(count);
  const lf::cpu one{.threads = 1};
  lf::reduce_axes(one, lf::view(all.data(), {ranks, count}), {0}, lf::sum, expected);
  const float* const mine = &all[rank * count];
  const auto ours = [&] {
    lf::reduce_axes(lf::mpi{MPI_COMM_WORLD, one}, lf::view(mine, {1, count}), {0}, lf::sum, found);
  };
  const auto theirs = [&] {
    MPI_Allreduce(mine, found.data(), static_cast<int>(count), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  };
  out.add(MPI_COMM_WORLD,
          {name, "MPI_Allreduce", count, target, ours, theirs, [&] { return found == expected; }});
}

/// Columns of 512 MiB, in chunks of 32 rows and of 31, by an accumulator that has been in use.
template <class Op>
void down_columns(table& out, const std::string& name, const Op& op) {
  constexpr int64_t rows = 256, columns = 1 << 19;
  const auto values = make_values(0, rows * columns);
  const test::buffer<float> found(columns), expected(columns);
  const auto slice = [&](int64_t first, int64_t count) {
    return lf::view<const float>(values.data() + first * columns, {count, columns});
  };
  const auto whole = [&] {
    lf::reduce_axes(executor(), slice(0, rows), {0}, op, expected.view());
    wait();
  };
  whole();
  for (const int64_t chunk : {32, 31}) {
    // Only its first pass gives the one call's results. The timed ones go on from there.
    lf::axes_accumulator<float, Op> total{op, {0}};
    const auto stream = [&] {
      for (int64_t done = 0; done < rows; done += chunk) {
        total.add(executor(), slice(done, std::min(chunk, rows - done)));
      }
      total.result(executor(), found.view());
      wait();
    };
    out.add(MPI_COMM_NULL,
            {name + " of 2^19 columns, in chunks of " + std::to_string(chunk) + " rows", "one call",
             rows * columns, chunk == 32 ? 0.7 : 0, stream, whole,
             [&] { return found.read() == expected.read(); }});
  }
}

void over_chunks(table& out) {
  constexpr int64_t count = 1 << 26, mebibyte = 1 << 18;
  const auto values = make_values(0, count);
  const auto whole = [&] { return lf::reduce(executor(), values.view(), lf::sum); };
  const auto add = [&](const char* name, double target, int64_t first_chunk, int64_t chunk) {
    float found = 0;
    const auto stream = [&] {
      sums total;
      for (int64_t next = first_chunk; total.size() < count; next = chunk) {
        total.add(executor(), values.view(total.size(), std::min(next, count - total.size())));
      }
      found = total.result();
    };
    out.add(MPI_COMM_NULL,
            {name, "one call", count, target, stream, whole, [&] { return found == whole(); }});
  };
#if !defined(LF_HAS_GPU)
  add("sum of 256 MiB in chunks of 1 MiB", 0.9, mebibyte, mebibyte);
  add("sum of 256 MiB in chunks of 1 MiB less a value", 0.9, mebibyte - 1, mebibyte - 1);
#endif
  add("sum of 256 MiB in chunks of 64 MiB", 0, 64 * mebibyte, 64 * mebibyte);
  add("sum of 256 MiB as 1 value and the rest", 0, 1, count);
  down_columns(out, "sum", lf::sum);
  down_columns(out, "skip_nan(mean)", lf::skip_nan(lf::mean));
  down_columns(out, "variance", lf::variance);
}

}  // namespace

int main(int argc, char** argv) try {
#if defined(LF_HAS_GPU)
  if (!lf::gpu::available()) {
    std::puts("The GPU's benchmarks of ranks and chunks are skipped: there is no GPU.");
    return 0;
  }
#endif
  char** const json = std::find(argv, argv + argc, std::string_view("--json"));
  if (json == argv + argc - 1) throw std::invalid_argument("--json needs the name of a file");
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  table out(rank, json == argv + argc ? nullptr : json[1]);
  over_ranks(out, "sum of 2^24 values a rank", 1 << 24, 1 / 1.1, lf::sum, MPI_SUM);
  over_ranks(out, "sum of 2^24 - 1 values a rank", (1 << 24) - 1, 1 / 1.1, lf::sum, MPI_SUM);
  over_ranks(out, "sum of 1,000 values a rank", 1000, 0.5, lf::sum, MPI_SUM);
  over_ranks(out, "max of 1,000 values a rank", 1000, 0, lf::max, MPI_MAX);
#if !defined(LF_HAS_GPU)
  all_reduce(out, "sum of a row a rank, 2^22 outputs", 1 << 22, 1 / 1.5);
  all_reduce(out, "sum of a row a rank, 2^15 outputs", 1 << 15, 0);
  all_reduce(out, "sum of a row a rank, 256 outputs", 256, 1 / 3.0);
#endif
  MPI_Finalize();  // A rank that waited in MPI would keep a core busy.
  if (rank == 0) over_chunks(out);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
