// A user's names do not meet the library's private ones.
#include <vector>

#include "support/calls.hpp"

namespace user {
namespace {

/// Argument-dependent lookup would find the library's function of this name too.
template <class T>
bool is_nan(const T& x) {
  return x != x;
}

/// A reducer has members of these names.
struct scaled_sum {
  using value = float;
  using state = float;
  float properties;

  float lift(float x, std::int64_t /*index*/) const { return x * properties; }
  float combine(float a, float b) const { return a + b; }
  float finish(float total) const { return total; }
};

TEST(Names, AUsersFunctionIsFoundForOurTypes) { EXPECT_FALSE(is_nan(lanefold::float16(1))); }

TEST(Names, AUsersOperatorMayHaveAnyMembers) {
  const std::vector<float> values{1, 2, 3};
  EXPECT_EQ(lanefold::reduce(lanefold::cpu{}, values, scaled_sum{2}), 12);
}

}  // namespace
}  // namespace user
