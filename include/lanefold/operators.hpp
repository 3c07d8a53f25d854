// Every operator and combinator. Kernels may include it, under NVRTC too.
#pragma once

#include <lanefold/ops/arithmetic.hpp>
#include <lanefold/ops/combinators.hpp>
#include <lanefold/ops/exact_sum.hpp>
#include <lanefold/ops/extrema.hpp>
#include <lanefold/ops/logical.hpp>
#include <lanefold/ops/logsumexp.hpp>
#include <lanefold/ops/norm.hpp>
#include <lanefold/ops/position.hpp>
#include <lanefold/ops/statistics.hpp>
