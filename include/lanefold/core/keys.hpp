// The calls that reduce the values which share a key.
#pragma once

#include <memory>

#include <lanefold/core/reduce.hpp>

namespace lanefold {

/// Keys that are sorted once, for many calls of `reduce_by_key`. It owns memory of the executor,
/// which its copies share, and keeps no reference to the keys.
class key_index {
 public:
  /// `count` is the output's extent in those calls. On a GPU the sort is queued on the executor's
  /// stream.
  template <detail::executor Executor, detail::input Keys>
  key_index(const Executor& executor, Keys&& keys, detail::any_integer count)
      : _offset_count(detail::checked_key_count(count.value) + 1) {
    using backend = detail::backend<Executor>;
    const auto from = detail::as_input(keys);
    const detail::integer_layout given = detail::integers_of<Keys>(from, "keys");
    _size = detail::check_inputs({static_cast<const detail::layout*>(&given), 1});
    if (_size > detail::max_keyed_values) throw std::bad_alloc();
    const std::size_t entry_size = detail::index_entry_size(_size);
    _memory = backend::allocate(executor, (_offset_count + _size) * entry_size);
    _is_on_gpu = backend::allocates_on_gpu;

    const detail::by_index made = _cut(0);
    const detail::layout outputs[] = {made.offsets, made.places};
    const detail::request call{{static_cast<const detail::layout*>(&given), 1},
                               detail::into_index{given.is_signed},
                               {},
                               outputs};
    backend::sort_keys(executor, call, detail::checked_plan(executor, call));
  }
  // No move: it would leave an index that cannot be used.
  key_index(const key_index&) = default;
  key_index& operator=(const key_index&) = default;
  ~key_index() = default;

  /// The number of keys that it was given, and the `count`.
  std::int64_t size() const { return _size; }
  std::int64_t count() const { return _offset_count - 1; }

  detail::by_index _cut(std::int64_t axis) const {
    const std::size_t size = detail::index_entry_size(_size);
    const auto part = [&](std::int64_t first, const std::int64_t* extent) {
      const void* const data = static_cast<const std::byte*>(_memory.get()) + first * size;
      return detail::layout{"the key_index",      data,      size, size, 1, extent,
                            &detail::unit_stride, _is_on_gpu};
    };
    return {axis, part(0, &_offset_count), part(_offset_count, &_size)};
  }

 private:
  std::int64_t _offset_count;
  std::int64_t _size;
  bool _is_on_gpu;
  /// The offsets, and then the places.
  std::shared_ptr<void> _memory;
};

namespace detail {

template <class T>
concept keys_or_index = input<T> || same<plain_t<T>, key_index>;

}  // namespace detail

/// Output k along an axis is the reduction of the values whose key is k, in their order. `keys` has
/// an integer for each place along that axis, or is a `key_index`. `output` has the input's shape
/// but there. A negative key drops its values. A GPU call does not wait, so it also drops those of
/// a key past the end, which the other executors refuse.
template <detail::executor Executor, detail::input Input, detail::keys_or_index Keys, class Op,
          class Output, class Init = detail::no_init>
void reduce_by_key(const Executor& executor, Input&& input, Keys&& keys, axis_options options,
                   const Op& op, Output&& output, const Init& init = {}) {
  const auto from = detail::as_input(input);
  const auto task = detail::task_for<decltype(from)>(op, init);
  static_assert(decltype(task)::has_nothing,
                "lanefold: a key may have no values, so the operator needs an identity or an init");
  if constexpr (detail::input<Keys>) {
    const auto given = detail::as_input(keys);
    const detail::by_keys how{options.axis, detail::integers_of<Keys>(given, "keys")};
    detail::perform(executor, from, how, task, detail::as_output(output));
  } else {
    detail::perform(executor, from, keys._cut(options.axis), task, detail::as_output(output));
  }
}
/// The same along axis 0.
template <detail::executor Executor, detail::input Input, detail::keys_or_index Keys, class Op,
          class Output, class Init = detail::no_init>
  requires(!detail::same<Op, axis_options>)
void reduce_by_key(const Executor& executor, Input&& input, Keys&& keys, const Op& op,
                   Output&& output, const Init& init = {}) {
  lanefold::reduce_by_key(executor, input, keys, axis_options{}, op, output, init);
}

}  // namespace lanefold
