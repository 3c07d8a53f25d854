#include <lanefold/core/byte_forest.hpp>
#include <lanefold/core/error.hpp>
#include <lanefold/core/float_mode.hpp>
#include <lanefold/core/forest.hpp>

namespace lanefold::detail {
namespace {

/// Combines the last two states into one.
void pop(const state_rules& rules, packed_states& states) {
  std::byte* const last = states.data() + states.size() - rules.size;
  rules.combine(rules.reducer, last - rules.size, last);
  states.resize(states.size() - rules.size);
}

byte_forest joined(const state_rules& rules, const byte_forest& left, const byte_forest& right) {
  const standard_float_mode mode;
  byte_forest both{left.begin, right.end};
  both.states.reserve(left.states.size() + right.states.size());
  both.states.assign(left.states.begin(), left.states.end());
  const std::byte* next = right.states.data();
  for (int64_t at = right.begin; at < right.end; next += rules.size) {
    at = rules.is_one_state ? right.end : at + (int64_t{1} << subtree_height(at, right.end));
    both.states.insert(both.states.end(), next, next + rules.size);
    // A new subtree completes those of its ancestors that end with it, and changes no other.
    const std::size_t kept = rules.count(left.begin, at) * rules.size;
    while (both.states.size() > kept) pop(rules, both.states);
  }
  return both;
}

}  // namespace

std::size_t forest_rules::count(int64_t begin, int64_t end) const {
  if (begin == end) return 0;
  return is_one_state ? 1 : static_cast<std::size_t>(subtree_count(begin, end));
}

int64_t checked_end(int64_t offset, int64_t length) {
  if (offset < 0) refuse("offset is ", offset, ", and cannot be negative");
  int64_t end = 0;
  if (__builtin_add_overflow(offset, length, &end)) {
    refuse("input has ", length, " values from offset ", offset, ", which ends past 2^63 - 1");
  }
  return end;
}

void byte_forest::shift_indices(const state_rules& rules, int64_t distance) {
  for (std::size_t at = 0; at < states.size(); at += rules.size) {
    rules.shift(rules.reducer, states.data() + at, distance);
  }
}

void byte_forest::merge(const state_rules& rules, const byte_forest& other) {
  if (other.begin != end && other.end != begin) {
    if (!rules.merges_anywhere) {
      refuse("other has values [", other.begin, ", ", other.end, "), which are not neighbours of [",
             begin, ", ", end, ")");
    }
    const int64_t first = lesser(begin, other.begin), middle = checked_end(first, end - begin);
    *this = joined(rules, {first, middle, states},
                   {middle, checked_end(middle, other.end - other.begin), other.states});
    return;
  }
  *this = other.begin == end ? joined(rules, *this, other) : joined(rules, other, *this);
}

packed_states byte_forest::root(const state_rules& rules) const {
  if (begin != 0) {
    refuse("offset is ", begin, ", and a result needs the values from 0: merge those first");
  }
  const standard_float_mode mode;
  packed_states rest = states;
  while (rest.size() > rules.size) pop(rules, rest);
  return rest;
}

}  // namespace lanefold::detail
