// Compiled at -O2, where GCC vectorises the loops in headers.
#include "grid/grid.hpp"

TEST_ELEMENT_TYPE(Float, float)
TEST_ELEMENT_TYPE(ComplexFloat, lf::complex<float>)
