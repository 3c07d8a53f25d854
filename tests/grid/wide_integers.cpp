#include "grid/grid.hpp"

TEST_ELEMENT_TYPE(Int32, std::int32_t)
TEST_ELEMENT_TYPE(Uint32, std::uint32_t)
TEST_ELEMENT_TYPE(Int64, std::int64_t)
TEST_ELEMENT_TYPE(Uint64, std::uint64_t)
