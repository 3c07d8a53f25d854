// How shapes collapse, and which overlaps are refused. tests/axes checks the results of plans.
#include <set>

#include "support/calls.hpp"
#include "support/shapes.hpp"

namespace test {
namespace {

using lf::detail::layout, lf::detail::plan, lf::detail::plan_case;

/// The planner never reads an array, so this stands for arrays of any size.
alignas(64) constexpr char memory[4096] = {};

struct shaped {
  extents shape;
  extents strides;
  std::size_t size = 4;
  std::int64_t first_byte = 2048;

  layout named(const char* name) const {
    return {name,         memory + first_byte, size, 1, static_cast<int>(shape.size()),
            shape.data(), strides.data()};
  }
  std::multiset<std::int64_t> bytes() const {
    std::multiset<std::int64_t> all;
    const auto width = static_cast<std::int64_t>(size);
    for_each_position(shape, strides, 0, [&](std::int64_t position) {
      for (int k = 0; k < width; ++k) all.insert(first_byte + position * width + k);
    });
    return all;
  }
};

/// The case, then the kept and the reduced axes as extent:stride of the last input.
std::string planned(const std::vector<shaped>& inputs, const extents& axes, bool by_stride = true) {
  std::vector<layout> layouts;
  layouts.reserve(inputs.size());
  for (const shaped& each : inputs) layouts.push_back(each.named("input"));
  const plan made =
      lf::detail::make_plan({layouts,
                             lf::detail::along_axes{axes},
                             {by_stride ? lf::detail::follows_layout : 0, true, nullptr},
                             {}});
  std::string text =
      made.kind == plan_case::whole ? "whole" : (made.kind == plan_case::rows ? "rows" : "columns");
  const auto list = [&](const lf::detail::axis* all, int rank) {
    for (int k = 0; k < rank; ++k) {
      text += ' ' + std::to_string(all[k].extent) + ':' +
              std::to_string(all[k].stride[inputs.size() - 1]);
    }
  };
  list(made.kept, made.kept_rank);
  text += " |";
  list(made.reduced, made.reduced_rank);
  return text;
}

TEST(Planner, DropsOnesAndMergesNeighbours) {
  const shaped dense{{2, 3, 1, 5}, {15, 5, 99, 1}};
  EXPECT_EQ(planned({dense}, {0, 1, 2, 3}), "whole 1:0 | 30:1");
  EXPECT_EQ(planned({dense}, {-1, 1}), "rows 2:15 | 15:1");
  EXPECT_EQ(planned({dense}, {0}), "columns 15:1 | 2:15");
  EXPECT_EQ(planned({dense}, {1}), "columns 2:15 5:1 | 3:5");
  EXPECT_EQ(planned({dense}, {0, 3}), "rows 3:5 | 2:15 5:1");
  EXPECT_EQ(planned({dense}, {}), "columns 30:1 | 1:1");
  EXPECT_EQ(planned({{{2, 3}, {-3, -1}}}, {0, 1}), "whole 1:0 | 6:-1");
  EXPECT_EQ(planned({{{}, {}}}, {}), "whole 1:0 | 1:1");
}

TEST(Planner, OrdersReducedAxesByStrideOnlyWhereAllowed) {
  const shaped transposed{{3, 4}, {1, 3}};
  EXPECT_EQ(planned({transposed}, {0, 1}), "whole 1:0 | 12:1");
  EXPECT_EQ(planned({transposed}, {0, 1}, false), "whole 1:0 | 3:1 4:3");
  EXPECT_EQ(planned({transposed, transposed}, {0, 1}), "whole 1:0 | 12:1");
  EXPECT_EQ(planned({{{3, 4}, {4, 1}}, transposed}, {0, 1}), "whole 1:0 | 3:1 4:3");
  EXPECT_EQ(planned({{{3, 4}, {1, -3}}}, {0, 1}), "whole 1:0 | 4:-3 3:1");
  EXPECT_EQ(planned({{{3, 4}, {-2, 2}}}, {1, 0}), "whole 1:0 | 3:-2 4:2");
}

TEST(Planner, GoesByTheWidestInputAndNotByABroadcast) {
  EXPECT_EQ(planned({{{3, 4}, {4, 1}, 1}, {{3, 4}, {1, 3}}}, {1}), "columns 3:1 | 4:3");
  EXPECT_EQ(planned({{{3, 4}, {0, 1}}}, {1}), "rows 3:0 | 4:1");
  EXPECT_EQ(planned({{{3, 4}, {1, 0}}}, {1}), "columns 3:1 | 4:0");
  EXPECT_EQ(planned({{{2, 3, 4}, {1, 0, 2}}}, {2}), "columns 3:0 2:1 | 4:2");
}

TEST(Planner, IgnoresTheStridesOfAnEmptyArray) {
  EXPECT_EQ(planned({{{3, 0}, {INT64_MIN, INT64_MAX}}}, {1}), "columns 3:0 | 0:1");
  EXPECT_EQ(planned({{{3, 0}, {INT64_MIN, INT64_MAX}}}, {0}), "rows 0:0 | 3:1");
}

TEST(Planner, RefusesWhatOverflows) {
  EXPECT_REFUSED("product overflows", planned({{{1LL << 32, 1LL << 31}, {0, 0}}}, {0}));
  EXPECT_REFUSED("product overflows", planned({{{1LL << 32, 0, 1LL << 32}, {0, 0, 0}}}, {1}));
  EXPECT_REFUSED("bytes overflows", planned({{{2}, {INT64_MIN}}}, {0}));
  EXPECT_REFUSED("bytes overflows", planned({{{2, 2}, {1LL << 60, 1LL << 60}}}, {0}));
  EXPECT_REFUSED("bytes overflows", planned({{{2}, {-(1LL << 60)}}}, {0}));
  EXPECT_EQ(planned({{{INT64_MAX}, {0}}}, {0}), "whole 1:0 | 9223372036854775807:0");
}

void check_output(const shaped& output, const shaped& input) {
  const layout to = output.named("output");
  const layout from = input.named("input");
  lf::detail::check_outputs({&to, 1}, {&from, 1});
}

TEST(Overlap, AgreesWithListingEveryByte) {
  random source(1);
  const auto any_array = [&] {
    shaped array{
        {}, {}, static_cast<std::size_t>(source.between(1, 4)), source.between(2000, 2040)};
    for (std::int64_t rank = source.between(0, 3); rank > 0; --rank) {
      array.shape.push_back(source.between(1, 4));
      array.strides.push_back(source.between(-14, 14));
    }
    return array;
  };
  for (int round = 0; round < 20'000; ++round) {
    const shaped output = any_array();
    const shaped input = any_array();
    const auto written = output.bytes();
    const auto read = input.bytes();
    const auto call = [&] { check_output(output, input); };
    if (std::ranges::adjacent_find(written) != written.end()) {
      ASSERT_TRUE(refuses("output overlaps itself", call)) << round;
    } else if (std::ranges::find_first_of(written, read) != written.end()) {
      ASSERT_TRUE(refuses("output overlaps input", call)) << round;
    } else {
      ASSERT_NO_THROW(call()) << round;
    }
  }
}

TEST(Overlap, SettlesLargeSlices) {
  constexpr std::int64_t rows = 1'000'000'000;
  EXPECT_NO_THROW(check_output({{rows}, {2}, 4, 4}, {{rows}, {2}, 4, 0}));
  EXPECT_NO_THROW(check_output({{rows}, {6}, 4, 4}, {{rows}, {4}, 4, 0}));
  EXPECT_NO_THROW(check_output({{rows}, {101}, 4, 400}, {{rows, 100}, {101, 1}, 4, 0}));
  EXPECT_REFUSED("overlaps input",
                 check_output({{rows}, {101}, 4, 396}, {{rows, 100}, {101, 1}, 4, 0}));
}

TEST(Overlap, RefusesWhenTheSearchGivesUp) {
  random source(1);
  shaped tangled{extents(30, 2), extents(30)};
  for (std::int64_t& stride : tangled.strides) stride = source.between(1LL << 50, 1LL << 51);
  EXPECT_REFUSED("output may overlap itself", check_output(tangled, {{0}, {1}}));
}

TEST(Overlap, OutputsMustNotShareMemory) {
  const std::vector<float> values{1, 2};
  float both = 0;
  EXPECT_REFUSED("output overlaps output",
                 lf::reduce_into(lf::cpu{}, values, lf::minmax, lf::outputs(&both, &both)));
}

TEST(View, RefusesUnlikeOrTooLongLists) {
  EXPECT_REFUSED("shape has 33 dimensions", lf::view<const char>(memory, extents(33, 1)));
  EXPECT_REFUSED("strides has 1 entries", lf::view<const char>(memory, extents(2, 1), extents(1)));
}

}  // namespace
}  // namespace test
