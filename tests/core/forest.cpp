#include <lanefold/core/forest.hpp>

#include "support/test.hpp"

namespace test {
namespace {

using forest = lf::detail::forest<std::uint64_t>;

std::int64_t value_at(std::int64_t index) { return 3 * index; }

forest grown(std::int64_t begin, std::int64_t end) {
  const fingerprint op;
  forest trees(begin);
  for (std::int64_t i = begin; i < end; ++i) trees.push(op, op.lift(value_at(i), i));
  return trees;
}

TEST(Reference, BracketsSevenValuesAsDocumented) {
  struct brackets {
    std::string lift(char x, std::int64_t /*index*/) const { return {x}; }
    std::string combine(const std::string& a, const std::string& b) const {
      return "(" + a + b + ")";
    }
  };
  const auto letter = [](std::int64_t i) { return "abcdefg"[i]; };
  EXPECT_EQ(
      subtree(brackets{}, letter, [](std::int64_t) { return true; }, 0, 7), "(((ab)(cd))((ef)g))");
  EXPECT_EQ(
      subtree(brackets{}, letter, [](std::int64_t i) { return i != 1; }, 0, 7), "((a(cd))((ef)g))");
}

TEST(Forest, JoinsAtAnyTwoCutsInEitherOrder) {
  const fingerprint op;
  for (std::int64_t size = 1; size <= 40; ++size) {
    const std::uint64_t root = reference(op, size, value_at);
    for (std::int64_t first = 0; first <= size; ++first) {
      for (std::int64_t second = first; second <= size; ++second) {
        forest left = grown(0, first);
        forest middle = grown(first, second);
        forest from_the_left = left;
        from_the_left.join(op, middle);
        from_the_left.join(op, grown(second, size));
        middle.join(op, grown(second, size));
        left.join(op, middle);
        ASSERT_EQ(from_the_left.root(op), root) << size << " cut at " << first << ", " << second;
        ASSERT_EQ(left.root(op), root) << size << " cut at " << first << ", " << second;
      }
    }
  }
}

TEST(Forest, HoldsTheWorstRangeOfWholeSubtrees) {
  struct sizes {
    std::int64_t combine(std::int64_t a, std::int64_t b) const { return a + b; }
  };
  constexpr std::int64_t end = INT64_MAX;
  lf::detail::forest<std::int64_t> rest(1);
  while (rest.end() < end) {
    const int height = lf::detail::subtree_height(rest.end(), end);
    rest.push(sizes{}, std::int64_t{1} << height, height);
  }
  lf::detail::forest<std::int64_t> all;
  all.push(sizes{}, 1);
  all.join(sizes{}, rest);
  EXPECT_EQ(all.root(sizes{}), end);
}

}  // namespace
}  // namespace test
