// What the GPU benchmarks share: random inputs, timing, and the read ceiling.
#pragma once

#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <lanefold/lanefold.hpp>

#include "report.hpp"

namespace lf = lanefold;

namespace bench {

using std::int64_t;

inline constexpr int64_t gib = int64_t{1} << 30;

inline void check(cudaError_t status) { lf::detail::runtime::check(status, "in a benchmark"); }

/// How random values are drawn. A `magnitude` is a normal value less its sign, so it can be a
/// weight.
enum class spread { normal, magnitude, every_exponent };

/// Launches the work on copy 0 or 1 of the input.
using launch = std::function<void(int copy)>;

class harness {
 public:
  harness(std::string filter, const std::string& json_path);

  /// Whether the command line asks for this case.
  bool wants(const std::string& name) const;

  /// Fills both copies of the input and its host mirror with 1 GiB and a little of random `T`.
  template <class T>
  void fill(spread how = spread::normal);
  /// The two copies take turns, so that no input is still in L2.
  template <class T>
  const T* input(int copy) const {
    return reinterpret_cast<const T*>(_copies[copy]);
  }
  template <class T>
  const T* on_host() const {
    return reinterpret_cast<const T*>(_mirror);
  }
  /// 2 GiB for results, and 1 GiB for offsets and the peers' scratch.
  template <class T>
  T* output() const {
    return reinterpret_cast<T*>(_output);
  }
  void* spare() const { return _spare; }

  /// Poisons `count` results, and runs the work once.
  template <class T>
  void run_once(const launch& work, int64_t count = 1) const {
    check(cudaMemsetAsync(_output, 0xa5, count * sizeof(T), gpu.stream()));
    work(0);
  }
  template <class T>
  T result(int64_t index = 0) const {
    T value;
    gpu.wait();
    check(cudaMemcpy(&value, output<T>() + index, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
  }

  /// The median time of one launch, over several batches.
  double time(const launch& work, int batches = 5, int launches = 4) const;
  void report(const measurement& row) { _reporter->add(row); }

  lf::gpu gpu;

 private:
  double _measure_ceiling();

  std::string _filter;
  char* _copies[2] = {};
  char* _mirror = nullptr;
  char* _output = nullptr;
  char* _spare = nullptr;
  std::string _filled;
  std::optional<reporter> _reporter;
};

/// Whether two results have the same bits, padding aside.
template <class T>
bool same_bits(const T& a, const T& b) {
  if constexpr (lf::detail::part_count<T> > 0) {
    bool all = true;
    lf::detail::for_each_index<lf::detail::part_count<T>>(
        [&]<int I>(lf::detail::constant<I>) { all &= same_bits(lf::get<I>(a), lf::get<I>(b)); });
    return all;
  } else {
    return std::memcmp(&a, &b, sizeof(T)) == 0;
  }
}

inline void require(bool right, const std::string& name) {
  if (!right) throw std::runtime_error(name + ": the result is wrong");
}

void whole_arrays(harness& h);
void sizes(harness& h);
void element_types(harness& h);
void statistics(harness& h);
void two_arrays(harness& h);
void groups(harness& h);
void layers(harness& h);
void axes(harness& h);
void scans(harness& h);
void sweep(harness& h);
void segments(harness& h);

}  // namespace bench
