// Each of the library's kernels and each operator, once, for a GPU's compiler. Nothing here runs.
// It needs no test framework, so that a compiler with only HIP's headers can take it too.
#include <lanefold/lanefold.hpp>

namespace lf = lanefold;

namespace every_kernel {

/// The rows, columns, threads and both pieces kernels.
void along_axes(const lf::gpu& gpu, const lf::view<const lf::bfloat16>& in,
                const lf::view<float>& out) {
  lf::reduce_axes(gpu, in, {0}, lf::sum, out);
}

void in_segments(const lf::gpu& gpu, lf::view<const bool, 1> keep, lf::view<const float, 1> in,
                 lf::view<const int, 1> offsets, lf::view<float, 1> out) {
  lf::reduce_segments(gpu, lf::where(keep, in), offsets, lf::max, out);
}

/// The workers of exact sums.
double whole(const lf::gpu& gpu, lf::view<const float, 1> floats,
             lf::view<const double, 1> doubles) {
  return lf::reduce(gpu, floats, lf::exact_sum) + lf::reduce(gpu, doubles, lf::exact_sum);
}

void for_each_value(const lf::gpu& gpu, const lf::view<const float>& in,
                    const lf::view<float>& out) {
  lf::exclusive_scan(gpu, in, lf::sum, out);
  lf::reduce_windows(gpu, in, {.size = 3}, lf::max, out);
}

/// The kernels that sort, and that of buckets.
void by_key(const lf::gpu& gpu, const lf::view<const float>& in, lf::view<const int, 1> keys,
            const lf::view<float>& best, const lf::view<std::int64_t>& places) {
  lf::reduce_by_key(gpu, in, keys, lf::argmax, lf::outputs(best, places));
}

/// The forest kernel.
float in_chunks(const lf::gpu& gpu, lf::view<const float, 1> chunk) {
  lf::accumulator<float, decltype(lf::sum)> total;
  total.add(gpu, chunk);
  return total.result();
}

/// The joins kernel, and the copies of states.
void from_states(const lf::gpu& gpu, const lf::axes_accumulator<float, decltype(lf::argmax)>& all,
                 const lf::view<std::int64_t>& places) {
  all.result(gpu, lf::outputs(lf::discard, places));
}

struct in_groups {
  const double* values;
  double* out;
  std::int64_t* counts;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    const double x = values[t.index()];
    const auto [at, ends, spread, length, total] =
        lf::reduce(lf::split<2>(t.wave()), x,
                   lf::fuse(lf::argmin, lf::minmax, lf::stddev, lf::norm2, lf::logsumexp));
    const auto [bits, nonzero, product] = lf::reduce(
        t.wave(), static_cast<int>(x), lf::fuse(lf::bit_xor, lf::count_nonzero, lf::prod));
    const auto [weighed, together] =
        lf::reduce(t.wave(), lf::pair<double, float>{x, 2},
                   lf::fuse(lf::weighted(lf::fuse(lf::variance, lf::logsumexp)), lf::correlation));
    const auto [final_value, magnitudes] = lf::reduce(t.wave(), x, lf::fuse(lf::last, lf::norm1));
    const auto lanes = lf::simd<double, 4>::load(values);
    const auto first = lf::fold([](double left, double /*right*/) { return left; });
    out[t.index()] =
        at.value + ends.max + spread + length + total + lf::get<0>(weighed) + lf::get<1>(weighed) +
        together + final_value + magnitudes + static_cast<double>(bits + nonzero + product) +
        lf::reduce(t.block(), lf::view(values, 999), lf::mean) +
        lf::reduce(t.template block<256>(), x, lf::sum_squares) + lf::reduce(lanes, lf::max_abs) +
        lf::reduce(lanes, first) + lf::shuffle_up(t.wave(), x, 1) +
        lf::exclusive_scan(t.block(), x, lf::sum) + lf::scan(lanes, lf::max)[2];
    lf::atomic_add(counts, 1);
    lf::atomic_min(counts + 1, bits);
  }
};

void in_a_kernel(const lf::gpu& gpu, const in_groups& kernel) { lf::launch(gpu, 1, 256, kernel); }

}  // namespace every_kernel
