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
    return "(" + std::to_string(rows) + ", " + std::to_string(columns) + "), axis " +
           std::to_string(axis);
  }
  template <class T>
  lf::view<T> of(T* data) const {
    return {data, {rows, columns}};
  }
};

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
  const launch copy = [&](int k) {
    check(cudaMemcpyAsync(h.output<T>(), h.input<T>(k), bytes, cudaMemcpyDeviceToDevice,
                          h.gpu.stream()));
  };
  h.report(
      {name, 2.0 * static_cast<double>(bytes), h.time(ours), "a copy", h.time(copy), 0, target});
}

template <class T>
launch running_sum(harness& h, matrix shape) {
  return [&h, shape](int k) {
    lf::scan(h.gpu, shape.of(h.input<T>(k)), {.axis = shape.axis}, lf::sum,
             shape.of(h.output<T>()));
  };
}

template <class T>
void scan(harness& h, const std::string& type, matrix shape, double target) {
  const std::string name = "scan: sum " + type + " " + shape.name();
  if (h.wants(name))
    compare<T>(h, name, shape, lf::sum, shape.length(), running_sum<T>(h, shape), target);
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
void windows(harness& h, const std::string& kind, const Op& op, double share_of_target) {
  for (const matrix shape : {matrix{1, gib / 4, 1}, matrix{16384, 16384, 0}}) {
    for (const int64_t size : {7, 32, 365}) {
      const std::string name =
          "windows: " + kind + " of " + std::to_string(size) + ", " + shape.name();
      const launch ours = [&](int k) {
        lf::reduce_windows(h.gpu, shape.of(h.input<float>(k)), {.size = size, .axis = shape.axis},
                           op, shape.of(h.output<float>()));
      };
      if (h.wants(name))
        compare<float>(h, name, shape, op, size, ours, (size <= 32 ? 0.7 : 0.4) * share_of_target);
    }
  }
}

}  // namespace

void scans(harness& h) {
  beside_cub(h);
  scan<float>(h, "float32", {16384, 16384, 1}, 0.75);
  scan<float>(h, "float32", {16384, 16384, 0}, 0.7);
  scan<float>(h, "float32", {1 << 22, 50, 1}, 0.7);
  scan<float>(h, "float32", {1 << 26, 3, 0}, 0.6);
  for (const int64_t length : {3, 33, 1001, 100'003}) {
    scan<double>(h, "float64", {gib / 8 / length, length, 1}, 0.5);
    scan<double>(h, "float64", {length, gib / 8 / length, 0}, 0.5);
  }
  windows(h, "sum", lf::sum, 1);
  windows(h, "mean", lf::mean, 1);
  windows(h, "max", lf::max, 1);
  windows(h, "variance", lf::variance, 0.5);
}

}  // namespace bench
