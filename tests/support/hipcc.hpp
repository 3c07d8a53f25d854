// Lets hipcc 5.2 compile GoogleTest. Its clang 15 crashes if it first checks the constraints on a
// std::pair's assignment while it declares a class that holds one, as each std::map makes it do. So
// they are checked here, for the map in GoogleTest's header, and the compiler remembers the answer.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <type_traits>
#include <utility>

#if defined(__HIP__)
namespace test {
using registered_test = std::pair<const std::string, testing::internal::CodeLocation>;
static_assert(!std::is_copy_assignable_v<registered_test> &&
              !std::is_move_assignable_v<registered_test>);
}  // namespace test
#endif
