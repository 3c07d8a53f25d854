// Timing one `reduce_axes` over a dense array.
#pragma once

#include <algorithm>

#include "harness.hpp"

namespace bench {

/// Checks a few outputs against the CPU's bits for their values alone, and times the call.
template <class T, class Op>
measurement time_axes(harness& h, const std::string& name, const std::vector<int64_t>& shape,
                      const std::vector<int>& axes, const Op& op, double target) {
  using result = lf::result_t<Op, T>;
  h.fill<T>();
  const lf::view<const T> mirror(h.on_host<T>(), shape);
  std::vector<int64_t> extents[2], strides[2];  // kept, then reduced
  for (int axis = 0; axis < mirror.rank(); ++axis) {
    const auto side = std::count(axes.begin(), axes.end(), axis);
    extents[side].push_back(mirror.extent(axis));
    strides[side].push_back(mirror.stride(axis));
  }
  const lf::view<result> output(h.output<result>(), extents[0]);
  const launch work = [&](int copy) {
    lf::reduce_axes(h.gpu, lf::view<const T>(h.input<T>(copy), shape), axes, op, output);
  };

  h.run_once<result>(work, output.size());
  const int64_t samples = std::clamp<int64_t>(output.size() / 64, 1, 5);
  for (int64_t sample = 1; sample <= samples; ++sample) {
    const int64_t index = (output.size() - 1) * sample / samples;
    const T* first = h.on_host<T>();
    for (int64_t rest = index, axis = std::ssize(extents[0]) - 1; axis >= 0; --axis) {
      first += rest % extents[0][axis] * strides[0][axis];
      rest /= extents[0][axis];
    }
    const auto expected =
        lf::reduce(lf::cpu{}, lf::view<const T>(first, extents[1], strides[1]), op);
    require(same_bits(h.result<result>(index), expected), name);
  }
  return {.name = name,
          .bytes = static_cast<double>(mirror.size() * sizeof(T) + output.size() * sizeof(result)),
          .seconds = h.time(work, 3, 2),
          .ceiling_target = target};
}

}  // namespace bench
