// Whether strided arrays share memory. An address is a sum of strides times bounded indices, so the
// question is whether such a sum can land in a range. That is hard in general, and takes a few
// steps for the layouts that slicing gives.
#include <algorithm>
#include <numeric>

#include <lanefold/core/error.hpp>

#include "layout.hpp"

namespace lanefold::detail {
namespace {

enum class verdict { no, yes, unknown };

/// Adds 0, `step`, ..., or `most * step` to a sum.
struct term {
  uint64_t step;
  uint64_t most;
};

/// The sums of the terms of at most two checked layouts, which therefore fit in 64 bits.
class bounded_sum {
 public:
  /// Keeps the steps distinct and falling.
  void add(term next) {
    if (next.step == 0 || next.most == 0) return;
    term* end = _terms + _size;
    term* place = std::find_if(_terms, end, [&](term each) { return each.step <= next.step; });
    if (place != end && place->step == next.step) {
      place->most += next.most;
    } else {
      for (term* each = place; each <= end; ++each) std::swap(*each, next);
      ++_size;
    }
  }

  /// Whether some sum lies in [top - slack, top].
  verdict reaches(uint64_t top, uint64_t slack) {
    _total[_size] = 0;
    _divisor[_size] = 0;
    for (int k = _size - 1; k >= 0; --k) {
      _total[k] = _total[k + 1] + _terms[k].step * _terms[k].most;
      _divisor[k] = std::gcd(_divisor[k + 1], _terms[k].step);
    }
    return _search(0, top, slack);
  }

 private:
  verdict _search(int k, uint64_t top, uint64_t slack) {
    if (top <= slack) return verdict::yes;
    const uint64_t bottom = top - slack;
    if (bottom > _total[k] || top % _divisor[k] > slack) return verdict::no;
    const auto [step, most] = _terms[k];
    const uint64_t first = bottom > _total[k + 1] ? divide_up(bottom - _total[k + 1], step) : 0;
    const uint64_t last = std::min(most, top / step);
    for (uint64_t times = first; times <= last; ++times) {
      if (--_budget < 0) return verdict::unknown;
      const verdict found = _search(k + 1, top - times * step, slack);
      if (found != verdict::no) return found;
    }
    return verdict::no;
  }

  static constexpr int capacity = 2 * max_rank + 1;
  term _terms[capacity];
  // Of the terms from k on: the greatest sum, and the greatest common divisor of all sums.
  uint64_t _total[capacity];
  uint64_t _divisor[capacity];
  int _size = 0;
  int _budget = 1 << 16;
};

term term_of(const layout& array, int k, uint64_t unit) {
  return {magnitude(array.strides[k]) * unit, static_cast<uint64_t>(array.shape[k] - 1)};
}

/// Whether two elements coincide whose indices first differ along axis `first`. They differ there
/// by 1 + x, and along each later axis by y - most, where x and y start at 0.
verdict collides(const layout& array, int first) {
  const term leading = term_of(array, first, 1);
  if (leading.most == 0) return verdict::no;
  bounded_sum sum;
  sum.add({leading.step, leading.most - 1});
  uint64_t later = 0;
  for (int k = first + 1; k < array.rank; ++k) {
    const term each = term_of(array, k, 1);
    sum.add({each.step, 2 * each.most});
    later += each.step * each.most;
  }
  return later < leading.step ? verdict::no : sum.reaches(later - leading.step, 0);
}

void refuse_unless_no(verdict overlap, const char* other) {
  if (overlap == verdict::yes) refuse("output overlaps ", other);
  if (overlap == verdict::unknown) {
    refuse("output may overlap ", other, ": the strides are too irregular to rule it out");
  }
}

}  // namespace

void check_disjoint(const layout& output) {
  for (int k = 0; k < output.rank; ++k) refuse_unless_no(collides(output, k), "itself");
}

void check_disjoint(const layout& output, const layout& other) {
  const byte_range a = span_of(output);
  const byte_range b = span_of(other);
  const auto address = [](const char* byte) { return reinterpret_cast<std::uintptr_t>(byte); };
  if (std::max(address(a.begin), address(b.begin)) >= std::min(address(a.end), address(b.end))) {
    return;
  }
  // A byte of `output` counted up from its first meets one of `other` counted down from its last.
  bounded_sum sum;
  for (const layout* array : {&output, &other}) {
    for (int k = 0; k < array->rank; ++k) sum.add(term_of(*array, k, array->element_size));
  }
  const uint64_t inside_elements = output.element_size + other.element_size - 2;
  refuse_unless_no(sum.reaches(address(b.end) - 1 - address(a.begin), inside_elements), other.name);
}

}  // namespace lanefold::detail
