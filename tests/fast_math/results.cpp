// The bits of every floating-point operator, on data that fast-math gets wrong. It is compiled
// with and without that option, as the function that RESULTS names.
#include <string>
#include <vector>

#include <lanefold/lanefold.hpp>

#include "support/buffer.hpp"

namespace lf = lanefold;

/// From main.cpp, which is always strict.
std::vector<std::vector<float>> float_inputs();
std::vector<std::vector<double>> double_inputs();
void append_bits(std::string& text, const void* object, std::size_t size);

namespace {

template <class Result>
void append(std::string& text, const Result& result) {
  if constexpr (constexpr int parts = lf::detail::part_count<Result>; parts > 0) {
    lf::detail::for_each_index<parts>(
        [&](auto part) { append(text, lf::get<decltype(part)::value>(result)); });
  } else {
    append_bits(text, &result, sizeof result);
  }
}

template <class T, class Op>
struct reduce_lanes {
  const T* values;
  Op op;
  lf::result_t<Op, T>* out;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread /*t*/) const {
    const auto lanes = lf::simd<T, 8>::load(values);
    out[0] = lf::reduce(lanes, op);
    out[1] = lf::reduce(lf::where(lf::mask<8>::first(4), lanes), op);
  }
};

#if defined(LF_HAS_GPU)
using executor = lf::gpu;
#else
using executor = lf::cpu;
#endif

/// Adds a line for each input: the results of all of it, of none, and in a simd.
template <class T, class Op>
void reduce_each(std::string& text, const std::vector<std::vector<T>>& inputs, const Op& op) {
  const executor on;
  for (const std::vector<T>& input : inputs) {
    const test::buffer<T> values(input);
    append(text, lf::reduce(on, values.view(), op));
    append(text, lf::reduce(on, values.view(0, 0), op));
    const test::buffer<lf::result_t<Op, T>> found(2);
    const reduce_lanes<T, Op> in_lanes{values.data(), op, found.data()};
#if defined(LF_HAS_GPU)
    lf::launch(on, 1, 1, in_lanes);
#else
    in_lanes(0);
#endif
    for (const auto& result : found.read()) append(text, result);
    text += '\n';
  }
}

/// Adds a line for each input, taken as complex numbers: the results of its two columns, converted.
void reduce_columns(std::string& text, const std::vector<std::vector<float>>& inputs) {
  const executor on;
  for (const std::vector<float>& input : inputs) {
    const test::buffer<float> values(input);
    const lf::view columns(reinterpret_cast<const lf::complex<float>*>(values.data()),
                           {values.size() / 4, 2});
    const test::buffer<lf::tuple<lf::complex<double>, lf::bfloat16>> found(2);
    lf::reduce_axes(on, columns, {0}, lf::fuse(lf::prod, lf::norm2), found.view());
    for (const auto& result : found.read()) append(text, result);
    text += '\n';
  }
}

/// Adds a line for each input: the results of its two halves, side by side.
void reduce_pairs(std::string& text, const std::vector<std::vector<float>>& inputs) {
  const auto op = lf::fuse(lf::covariance(1), lf::correlation,
                           lf::weighted(lf::fuse(lf::mean, lf::variance, lf::logsumexp)));
  for (const std::vector<float>& input : inputs) {
    const test::buffer<float> values(input);
    const auto half = values.size() / 2;
    append(text,
           lf::reduce(executor{},
                      lf::zip(lf::view(values.data(), half), lf::view(values.data() + half, half)),
                      op));
    text += '\n';
  }
}

}  // namespace

std::string RESULTS() {
  std::string text;
  const auto floats = float_inputs();
  reduce_each(text, floats,
              lf::fuse(lf::mean, lf::prod, lf::stddev(1), lf::norm2, lf::logsumexp, lf::exact_sum));
  reduce_each(text, floats,
              lf::fuse(lf::minmax, lf::argmax, lf::any, lf::sum_squares,
                       lf::skip_nan(lf::fuse(lf::sum, lf::min, lf::argmin))));
  reduce_each(text, double_inputs(), lf::fuse(lf::max, lf::variance, lf::norm2, lf::logsumexp));
  reduce_columns(text, floats);
  reduce_pairs(text, floats);
  return text;
}
