// `lf::axes_accumulator`: an array that arrives in chunks, and has many outputs. Host code only.
#pragma once

#include <lanefold/core/accumulator.hpp>
#include <lanefold/core/axes_slice.hpp>

namespace lanefold {

/// Reduces values of type `T` along some axes, a chunk at a time. Chunks are joined along the first
/// of those axes, where each place is a *row*, and the results have the bits of one `reduce_axes`
/// over `row_major` of them all. Each output keeps at most 2 log2 n states, in the memory of the
/// last chunk's executor. A member that throws leaves it as it was.
template <class T, class Op>
class axes_accumulator {
  using _op_type = detail::plain_t<Op>;
  using _reducer = decltype(detail::kept_reducer<T>(detail::declared<_op_type>()));

 public:
  /// With `{.offset = n}` it starts at row n, to be merged with its neighbours.
  axes_accumulator(const _op_type& op, const detail::axis_list& axes,
                   detail::accumulator_options options = {})
      : _op(op), _forests(detail::axes_rules_of<_reducer>, axes.all(), options.offset.value) {}

  /// Appends the rows of `chunk`. A GPU call does not wait.
  template <detail::executor Executor, detail::input Input>
  void add(const Executor& executor, Input&& chunk) {
    _add(executor, detail::as_input(chunk), detail::unkeyed{}, detail::axes_forests::no_keys);
  }
  /// The same for `reduce_by_key` along the one axis, where the output has extent `count`. The
  /// operator must be order-free. `keys` may be a `key_index`.
  template <detail::executor Executor, detail::input Input, detail::keys_or_index Keys>
  void add(const Executor& executor, Input&& chunk, Keys&& keys, detail::any_integer count) {
    detail::with_cut_of_keys<_reducer>(keys, _forests.axes().front(), [&](const auto& how) {
      _add(executor, detail::as_input(chunk), how, detail::checked_key_count(count.value));
    });
  }

  /// Takes in the rows of `other`, which start where these end, or end where these start. If the
  /// operator is order-free and has no indices, they may lie anywhere.
  void merge(const axes_accumulator& other) { _forests.merge(other._forests); }

  /// Writes the results of the rows so far, which must start at 0. More may follow. A GPU call does
  /// not wait.
  template <detail::executor Executor, class Output, class Init = detail::no_init>
  void result(const Executor& executor, Output&& output, const Init& init = {}) const {
    detail::write_results(_forests, executor, detail::kept_task<T>(_op, init),
                          detail::as_output(output));
  }

  /// The number of its first row, and the number of its rows.
  std::int64_t offset() const { return _forests.offset(); }
  std::int64_t size() const { return _forests.rows(); }

 private:
  template <class Executor, class Input, class How>
  void _add(const Executor& executor, const Input& chunk, const How& how, std::int64_t count) {
    using namespace detail;
    static_assert(same<kept_value<typename source_t<Input>::value>, kept_value<T>>,
                  "lanefold: a chunk's values must have the accumulator's type");
    add_slice(_forests, executor, chunk, task_for<Input>(_op, no_init{}).reducer,
              kept_reducer<T>(_op), how, count);
  }

  _op_type _op;
  detail::axes_forests _forests;
};

}  // namespace lanefold
