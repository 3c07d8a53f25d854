#include "grid/grid.hpp"

TEST_ELEMENT_TYPE(Bool, bool)
TEST_ELEMENT_TYPE(Int8, std::int8_t)
TEST_ELEMENT_TYPE(Uint8, std::uint8_t)
TEST_ELEMENT_TYPE(Int16, std::int16_t)
TEST_ELEMENT_TYPE(Uint16, std::uint16_t)
TEST_ELEMENT_TYPE(Int32, std::int32_t)
TEST_ELEMENT_TYPE(Uint32, std::uint32_t)
TEST_ELEMENT_TYPE(Int64, std::int64_t)
TEST_ELEMENT_TYPE(Uint64, std::uint64_t)
