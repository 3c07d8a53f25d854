// The built-ins whose `combine` is too long to write a second time. They take the portable loops,
// compiled here so that their speed does not rest on a user's flags.
#include <cstring>
#include <lanefold/cpu/kernels.hpp>
#include <lanefold/cpu/portable.hpp>

namespace lanefold::detail::on_cpu {
namespace {

/// `costs_of` holds a tile to this.
template <class Leaf>
constexpr int most_values = 2 * stage_bytes / sizeof(typename Leaf::state);

template <class T>
void logsumexp(const kernel_call& call) {
  using leaf = logsumexp_leaf<T>;
  portable_tile<most_values<leaf>, true>(leaf{}, call.shape, stored<T>(call.values), call.out);
}

template <class T>
void masked_moments(const kernel_call& call, operand keep) {
  using leaf = sparse<moments_leaf<T>>;
  const stored_masked<T> reader{stored<uint8_t>(keep), stored<T>(call.values)};
  portable_tile<most_values<leaf>, true>(leaf{}, call.shape, reader, call.out);
}

bool keeps_all(const tile& shape, stored<uint8_t> keep) {
  for (int l = 0; l < shape.lines; ++l) {
    if (std::memchr(keep.line(l).data, 0, static_cast<size_t>(shape.length)) != nullptr) {
      return false;
    }
  }
  return true;
}

}  // namespace

template void combine_states(const moments_leaf<float>&, states, states, states, int);
template void combine_states(const moments_leaf<double>&, states, states, states, int);
template void combine_states(const logsumexp_leaf<float>&, states, states, states, int);
template void combine_states(const logsumexp_leaf<double>&, states, states, states, int);

void logsumexp_kernel(const kernel_call& call) {
  call.type == element::float32 ? logsumexp<float>(call) : logsumexp<double>(call);
}

void masked_moments_kernel(const kernel_call& call, operand keep) {
  if (keeps_all(call.shape, stored<uint8_t>(keep))) return moments_kernel(call);
  if (call.type == element::float32) return masked_moments<float>(call, keep);
  masked_moments<double>(call, keep);
}

}  // namespace lanefold::detail::on_cpu
