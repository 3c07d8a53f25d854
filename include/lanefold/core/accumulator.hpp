// `lf::accumulator`: a sequence that arrives in chunks. Host code only.
#pragma once

#include <lanefold/core/slice.hpp>

namespace lanefold {
namespace detail {

struct accumulator_options {
  /// The index of the first value.
  any_integer offset = 0;
};

}  // namespace detail

/// Reduces values of type `T` a chunk at a time, with the bits of one call over all of them. It
/// keeps at most 2 log2 n states, on the host. A member that throws leaves it as it was.
template <class T, class Op>
class accumulator {
  using _value = detail::kept_value<T>;
  using _op_type = detail::plain_t<Op>;
  using _reducer = decltype(detail::kept_reducer<T>(detail::declared<_op_type>()));

 public:
  accumulator() : accumulator(_op_type{}) {}
  /// With `{.offset = n}` it starts at value n of a sequence, to be merged with its neighbours.
  explicit accumulator(const _op_type& op, detail::accumulator_options options = {})
      : _op(op), _forest{options.offset.value, detail::checked_end(options.offset.value, 0)} {}

  /// Appends the values of `chunk`, in row-major order. On a GPU it waits for the executor's
  /// stream.
  template <detail::executor Executor, detail::input Input>
  void add(const Executor& executor, Input&& chunk) {
    using namespace detail;
    const auto from = as_input(chunk);
    const auto task = task_for<decltype(from)>(_op, no_init{});
    static_assert(same<kept_value<typename source_t<decltype(from)>::value>, _value>,
                  "lanefold: a chunk's values must have the accumulator's type");
    _merge(reduce_slice<typename _reducer::state>(executor, from, task.reducer, _forest.end));
  }

  /// Takes in the values of `other`, which start where these end, or end where these start.
  /// If the operator is order-free and has no indices, they may lie anywhere.
  void merge(const accumulator& other) { _merge(other._forest); }

  /// The result of the values so far, which must start at offset 0. More may follow.
  auto result() const {
    return detail::finish_forest(detail::task<_reducer, false>{_bound(), {}}, _forest);
  }
  template <class Init>
  auto result(const Init& init) const {
    const auto task =
        detail::in_standard_float_mode([&] { return detail::make_task<_value>(_op, init); });
    return detail::finish_forest(task, _forest);
  }

  /// The index of its first value, and the number of its values, masked-out ones included.
  std::int64_t offset() const { return _forest.begin; }
  std::int64_t size() const { return _forest.end - _forest.begin; }

 private:
  _reducer _bound() const { return detail::kept_reducer<T>(_op); }
  void _merge(const detail::byte_forest& neighbour) {
    const _reducer reducer = _bound();
    _forest.merge(detail::rules_of(reducer), neighbour);
  }

  _op_type _op;
  detail::byte_forest _forest;
};

}  // namespace lanefold
