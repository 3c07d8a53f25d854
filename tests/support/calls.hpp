// Short ways to make a call, and to see it refused.
#pragma once

#include <functional>
#include <limits>
#include <stdexcept>
#include <string>

#include "support/test.hpp"

namespace test {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Copies `values` to the executor's memory and reduces them.
template <class T, class Executor, class Op, class... Init>
auto reduced(const Executor& executor, const std::vector<stored_t<T>>& values, const Op& op,
             const Init&... init) {
  return lf::reduce(executor, buffer<T>(values).view(), op, init...);
}

/// `first`, `first + 1`, and so on.
template <class T>
std::vector<T> counting(std::int64_t count, int first = 1) {
  std::vector<T> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = static_cast<T>(first + i);
  return values;
}

/// Whether `call` throws an `Error` whose message has `text`.
template <class Error = std::invalid_argument>
testing::AssertionResult refuses(const std::string& text, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (std::string(error.what()).find(text) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

template <class T>
bool is_unwritten(const buffer<T>& output) {
  return same_bits(output.read(), std::vector(output.size(), unwritten<T>()));
}

/// Calls `body(executor)` with lf::gpu or lf::cpu, for work that is too much for the simulator.
template <class Body>
void on_hardware(const Body& body) {
#if defined(LF_HAS_GPU)
  on_each_executor(body);
#else
  body(lf::cpu{});
#endif
}

}  // namespace test

#define EXPECT_BITS(...) EXPECT_TRUE(::test::same_bits(__VA_ARGS__))
#define EXPECT_REFUSED(text, ...) EXPECT_TRUE(::test::refuses(text, [&] { __VA_ARGS__; }))
