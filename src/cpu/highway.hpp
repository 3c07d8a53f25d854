// Chooses Highway's targets. Include it before any of Highway's headers.
#pragma once

// Each target costs a compilation, and SSSE3 and those after plain AVX-512 add nothing that a
// reduction uses. They are given as Highway's bits, since a release has no name for later ones.
// Nor do the variants of SVE, whose plain form serves every length of vector.
#define HWY_DISABLED_TARGETS (0xffLL | 1LL << 12 | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

#include <hwy/detect_targets.h>
