// The excerpts of docs/guide.md, docs/operators.md and docs/mpi.md, and the whole-array calls of
// docs/migrating.md, run and checked.
#include "targets.hpp"

using example::require;

struct reciprocal {
  LF_HOST_DEVICE double operator()(std::int64_t i) const {
    return 1 / (static_cast<double>(i) + 1);
  }
};

template <class Executor>
void tour(const Executor& executor) {
  const example::vector<float> values{3, 1, 4, 1, 5, 9};
  const example::vector<char> keep{1, 0, 1, 0, 1, 0};
  const example::vector<int> offsets{0, 2, 2, 6};
  example::vector<float> three(3);
  example::vector<float> best(2);
  example::vector<int> where(2);

  const float total = lf::reduce(executor, values, lf::sum, 100);
  const float kept = lf::reduce(executor, lf::where(keep, values), lf::mean);
  const float product = lf::reduce(executor, lf::zip(values, values), lf::dot);
  const double harmonic = lf::reduce(executor, lf::generate(2, reciprocal{}), lf::sum);
  require(total == 123 && kept == 4 && product == 133 && harmonic == 1.5, "whole arrays");

  const lf::view matrix(values.data(), {2, 3});
  lf::reduce_axes(executor, matrix, {0}, lf::sum, three);
  lf::reduce_axes(executor, matrix, {-1}, lf::argmax, lf::outputs(best, where));
  example::wait(executor);
  require(three[2] == 13 && best[1] == 9 && where[1] == 2, "axes");

  const example::vector<int> cuts{0, 2, 3};
  example::vector<float> four(4);
  lf::reduce_segments(executor, matrix, cuts, {.axis = 1}, lf::max, lf::view(four.data(), {2, 2}));
  example::wait(executor);
  require(four == example::vector<float>{3, 4, 5, 9}, "segments along an axis");

  lf::reduce_segments(executor, values, offsets, lf::sum, three);
  example::wait(executor);
  require(three[0] == 4 && three[1] == 0 && three[2] == 19, "segments");

  const std::vector years{lf::view(values.data(), {1, 3}), lf::view(values.data() + 3, {1, 3})};
  lf::axes_accumulator<float, decltype(lf::sum)> totals{lf::sum, {0}};
  for (const auto& year : years) totals.add(executor, year);
  totals.result(executor, three);
  example::wait(executor);
  require(three == example::vector<float>{4, 6, 13}, "many outputs over chunks");

  const auto left = lf::variance.lift(1.0F, 0);
  const auto both = lf::variance.combine(left, lf::variance.lift(3.0F, 1));
  const float spread = lf::variance.finish(both);
  require(spread == 1, "states");

  const std::vector<float> heights{1, 2, 4}, areas{2, 1, 5};
  const auto op = lf::weighted(lf::fuse(lf::mean, lf::variance));
  const auto [average, scatter] = lf::reduce(lf::cpu{}, lf::zip(heights, areas), op);
  require(average == 3 && scatter > 1.74F && scatter < 1.76F, "weights");
}

/// Associative, and not commutative.
struct last_nonzero {
  LF_HOST_DEVICE float operator()(float a, float b) const { return b != 0 ? b : a; }
};

struct negate {
  LF_HOST_DEVICE float operator()(float x) const { return -x; }
};

template <class Executor>
void migrating(const Executor& gpu) {
  const example::vector<float> values{3, 1, 4, 1, 5, 0};
  const example::vector<int> cuts{0, 2, 6};
  example::vector<float> results(6);
  example::vector<std::int64_t> place(1);
  const float* const in = values.data();
  const int* const offsets = cuts.data();
  float* const out = results.data();
  std::int64_t* const index = place.data();
  const int n = 6, k = 2, length = 3;
  const float init = 7;
  const last_nonzero op;
  const negate f;
  const auto result = [&](int i = 0) {
    example::wait(gpu);
    return out[i];
  };

  lf::reduce_into(gpu, lf::view(in, n), lf::sum, out);
  require(result() == 14 && lf::reduce(gpu, lf::view(in, n), lf::sum) == 14, "Sum");
  lf::reduce_into(gpu, lf::view(in, n), lf::sum, out, init);
  require(result() == 21, "Sum with an init");
  lf::reduce_into(gpu, lf::view(in, n), lf::argmin, lf::outputs(out, index));
  require(result() == 0 && *index == 5, "ArgMin");
  lf::reduce_into(gpu, lf::view(in, n), lf::max, out);
  require(result() == 5, "Max");
  lf::reduce_into(gpu, lf::view(in, n), lf::map(f, lf::fold(op)), out, init);
  require(result() == -5, "TransformReduce");
  lf::reduce_into(gpu, lf::view(in, n), lf::fold(op), out, init);
  require(result() == 5, "Reduce");
  lf::scan(gpu, lf::view(in, n), lf::sum, lf::view(out, n));
  require(result(2) == 8, "InclusiveSum");
  lf::exclusive_scan(gpu, lf::view(in, n), lf::fold(op), lf::view(out, n), init);
  require(result(0) == 7 && result(3) == 4, "ExclusiveScan");

  lf::reduce_segments(gpu, lf::view(in, n), lf::view(offsets, k + 1), lf::sum, lf::view(out, k));
  require(result(0) == 4 && result(1) == 10, "ragged segments");
  lf::reduce_axes(gpu, lf::view(in, {k, length}), {1}, lf::sum, lf::view(out, k));
  require(result(0) == 8 && result(1) == 6, "equal segments");
}

int main() {
  return example::run_whole_arrays([](const auto& executor) {
    tour(executor);
    migrating(executor);
  });
}
