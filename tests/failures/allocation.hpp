// Makes `operator new` fail, on every thread of the program.
#pragma once

#include <cstdint>

namespace test {

/// Every allocation after the next `count` throws `std::bad_alloc`.
void limit_allocations(std::int64_t count);
/// Returns whether the limit refused any.
bool lift_allocation_limit();

}  // namespace test
