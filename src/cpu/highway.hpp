// Chooses Highway's targets. Include it before any of Highway's headers.
#pragma once

// Each target costs a compilation, and SSSE3 and those after plain AVX-512 add nothing that a
// reduction uses. They are given as Highway's bits, since a release has no name for later ones.
#define HWY_DISABLED_TARGETS (0xffLL | 1LL << 12)

#include <hwy/detect_targets.h>
