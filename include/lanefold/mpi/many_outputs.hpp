// The calls over ranks that have many outputs. The ranks' slices are joined along the first reduced
// axis, and every rank gets every output.
#pragma once

#include <typeinfo>

#include <lanefold/core/axes_slice.hpp>
#include <lanefold/cpu/cpu.hpp>
#include <lanefold/mpi/ranks.hpp>

namespace lanefold {
namespace detail {

/// It is the same in every program that has the type.
template <class T>
std::uint64_t digest_of_type() {
#if defined(__cpp_rtti)
  static const std::uint64_t digest = digest_of_name(typeid(T).name());
#else
  static const std::uint64_t digest = digest_of_name(__PRETTY_FUNCTION__);
#endif
  return digest;
}

/// `how` is `along_axes`, or a cut of keys along the one of `axes`.
template <class Executor, class Input, class How, class Op, class Output, class Init>
void reduce_over_ranks(const mpi<Executor>& ranks, const Input& slice,
                       std::span<const int64_t> axes, const How& how, const Op& op,
                       const Output& output, const Init& init) {
  using value = typename source_t<Input>::value;
  constexpr bool is_keyed = !same<How, along_axes>;
  const auto own = task_for<Input>(op, init);
  static_assert(!is_keyed || decltype(own)::has_nothing,
                "lanefold: a key may have no values, so the operator needs an identity or an init");
  const auto task = kept_task<value>(op, init);
  using kept = decltype(task.reducer);
  const collectives group(ranks.comm);
  exchange ranks_in_step(group);

  // The checks of the call on this slice alone, which may be empty.
  typed_request alone(slice, how, own, output);
  alone.op.has_nothing = true;
  const std::span shape(alone.inputs[0].shape, alone.inputs[0].rank);
  rank_terms terms{};
  int64_t rows = 0;
  ranks_in_step.attempt([&] {
    const plan checked = checked_plan(ranks.executor, alone);
    terms = {digest_of_type<kept>(), axes, shape,
             is_keyed ? checked.buckets : axes_forests::no_keys};
    rows = shape[first_reduced_axis(axes, static_cast<int>(shape.size()))];
  });
  const std::vector<int64_t> bounds = ranks_in_step.agree(terms, rows);

  const auto host = home_of(cpu{.threads = 1}, task.reducer);
  const auto reduce_strip = [&](const strip& range) {
    const auto part = part_in(slice, range);
    int64_t extents[max_rank];
    std::ranges::copy(shape, extents);
    if (range.count >= 0) extents[range.axis] = range.count;
    axes_forests mine(axes_rules_of<kept>, axes, bounds[group.rank]);
    mine.expect({extents, shape.size()}, terms.keys);
    ranks_in_step.attempt([&] {
      if constexpr (is_keyed) {
        add_slice(mine, ranks.executor, part, own.reducer, task.reducer, how, terms.keys);
      } else {
        add_slice(mine, ranks.executor, part, own.reducer, task.reducer, unkeyed{}, terms.keys);
      }
    });
    ranks_in_step.join(mine, bounds, host);
    ranks_in_step.attempt(
        [&] { write_results(mine, ranks.executor, task, part_in(output, range)); });
  };
  // Keys would be sorted again for each strip.
  strip range =
      is_keyed ? strip{} : ranks_in_step.first_strip(shape, axes, sizeof(typename kept::state));
  do {
    reduce_strip(range);
    range.first += range.count;
    range.count = lesser(range.count, shape[range.axis] - range.first);
  } while (range.count > 0);
  ranks_in_step.throw_own_failure();
}

}  // namespace detail

/// `reduce_axes` over `row_major` of the ranks' slices, joined in rank order. It is collective, and
/// a bad argument on one rank is thrown on all. So is a difference in their operators, types of
/// value, axes or other extents.
template <class Executor, detail::input Input, class Op, class Output, class Init = detail::no_init>
void reduce_axes(const mpi<Executor>& ranks, Input&& slice, const detail::axis_list& axes,
                 const Op& op, Output&& output, const Init& init = {}) {
  detail::reduce_over_ranks(ranks, detail::as_input(slice), axes.all(),
                            detail::along_axes{axes.all()}, op, detail::as_output(output), init);
}

/// The same for `reduce_by_key`, with this rank's keys. The operator must be order-free.
template <class Executor, detail::input Input, detail::keys_or_index Keys, class Op, class Output,
          class Init = detail::no_init>
void reduce_by_key(const mpi<Executor>& ranks, Input&& slice, Keys&& keys, axis_options options,
                   const Op& op, Output&& output, const Init& init = {}) {
  const auto from = detail::as_input(slice);
  using value = typename detail::source_t<decltype(from)>::value;
  detail::with_cut_of_keys<decltype(detail::kept_reducer<value>(op))>(
      keys, options.axis, [&](const auto& how) {
        detail::reduce_over_ranks(ranks, from, {&options.axis, 1}, how, op,
                                  detail::as_output(output), init);
      });
}
/// The same along axis 0.
template <class Executor, detail::input Input, detail::keys_or_index Keys, class Op, class Output,
          class Init = detail::no_init>
  requires(!detail::same<Op, axis_options>)
void reduce_by_key(const mpi<Executor>& ranks, Input&& slice, Keys&& keys, const Op& op,
                   Output&& output, const Init& init = {}) {
  lanefold::reduce_by_key(ranks, slice, keys, axis_options{}, op, output, init);
}

}  // namespace lanefold
