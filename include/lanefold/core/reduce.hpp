// The whole-array calls. Each is one way to cut its input.
#pragma once

#include <initializer_list>

#include <lanefold/core/typed_request.hpp>

namespace lanefold {
namespace detail {

/// The axes of `reduce_axes`: integers in braces, or a container of them.
class axis_list {
 public:
  axis_list(std::initializer_list<any_integer> axes) { _assign(axes); }
  template <integer_list Axes>
  axis_list(const Axes& axes) {
    _assign(axes);
  }

  std::span<const int64_t> all() const { return {_axes, _size}; }

 private:
  template <class Axes>
  void _assign(const Axes& axes) {
    for (const any_integer axis : axes) {
      if (_size == max_rank) refuse("axes has more than ", max_rank, " entries");
      _axes[_size++] = axis.value;
    }
  }

  int64_t _axes[max_rank];
  std::size_t _size = 0;
};

template <class Executor, class Input, class Cut, class Op, class Output, class Init>
void perform_segments(const Executor& executor, const Input& from, const Cut& how, const Op& op,
                      const Output& to, const Init& init) {
  const auto task = task_for<Input>(op, init);
  static_assert(decltype(task)::has_nothing,
                "lanefold: a segment may be empty, so the operator needs an identity or an init");
  perform(executor, from, how, task, to);
}

}  // namespace detail

/// Reduces all of `input` and returns the result. On a GPU it waits for the executor's stream.
template <detail::executor Executor, detail::input Input, class Op, class Init = detail::no_init>
auto reduce(const Executor& executor, Input&& input, const Op& op, const Init& init = {}) {
  const auto from = detail::as_input(input);
  const auto task = detail::task_for<decltype(from)>(op, init);
  using result = typename decltype(task)::result;
  std::optional<result> found;
  detail::perform(executor, from, detail::all_values{}, task, detail::returned<result>{&found});
  return result(*std::move(found));  // NOLINT(bugprone-unchecked-optional-access)
}

/// Reduces all of `input` into one element of the executor's memory. A GPU call does not wait.
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
void reduce_into(const Executor& executor, Input&& input, const Op& op, Output&& output,
                 const Init& init = {}) {
  const auto from = detail::as_input(input);
  detail::perform(executor, from, detail::all_values{}, detail::task_for<decltype(from)>(op, init),
                  detail::as_output(output));
}

/// Reduces `input` along `axes`. `output` has the input's shape with those axes left out or set to
/// 1. A GPU call does not wait.
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
void reduce_axes(const Executor& executor, Input&& input, const detail::axis_list& axes,
                 const Op& op, Output&& output, const Init& init = {}) {
  const auto from = detail::as_input(input);
  detail::perform(executor, from, detail::along_axes{axes.all()},
                  detail::task_for<decltype(from)>(op, init), detail::as_output(output));
}

struct axis_options {
  /// A negative one counts from the last.
  std::int64_t axis = 0;
};

/// Reduces values [offsets[k], offsets[k + 1]) of `input` into `output[k]`. A GPU call does not
/// wait, so it clamps bad offsets where the other executors refuse them.
template <detail::executor Executor, detail::input Input, detail::input Offsets, class Op,
          class Output, class Init = detail::no_init>
  requires(!detail::same<Op, axis_options>)
void reduce_segments(const Executor& executor, Input&& input, Offsets&& offsets, const Op& op,
                     Output&& output, const Init& init = {}) {
  const auto bounds = detail::as_input(offsets);
  const detail::between_offsets how{detail::integers_of<Offsets>(bounds, "offsets")};
  detail::perform_segments(executor, detail::as_input(input), how, op, detail::as_output(output),
                           init);
}
/// The same along one axis of several. `output` has the input's shape but there.
template <detail::executor Executor, detail::input Input, detail::input Offsets, class Op,
          class Output, class Init = detail::no_init>
void reduce_segments(const Executor& executor, Input&& input, Offsets&& offsets,
                     axis_options options, const Op& op, Output&& output, const Init& init = {}) {
  const auto bounds = detail::as_input(offsets);
  const detail::segments_along how{options.axis, detail::integers_of<Offsets>(bounds, "offsets")};
  detail::perform_segments(executor, detail::as_input(input), how, op, detail::as_output(output),
                           init);
}

}  // namespace lanefold
