// Runs a function in every thread of blocks of many sizes, and checks what each thread returns.
#pragma once

#include <functional>
#include <numeric>

#include "support/test.hpp"

namespace test {

using sizes = std::vector<int>;

/// Full and partial waves at both widths, and wave counts that are no power of two.
inline const sizes awkward_sizes = {1, 2, 5, 31, 32, 33, 48, 64, 96, 127, 192, 320, 1000, 1024};

template <class Executor>
int wave_size(const Executor& executor) {
  if constexpr (requires { executor.wave_size(); }) {
    return executor.wave_size();
  } else {
    return executor.wave_size;
  }
}

template <class Body, class Result>
struct record_results {
  Body body;
  Result* out;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    out[t.index()] = body(t);
  }
};

/// `body(t)` of every thread of a grid of `blocks`, for each block size in turn.
template <class Result, class Executor, class Body>
std::vector<Result> results_of(const Executor& executor, const sizes& threads, const Body& body,
                               int blocks = 1) {
  const buffer<Result> out(blocks * std::accumulate(threads.begin(), threads.end(), 0));
  Result* next = out.data();
  for (const int count : threads) {
    lf::launch(executor, blocks, count, record_results<Body, Result>{body, next});
    next += std::int64_t{blocks} * count;
  }
  return out.read();
}

/// Expects every thread of a group to hold `expected(first, count)`, where the group is `count`
/// threads from rank `first`, and groups are `width` apart.
template <class Result>
void expect_in_groups(const std::vector<Result>& results, const sizes& threads, int width,
                      const std::type_identity_t<std::function<Result(int, int)>>& expected) {
  auto next = results.begin();
  for (const int size : threads) {
    std::vector<Result> wanted;
    for (int first = 0; first < size; first += width) {
      const int count = std::min(width, size - first);
      wanted.insert(wanted.end(), count, expected(first, count));
    }
    ASSERT_TRUE(same_bits(std::vector<Result>(next, next + size), wanted))
        << "groups of " << width << " in a block of " << size;
    next += size;
  }
}

// Scopes: a thread's group, and that group's nominal width given the wave's.

struct whole_wave {
  template <class Thread>
  LF_HOST_DEVICE auto operator()(Thread t) const {
    return t.wave();
  }
  static int width(int wave) { return wave; }
};

template <int Width>
struct fixed_part {
  template <class Thread>
  LF_HOST_DEVICE auto operator()(Thread t) const {
    return lf::split<Width>(t.wave());
  }
  static int width(int /*wave*/) { return Width; }
};

struct part {
  int lanes;

  template <class Thread>
  LF_HOST_DEVICE auto operator()(Thread t) const {
    return lf::split(t.wave(), lanes);
  }
  int width(int /*wave*/) const { return lanes; }
};

/// `Size` is 0 for a block whose size is known at run time.
template <int Size = 0>
struct whole_block {
  template <class Thread>
  LF_HOST_DEVICE auto operator()(Thread t) const {
    if constexpr (Size == 0) {
      return t.block();
    } else {
      return t.template block<Size>();
    }
  }
  static int width(int /*wave*/) { return 1024; }
};

/// Each thread gives `give(its rank in the block)` to a reduction over its group.
template <class Scope, class Give, class Op>
struct reduce_given {
  Scope scope;
  Give give;
  Op op;

  template <class Thread>
  LF_HOST_DEVICE auto operator()(Thread t) const {
    return lf::reduce(scope(t), give(t.block().rank()), op);
  }
};

template <class T>
struct one_value {
  const T* values;

  LF_HOST_DEVICE T operator()(int rank) const { return values[rank]; }
};

/// Expects the reference's bits when thread k gives `values[k]`.
template <class Executor, class Scope, class T, class Op>
void expect_reference(const Executor& executor, Scope scope, const std::vector<T>& values,
                      const Op& op, const sizes& threads = awkward_sizes) {
  const buffer<T> input(values);
  const reduce_given<Scope, one_value<T>, Op> body{scope, {input.data()}, op};
  expect_in_groups(results_of<lf::result_t<Op, T>>(executor, threads, body), threads,
                   scope.width(wave_size(executor)), [&](int first, int count) {
                     return reference(op, std::vector<T>(&values[first], &values[first] + count));
                   });
}

}  // namespace test
