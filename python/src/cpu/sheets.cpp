// A program's steps for scans and windows.
#include "cpu/program.hpp"
#include "cpu/signal_watch.hpp"

namespace lanefold::detail::python {

using namespace on_cpu;

/// A value's state is that of a tile in which each output has one value.
void cpu_program::_lift(const operand* arrays, const sheet_places& at, states out,
                        const program_request& call) const {
  const int count = at.rows * at.width;
  const int lines = _needs.across ? 1 : count, length = count / lines;
  operand operands[max_arrays];
  for (std::size_t k = 0; k < call.inputs.size(); ++k) operands[k] = {arrays[k].data, length};
  tile shape{_needs.across, lines, length, at.first, {}, {}};
  _reduce(shape, operands, out, call);
  for (const step& each : _steps) {
    if (!each.op->is.has_position) continue;
    int64_t* index = planes<indexed<int64_t>>(out.field(each.offset)).index;
    const int outer = at.is_down ? at.width : at.rows, inner = count / outer;
    for (int l = 0; l < outer; ++l) {
      for (int k = 0; k < inner; ++k, ++index) {
        *index += *index < 0 ? 0 : (at.is_down ? k : l) * at.step;
      }
    }
  }
}

sheet_steps cpu_program::_sheet_steps() {
  static constexpr auto steps_of = [](const job& work) -> auto& {
    return static_cast<const context*>(work.task)->self._steps;
  };
  return {[](const job& work, const operand* arrays, const sheet_places& at, states out) {
            const auto& in = *static_cast<const context*>(work.task);
            if (in.watch != nullptr) in.watch->before_tile(at.rows * at.width);
            in.self._lift(arrays, at, out, in.call);
          },
          [](const job& work, states out, states from, int count) {
            for (const step& each : steps_of(work))
              each.op->copy(out.field(each.offset), from.field(each.offset), count);
          },
          [](const job& work, states out, states left, states right, int count) {
            for (const step& each : steps_of(work)) {
              each.op->join(out.field(each.offset), left.field(each.offset),
                            right.field(each.offset), count);
            }
          },
          [](const job& work, const scan_sheet& sheet) {
            for (const step& each : steps_of(work)) each.op->scan(sheet.field(each.offset));
          },
          [](const job& work, const window_sheets& sheets) {
            for (const step& each : steps_of(work)) each.op->windows(sheets.field(each.offset));
          }};
}

}  // namespace lanefold::detail::python
