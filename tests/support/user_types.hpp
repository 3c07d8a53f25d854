// Element types of awkward sizes, as users have them.
#pragma once

#include <lanefold/operators.hpp>

#include "support/random.hpp"

namespace test {

/// The upper unitriangular matrix [1 a c; 0 1 b; 0 0 1] over wrapping integers: 3, 12 or 24 bytes,
/// with no default constructor, and a product that does not commute.
template <class Word>
struct triangle {
  LF_INLINE triangle(std::uint64_t first, std::uint64_t second, std::uint64_t corner)
      : a(static_cast<Word>(first)), b(static_cast<Word>(second)), c(static_cast<Word>(corner)) {}
  LF_INLINE static triangle from_bits(std::uint64_t bits) {
    return {bits, scramble(bits), scramble(~bits)};
  }

  Word a;
  Word b;
  Word c;
};

struct multiply_triangles {
  template <class Word>
  LF_INLINE triangle<Word> operator()(const triangle<Word>& x, const triangle<Word>& y) const {
    using wide = std::uint64_t;
    return {wide{x.a} + y.a, wide{x.b} + y.b, wide{x.a} * y.b + x.c + y.c};
  }
};

template <class Word>
auto triangle_product() {
  return lanefold::fold(multiply_triangles{}, triangle<Word>{0, 0, 0});
}

}  // namespace test
