// Joins the states of built-ins whose loops vectorise only under the library's own flags.
#include <lanefold/cpu/portable.hpp>
#include <lanefold/ops/logsumexp.hpp>

namespace lanefold::detail::on_cpu {

template void combine_states(const moments_leaf<float>&, states, states, states, int64_t);
template void combine_states(const moments_leaf<double>&, states, states, states, int64_t);
template void combine_states(const logsumexp_leaf<float>&, states, states, states, int64_t);
template void combine_states(const logsumexp_leaf<double>&, states, states, states, int64_t);

}  // namespace lanefold::detail::on_cpu
