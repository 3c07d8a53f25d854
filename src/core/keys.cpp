// Checks of a call's keys.
#include <lanefold/core/error.hpp>
#include <lanefold/core/plan.hpp>

namespace lanefold::detail {

int64_t checked_key_count(int64_t count) {
  if (count < 0 || count > max_key_count) {
    refuse("the count of keys is ", count, ", and must be from 0 to ", max_key_count);
  }
  return count;
}

void check_keys(const key_list& all) {
  for (int64_t i = 0; i < all.size; ++i) {
    const int64_t key = all.keys[i];
    if (key < 0 ? all.keys.is_signed : key < all.count) continue;
    refuse("keys[", i, "] is ", static_cast<uint64_t>(key), ", past the end of the ", all.count,
           " results");
  }
}

}  // namespace lanefold::detail
