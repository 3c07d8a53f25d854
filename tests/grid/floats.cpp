#include "grid/grid.hpp"

TEST_ELEMENT_TYPE(Float16, lf::float16)
TEST_ELEMENT_TYPE(Bfloat16, lf::bfloat16)
TEST_ELEMENT_TYPE(Double, double)
TEST_ELEMENT_TYPE(ComplexDouble, lf::complex<double>)
