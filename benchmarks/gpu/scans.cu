// Scans and moving windows, beside CUB's scan or a copy.
#include <cub/device/device_scan.cuh>

#include "harness.hpp"

namespace bench {
namespace {

/// A row-major matrix, and the axis to go along.
struct matrix {
  int64_t rows;
  int64_t columns;
  int axis;

  int64_t size() const { return rows * columns; }
  int64_t length() const { return axis == 0 ? rows : columns; }
  int64_t stride() const { return axis == 0 ? columns : 1; }
  std::string name() const {
    return std::string("(") + std::to_string(rows) + ", " + std::to_string(columns) + "), axis " +
           std::to_string(axis);
  }
  template <class T>
  lf::view<T> of(T* data) const {
    return {data, {rows, columns}};
  }
};

launch copying(harness& h, std::size_t bytes) {
  return [&h, bytes](int k) {
    check(cudaMemcpyAsync(h.output<char>(), h.input<char>(k), bytes, cudaMemcpyDeviceToDevice,
                          h.gpu.stream()));
  };
}

/// Times `ours` beside a copy, once its last output is that of the last `count` values alone.
template <class T, class Op>
void compare(harness& h, const std::string& name, matrix shape, const Op& op, int64_t count,
             const launch& ours, double target) {
  const int64_t last = shape.size() - 1;
  h.fill<T>();
  h.run_once<T>(ours, shape.size());
  const lf::view values(h.on_host<T>() + last - (count - 1) * shape.stride(), {count},
                        {shape.stride()});
  require(same_bits(h.result<T>(last), static_cast<T>(lf::reduce(lf::cpu{}, values, op))), name);
  const std::size_t bytes = shape.size() * sizeof(T);
  h.report({name, 2.0 * static_cast<double>(bytes), h.time(ours), "a copy",
            h.time(copying(h, bytes)), 0, target});
}

template <class T>
launch running_sum(harness& h, matrix shape) {
  return [&h, shape](int k) {
    lf::scan(h.gpu, shape.of(h.input<T>(k)), {.axis = shape.axis}, lf::sum,
             shape.of(h.output<T>()));
  };
}

template <class T>
void scan(harness& h, const std::string& title, matrix shape, double target) {
  const std::string name = title + " " + shape.name();
  if (h.wants(name))
    compare<T>(h, name, shape, lf::sum, shape.length(), running_sum<T>(h, shape), target);
}

template <class T>
void sweep_lengths(harness& h, const std::string& type) {
  for (const int64_t length : {3, 33, 1001, 100'003}) {
    const int64_t others = gib / sizeof(T) / length;
    scan<T>(h, "scan sweep: " + type, {others, length, 1}, 0.5);
    scan<T>(h, "scan sweep: " + type, {length, others, 0}, 0.5);
  }
}

/// y[i] = a[i] y[i - 1] + b[i]. A state is such a map, and maps compose.
struct recurrence {
  using map = lf::pair<float, float>;

  __host__ __device__ static map lift(map x, int64_t /*index*/) { return {x.first / 8, x.second}; }
  __host__ __device__ static map combine(map left, map right) {
    return {left.first * right.first, fmaf(left.second, right.first, right.second)};
  }
  __host__ __device__ static float finish(map all) { return all.second; }
};

void linear_recurrence(harness& h) {
  const std::string name = "scan: a linear recurrence of two float32 arrays";
  if (!h.wants(name)) return;
  constexpr int64_t size = gib / 8;
  const auto halves = [](const float* data) {
    return lf::zip(lf::view(data, size), lf::view(data + size, size));
  };
  const launch ours = [&](int k) {
    lf::scan(h.gpu, halves(h.input<float>(k)), recurrence{}, lf::view(h.output<float>(), size));
  };
  h.fill<float>();
  h.run_once<float>(ours, size);
  const float last = lf::reduce(lf::cpu{}, halves(h.on_host<float>()), recurrence{});
  require(same_bits(h.result<float>(size - 1), last), name);
  constexpr std::size_t bytes = 3 * size * sizeof(float);
  h.report({name, bytes, h.time(ours), "a copy", h.time(copying(h, bytes / 2)), 0, 0.6});
}

void beside_cub(harness& h) {
  const std::string name = "scan: sum float32, one dimension";
  if (!h.wants(name)) return;
  const matrix line{1, gib / 4, 1};
  const launch ours = running_sum<float>(h, line);
  compare<float>(h, name, line, lf::sum, line.length(), ours, 0);
  const launch theirs = [&](int k) {
    std::size_t room = gib;
    check(cub::DeviceScan::InclusiveSum(h.spare(), room, h.input<float>(k), h.output<float>(),
                                        static_cast<int>(line.size()), h.gpu.stream()));
  };
  h.report({name, 2.0 * gib, h.time(ours), "CUB", h.time(theirs), 0, 0.97});
}

template <class Op>
void window(harness& h, const std::string& kind, const Op& op, matrix shape, int64_t size,
            double target) {
  const std::string name = "windows: " + kind + " of " + std::to_string(size) + ", " + shape.name();
  const launch ours = [&](int k) {
    lf::reduce_windows(h.gpu, shape.of(h.input<float>(k)), {.size = size, .axis = shape.axis}, op,
                       shape.of(h.output<float>()));
  };
  if (h.wants(name)) compare<float>(h, name, shape, op, size, ours, target);
}

template <class Op>
void windows(harness& h, const std::string& kind, const Op& op, double share_of_target) {
  for (const matrix shape : {matrix{1, gib / 4, 1}, matrix{16384, 16384, 0}}) {
    for (const int64_t size : {7, 32, 365}) {
      window(h, kind, op, shape, size, (size <= 32 ? 0.7 : 0.4) * share_of_target);
    }
  }
}

}  // namespace

void scans(harness& h) {
  beside_cub(h);
  scan<float>(h, "scan: sum float32", {16384, 16384, 1}, 0.75);
  scan<float>(h, "scan: sum float32", {16384, 16384, 0}, 0.7);
  scan<float>(h, "scan: sum float32", {1 << 22, 50, 1}, 0.7);
  scan<float>(h, "scan: sum float32", {1 << 26, 3, 0}, 0.6);
  linear_recurrence(h);
  sweep_lengths<float>(h, "float32");
  sweep_lengths<lf::bfloat16>(h, "bfloat16");
  sweep_lengths<double>(h, "float64");
  windows(h, "sum", lf::sum, 1);
  for (const int64_t size : {1000, 10'000, 1'000'000}) {
    window(h, "sum", lf::sum, {1, gib / 4, 1}, size, size <= 1024 ? 0.4 : 0);
  }
  windows(h, "mean", lf::mean, 1);
  windows(h, "max", lf::max, 1);
  windows(h, "variance", lf::variance, 0.5);
}

}  // namespace bench
