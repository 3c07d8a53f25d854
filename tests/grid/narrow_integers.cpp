#include "grid/grid.hpp"

TEST_ELEMENT_TYPE(Bool, bool)
TEST_ELEMENT_TYPE(Int8, std::int8_t)
TEST_ELEMENT_TYPE(Uint8, std::uint8_t)
TEST_ELEMENT_TYPE(Int16, std::int16_t)
TEST_ELEMENT_TYPE(Uint16, std::uint16_t)
