// The calls that give a result for each value: scans and moving windows.
#pragma once

#include <lanefold/core/prefixes.hpp>
#include <lanefold/core/typed_request.hpp>

namespace lanefold {

struct scan_options {
  /// A negative one counts from the last.
  std::int64_t axis = -1;
  /// Whether to go from the end of the axis to its start.
  bool reverse = false;
};

struct window_options {
  /// The values in a window, where no end of the axis cuts it off. At least 1.
  std::int64_t size = 0;
  std::int64_t axis = -1;
  /// Window i ends at value i + `ahead`, which is from 0 to `size` - 1.
  std::int64_t ahead = 0;
};

namespace detail {

template <bool Exclusive, class Executor, class Input, class Op, class Output, class Init>
void perform_scan(const Executor& executor, const Input& from, scan_options options, const Op& op,
                  const Output& to, const Init& init) {
  const auto task = task_for<Input>(op, init);
  require_first_output<Exclusive>(task);
  const typed_prefixes<Exclusive> how{{options.axis, options.reverse, Exclusive}};
  perform(executor, from, how, task, to);
}

}  // namespace detail

/// Output i along an axis is the reduction of values 0 to i. `output` has the input's shape, and
/// may be the input itself. A GPU call does not wait.
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
void scan(const Executor& executor, Input&& input, scan_options options, const Op& op,
          Output&& output, const Init& init = {}) {
  detail::perform_scan<false>(executor, detail::as_input(input), options, op,
                              detail::as_output(output), init);
}
/// The same along the last axis.
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
  requires(!detail::same<Op, scan_options>)
void scan(const Executor& executor, Input&& input, const Op& op, Output&& output,
          const Init& init = {}) {
  lanefold::scan(executor, input, scan_options{}, op, output, init);
}

/// As `scan`, of values 0 to i - 1. Output 0 is the result of nothing, or the init.
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
void exclusive_scan(const Executor& executor, Input&& input, scan_options options, const Op& op,
                    Output&& output, const Init& init = {}) {
  detail::perform_scan<true>(executor, detail::as_input(input), options, op,
                             detail::as_output(output), init);
}
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
  requires(!detail::same<Op, scan_options>)
void exclusive_scan(const Executor& executor, Input&& input, const Op& op, Output&& output,
                    const Init& init = {}) {
  lanefold::exclusive_scan(executor, input, scan_options{}, op, output, init);
}

/// Output i along an axis is the reduction of window i. `output` has the input's shape, and may
/// not overlap it. A GPU call does not wait.
template <detail::executor Executor, detail::input Input, class Op, class Output,
          class Init = detail::no_init>
void reduce_windows(const Executor& executor, Input&& input, window_options options, const Op& op,
                    Output&& output, const Init& init = {}) {
  const auto from = detail::as_input(input);
  detail::perform(executor, from, detail::into_windows{options.axis, options.size, options.ahead},
                  detail::task_for<decltype(from)>(op, init), detail::as_output(output));
}

}  // namespace lanefold
