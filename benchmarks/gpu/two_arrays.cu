// Operators over two arrays of 512 MiB each: products, weights, covariance and a mapped loss.
#include "harness.hpp"

namespace bench {
namespace {

struct squared_difference {
  template <class T>
  __host__ __device__ T operator()(const lf::pair<T, T>& both) const {
    const T difference = both.first - both.second;
    return difference * difference;
  }
};

/// Checks `op` against the CPU's bits, and times it. The arrays are the halves of the input.
template <class T, class Op>
void over_halves(harness& h, const std::string& name, const Op& op) {
  if (!h.wants(name)) return;
  h.fill<T>(spread::magnitude);
  using result = lf::result_t<Op, lf::pair<T, T>>;
  const auto halves = [](const T* values) {
    constexpr int64_t count = gib / sizeof(T) / 2;
    return lf::zip(lf::view(values, count), lf::view(values + count, count));
  };
  const launch work = [&](int copy) {
    lf::reduce_into(h.gpu, halves(h.input<T>(copy)), op, h.output<result>());
  };
  h.run_once<result>(work);
  require(same_bits(h.result<result>(), lf::reduce(lf::cpu{}, halves(h.on_host<T>()), op)), name);
  h.report({.name = name, .bytes = gib, .seconds = h.time(work), .ceiling_target = 0.9});
}

template <class T>
void of_type(harness& h, const std::string& type) {
  over_halves<T>(h, "two arrays: dot " + type, lf::dot);
  over_halves<T>(h, "two arrays: weighted mean " + type, lf::weighted(lf::mean));
  over_halves<T>(h, "two arrays: weighted variance " + type, lf::weighted(lf::variance));
  over_halves<T>(h, "two arrays: covariance " + type, lf::covariance);
  over_halves<T>(h, "two arrays: sum of squared differences " + type,
                 lf::map(squared_difference{}, lf::sum));
}

}  // namespace

void two_arrays(harness& h) {
  of_type<float>(h, "float32");
  of_type<double>(h, "float64");
}

}  // namespace bench
