// Whole arrays.
#include <benchmark/benchmark.h>

#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "harness.hpp"
#include "particles.hpp"

namespace bench {
namespace {

template <class T>
constexpr int64_t size_of = input_bytes / sizeof(T);

/// `known` keeps the reference's result for the next case of the same input.
template <class Input, class Op, class Result>
contest whole(const Input& input, const Op& op, int64_t size, int threads,
              const std::shared_ptr<std::optional<Result>>& known) {
  const auto result = std::make_shared<Result>();
  const auto check = [=] {
    const auto source = lf::detail::source_of(input);
    if (!*known) *known = reference(op, size, [&](int64_t i) { return source[i]; });
    return equal(*result, **known);
  };
  return {nullptr, 0, 0, [=] { *result = lf::reduce(lf::cpu{.threads = threads}, input, op); },
          check};
}

using float_peer = std::function<void(const float*, int64_t, int)>;
using float_peers = std::vector<std::pair<std::string, float_peer>>;

template <class T>
void add_input(contest& entry, const T* data, int64_t size, int threads, const float_peers& peers) {
  entry.input = data;
  entry.bytes_read = size * int64_t{sizeof(T)};
  for (const auto& [label, run] : peers) {
    entry.peers.push_back({label, [=, run = run] { run(random_array<float>(), size, threads); }});
  }
}

template <class T, class Op>
void add_array(const std::string& name, double target, std::initializer_list<int> thread_counts,
               const Op& op, const float_peers& peers = {}, const T* (*array)() = random_array<T>) {
  const auto known = std::make_shared<std::optional<lf::result_t<Op, T>>>();
  for (const int count : thread_counts) {
    add_case(name, target, count, [=](int threads) {
      const T* const data = array();
      contest entry = whole(lf::view(data, size_of<T>), op, size_of<T>, threads, known);
      add_input(entry, data, size_of<T>, threads, peers);
      return entry;
    });
  }
}

/// Finite values of every exponent, which cancel so that their sum is finite too.
template <class T>
const T* every_exponent() {
  using format = lf::detail::format<T>;
  auto* const values = static_cast<T*>(scratch_array());
  for (int64_t i = 0; i < size_of<T> / 2; ++i) {
    const auto bits = static_cast<typename format::bits>(random_bits(i));
    values[i] = std::bit_cast<T>(bits % format::infinity | (bits & format::sign));
    values[i + size_of<T> / 2] = i == 0 ? 1 : -values[i];
  }
  return values;
}

const float* some_nans() {
  auto* const values = static_cast<float*>(scratch_array());
  const float* const normal = random_array<float>();
  for (int64_t i = 0; i < size_of<float>; ++i) {
    values[i] = random_bits(~i) % 16 == 0 ? NAN : normal[i];
  }
  return values;
}

template <class Op>
void add_in_cache(const std::string& name, double target, const Op& op) {
  add_case(name, target, 1, [=](int threads) {
    constexpr int64_t bytes = 512 << 10, size = bytes / 4;
    const float* const data = random_array<float>();
    const auto sum = std::make_shared<float>();
    return contest{
        data,
        bytes,
        0,
        [=] { *sum = lf::reduce(lf::cpu{.threads = threads}, lf::view(data, size), op); },
        [=] { return std::abs(*sum - std::accumulate(data, data + size, 0.0)) < 0.01; },
        {{"Eigen", [=] { eigen_sum(data, size, threads); }}},
        [=] { benchmark::DoNotOptimize(unrolled_sum(data, size)); }};
  });
}

/// With all threads lanefold takes as many as it finds worth waking, as it does by default.
void add_sizes(const float_peers& peers) {
  for (const int count : {1, 0}) {
    for (int64_t size = 1 << 8; size <= size_of<float>; size *= 4) {
      add_case("sum of " + std::to_string(size) + " values", 0, count, [=](int threads) {
        const auto known = std::make_shared<std::optional<float>>();
        contest entry = whole(lf::view(random_array<float>(), size), lf::sum, size, count, known);
        add_input(entry, random_array<float>(), size, threads, peers);
        return entry;
      });
    }
  }
}

template <class Op>
void add_particles(const std::string& name, const Op& op) {
  add_case(name + " of 2^20 particles, against a plain loop", 1 / 1.5, 1, [=](int threads) {
    constexpr int64_t size = 1 << 20;
    auto* const all = static_cast<particle*>(scratch_array());
    const float* x = random_array<float>();
    for (int64_t i = 0; i < size; ++i, x += 4) all[i] = {x[0], x[1], x[2], std::abs(x[3])};
    contest entry = whole(lf::view(all, size), op, size, threads,
                          std::make_shared<std::optional<lf::result_t<Op, particle>>>());
    add_input(entry, all, size, threads, {});
    entry.ceiling = [=] { benchmark::DoNotOptimize(plain_loop(op, all, size)); };
    return entry;
  });
}

void add_dot() {
  add_case("dot", 0, 0, [](int threads) {
    constexpr int64_t size = size_of<float> / 2;
    const float* const data = random_array<float>();
    contest entry = whole(lf::zip(lf::view(data, size), lf::view(data + size, size)), lf::dot, size,
                          threads, std::make_shared<std::optional<float>>());
    entry.input = data;
    entry.bytes_read = input_bytes;
    return entry;
  });
}

}  // namespace

void add_whole_cases() {
  const auto both = {1, 0};
  const float_peers sums{
      {"std::reduce", standard_sum}, {"OpenMP", openmp_sum}, {"Eigen", eigen_sum}};
  add_array<float>("sum", 0.9, both, lf::sum, sums);
  add_array<float>("min", 0.9, both, lf::min, {{"OpenMP", openmp_min}, {"Eigen", eigen_min}});
  add_array<float>("max", 0.9, both, lf::max, {{"OpenMP", openmp_max}, {"Eigen", eigen_max}});
  add_array<float>("argmin", 0.9, both, lf::argmin, {{"Eigen", eigen_argmin}});
  add_array<float>("argmax", 0.9, both, lf::argmax, {{"Eigen", eigen_argmax}});
  add_array<float>("variance", 0.7, both, lf::variance);
  add_array<float>("min, max, mean and variance fused", 0.7, both,
                   lf::fuse(lf::min, lf::max, lf::mean, lf::variance));
  add_array<float>("exact_sum", 1 / 1.3, both, lf::exact_sum);
  add_array<double>("exact_sum, float64", 1 / 1.3, both, lf::exact_sum);
  add_array<float>("exact_sum, every exponent", 0, {0}, lf::exact_sum, {}, every_exponent<float>);
  add_array<double>("exact_sum, float64, every exponent", 0, {0}, lf::exact_sum, {},
                    every_exponent<double>);
  add_in_cache("sum of 512 KiB, against an unrolled loop", 0.75, lf::sum);
  add_in_cache("sum of 512 KiB in any order, against that loop", 0.95, lf::any_order(lf::sum));
  const auto add = [](float a, float b) { return a + b; };
  const auto larger = [](float a, float b) { return std::abs(a) < std::abs(b) ? b : a; };
  add_array<float>("fold of a + b", 0.75, {1}, lf::fold(add, 0));
  add_array<float>("fold of the larger magnitude", 0.75, {1}, lf::fold(larger, 0));
  add_particles("bounding box", bounding_box{});
  add_particles("centre of mass", centre_of_mass{});

  add_array<double>("sum, float64", 0, {0}, lf::sum);
  add_array<double>("argmax, float64", 0, {0}, lf::argmax);
  add_array<lf::bfloat16>("sum, bfloat16", 0, {0}, lf::sum);
  add_array<lf::bfloat16>("variance, bfloat16", 0, {0}, lf::variance);
  add_array<std::int8_t>("sum, int8", 0, {0}, lf::sum);
  add_array<std::int8_t>("argmax, int8", 0, {0}, lf::argmax);
  add_dot();
  add_array<float>("norm2", 0, {0}, lf::norm2);
  add_array<float>("logsumexp", 0, {0}, lf::logsumexp);
  add_array<float>("mean, skipping NaNs", 0, {0}, lf::skip_nan(lf::mean), {}, some_nans);
  add_array<float>("argmax, skipping NaNs", 0, {0}, lf::skip_nan(lf::argmax), {}, some_nans);
  add_array<float>("variance, skipping NaNs", 0, {0}, lf::skip_nan(lf::variance), {}, some_nans);
  add_sizes(sums);
}

}  // namespace bench
