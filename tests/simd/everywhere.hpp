// Runs a function of one case on the host, and in a kernel's threads.
#pragma once

#include "support/test.hpp"

namespace test {

/// Not inlined, so that the host and the simulator's two wave sizes share one copy.
template <class Function, class Case>
[[gnu::noinline]] LF_HOST_DEVICE auto apply(const Case& given) {
  return Function{}(given);
}

template <class Function, class Case, class Result>
struct apply_to_cases {
  const Case* cases;
  Result* out;

  template <class Thread>
  LF_HOST_DEVICE void operator()(Thread t) const {
    out[t.index()] = test::apply<Function>(cases[t.index()]);
  }
};

/// Calls `verify(case, Function{}(case))` for each case, in both places.
template <class Function, class Case, class Verify>
void verify_everywhere(const std::vector<Case>& cases, const Verify& verify) {
  using Result = decltype(Function{}(cases[0]));
  const auto verify_all = [&](const auto& result_of) {
    for (std::size_t i = 0; i < cases.size() && !testing::Test::HasFailure(); ++i) {
      SCOPED_TRACE(i);
      verify(cases[i], result_of(i));
    }
  };
  verify_all([&](std::size_t i) { return test::apply<Function>(cases[i]); });
  on_each_kernel_executor([&](const auto& executor) {
    const buffer input(cases);
    const buffer<Result> out(cases.size());
    lf::launch(executor, cases.size(), 1,
               apply_to_cases<Function, Case, Result>{input.data(), out.data()});
    const auto results = out.read();
    verify_all([&](std::size_t i) { return results[i]; });
  });
}

inline std::uint64_t low_bits(std::int64_t count) {
  return count <= 0 ? 0 : ~std::uint64_t{0} >> (64 - std::min<std::int64_t>(count, 64));
}

}  // namespace test
