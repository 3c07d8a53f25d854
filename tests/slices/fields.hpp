// What the tests of many outputs share: seeded arrays of several dimensions, and their slices.
#pragma once

#include "slices/slices.hpp"
#include "support/simulators.hpp"

namespace test {

/// Calls `body(executor)` with the CPU or with the GPU, real or simulated.
template <class Body>
void on_executor(bool use_gpu, const Body& body) {
#if defined(LF_HAS_GPU)
  static const lf::gpu gpu;
#else
  const one_width_sim gpu;
#endif
  use_gpu ? body(gpu) : body(lf::cpu{.threads = 3});
}

/// An array of up to four dimensions in any order of strides, and the axes to reduce.
struct field {
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  /// In rising order.
  std::vector<std::int64_t> axes;
  mirrored values;

  field(std::vector<std::int64_t> extents, std::vector<std::int64_t> reduced, random& source)
      : shape(std::move(extents)),
        strides(shape.size()),
        axes(std::move(reduced)),
        values{random_values<float>(_lay_out(source), source.bits())} {}

  static field any(random& source) {
    std::vector<std::int64_t> extents(source.between(1, 4)), reduced;
    std::int64_t room = 1 << 15;
    for (std::int64_t k = 0, start = source.between(0, 3), rank = std::ssize(extents); k < rank;
         ++k) {
      std::int64_t& extent = extents[(start + k) % rank];
      extent = source.between(source.one_in(30) ? 0 : 1,
                              std::min(room, std::int64_t{4} << source.between(0, 10)));
      room /= std::max<std::int64_t>(extent, 1);
      if (source.one_in(2) || (reduced.empty() && k + 1 == rank)) reduced.push_back(k);
    }
    return {extents, reduced, source};
  }

  std::int64_t rows() const { return shape[axes[0]]; }
  std::int64_t outputs() const { return _size(false, rows()); }
  std::vector<std::int64_t> output_shape() const {
    std::vector<std::int64_t> extents = shape;
    for (const std::int64_t k : axes) extents[k] = 1;
    return extents;
  }

  /// Rows [begin, end), in the memory of either executor.
  lf::view<const float> slice(bool use_gpu, std::int64_t begin, std::int64_t end) const {
    std::vector<std::int64_t> extents = shape;
    extents[axes[0]] = end - begin;
    const float* const data = use_gpu ? values.device.data() : values.host.data();
    return {data + (begin == end || values.host.empty() ? 0 : begin * strides[axes[0]]), extents,
            strides};
  }

  /// The reference's results of the first rows.
  template <class Op>
  auto expected(const Op& op, std::int64_t first_rows) const {
    std::vector<decltype(reference(op, values.host))> results;
    results.reserve(outputs());
    for (std::int64_t output = 0; output < outputs(); ++output) {
      results.push_back(reference(op, _size(true, first_rows), [&](std::int64_t i) {
        return values.host[_place(false, output) + _place(true, i)];
      }));
    }
    return results;
  }

  /// The results that `write(executor, output)` gives.
  template <class Result, class Write>
  std::vector<Result> results(bool use_gpu, const Write& write) const {
    std::vector<Result> on_host(outputs());
    const buffer<Result> on_device(use_gpu ? outputs() : 0);
    on_executor(use_gpu, [&](const auto& executor) {
      write(executor,
            lf::view<Result>(use_gpu ? on_device.data() : on_host.data(), output_shape()));
    });
    return use_gpu ? on_device.read() : on_host;
  }

 private:
  bool _is_reduced(std::int64_t k) const { return std::ranges::count(axes, k) != 0; }
  std::int64_t _size(bool reduced, std::int64_t first_rows) const {
    std::int64_t size = 1;
    for (std::int64_t k = 0; k < std::ssize(shape); ++k) {
      if (_is_reduced(k) == reduced) size *= k == axes[0] ? first_rows : shape[k];
    }
    return size;
  }
  std::int64_t _place(bool reduced, std::int64_t index) const {
    std::int64_t place = 0;
    for (std::int64_t k = std::ssize(shape) - 1; k >= 0; --k) {
      if (_is_reduced(k) != reduced) continue;
      place += index % shape[k] * strides[k];
      index /= shape[k];
    }
    return place;
  }
  /// Sets the strides, and returns the size of their memory.
  std::int64_t _lay_out(random& source) {
    const std::int64_t rank = std::ssize(shape), turn = source.one_in(2) ? 0 : source.between(0, 3);
    std::int64_t size = 1;
    for (std::int64_t k = rank - 1; k >= 0; --k) {
      strides[(k + turn) % rank] = size;
      size *= shape[(k + turn) % rank] + (source.one_in(4) ? 1 : 0);
    }
    return size;
  }
};

using ordered_result = decltype(reference(ordered(), std::vector<float>()));

}  // namespace test
