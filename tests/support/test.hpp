// All that a test needs. One source is built three ways: by the host compiler, where it runs on
// lf::cpu and lf::sim; and by nvcc and hipcc, where it runs on lf::gpu.
#pragma once

#include "support/bits.hpp"
#include "support/buffer.hpp"
#include "support/executors.hpp"
#include "support/operators.hpp"
#include "support/random.hpp"
#include "support/reference.hpp"
