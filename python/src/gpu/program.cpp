#include "gpu/program.hpp"

#include <cstring>
#include <optional>

#include <lanefold/core/byte_forest.hpp>
#include <lanefold/gpu/frames.hpp>

#include "gpu/context.hpp"

namespace lanefold::detail::python {
namespace {

constexpr const char* kernel_names[] = {"rows",        "columns", "pieces",
                                        "half_pieces", "threads", "segments",
                                        "whole",       "forest",  "straight_forest"};
constexpr int whole_kernel = static_cast<int>(kernel_kind::segments) + 1;
constexpr int folded_forest = whole_kernel + 1, straight_forest = whole_kernel + 2;
static_assert(std::size(kernel_names) == straight_forest + 1);

/// Calls `function<Inputs, Outputs>()` with a call's numbers of arrays.
template <class F>
void with_counts(const checked_arrays& arrays, const F& function) {
  for_each_index<max_parts>([&]<int I>(constant<I>) {
    if (arrays.outputs().size() != I + 1) return;
    arrays.inputs().size() == 1 ? function.template operator()<1, I + 1>()
                                : function.template operator()<2, I + 1>();
  });
}

}  // namespace

/// Lays out a kernel's parameter, as `kernels_of` describes it, and launches.
class gpu_program::launch {
 public:
  launch(const gpu_program& program, request& call, gpu_context& context, runtime::stream on)
      : _program(program),
        _call(call),
        _arrays(call, program._stored, true, program._outputs),
        _context(context),
        _stream(on),
        _device{context.default_space.properties.wave_size,
                context.default_space.properties.processors} {}

  void over_axes() {
    const plan shape = _arrays.plan_axes(_program._facts.follows_layout);
    if (shape.outputs == 0) return;
    const schedule work = schedule_axes(shape, _program._facts.for_axes, _device);
    _over_plan(shape, work, whole_kernel, static_cast<int>(work.kernel));
  }

  void over_forest(int64_t offset) {
    const plan shape = _arrays.plan_axes(false);
    _over_plan(shape, schedule_forest(shape, offset, _program._facts.for_axes, _device),
               straight_forest, folded_forest);
  }

  void over_segments() {
    int64_t steps[2], output_strides[max_parts];
    const segments all = _arrays.plan_segments(output_strides);
    if (all.count == 0) return;
    const kernel_facts& facts = _program._facts.for_segments;
    const schedule work = schedule_segments(all, facts, _device);
    with_counts(_arrays, [&]<int Inputs, int Outputs>() {
      for (int k = 0; k < Inputs; ++k) steps[k] = _arrays.inputs()[k].strides[0];
      _put_operands(steps);
      auto& frame = *new (_end) segments_frame<Inputs, Outputs>;
      for (int k = 0; k < Inputs; ++k) {
        const layout& array = _arrays.inputs()[k];
        frame.hulls[k] = make_hull(array.data, array.element_size, steps[k], all);
      }
      set_segments(frame, all, std::span(output_strides, Outputs));
      _start(static_cast<int>(work.kernel), facts, frame.work = work, frame.space);
    });
  }

  static constexpr int max_task_bytes = 768;

 private:
  /// `straight` is the kernel for one output along one axis.
  void _over_plan(const plan& shape, const schedule& work, int straight, int general) {
    const kernel_facts& facts = _program._facts.for_axes;
    _put_operands(shape.reduced[shape.reduced_rank - 1].stride);
    with_counts(_arrays, [&]<int Inputs, int Outputs>() {
      const auto start = [&]<int Capacity>(constant<Capacity>, int kernel) {
        auto& frame = *new (_end) axes_frame<Inputs, Outputs, Capacity>;
        for (int k = 0; k < Inputs; ++k) {
          const layout& array = _arrays.inputs()[k];
          frame.hulls[k] = make_hull(array.data, array.element_size, shape, k);
        }
        set_axes(frame.axes, shape, Inputs + Outputs);
        _start(kernel, facts, frame.work = work, frame.space);
      };
      if (shape.outputs == 1 && shape.reduced_rank == 1) return start(constant<1>{}, straight);
      start(constant<max_rank>{}, general);
    });
  }

  template <class T>
  void _put(const T& value) {
    std::memcpy(_end, static_cast<const void*>(&value), sizeof(T));
    _end += sizeof(T);
  }
  void _put_operands(const int64_t* steps) {
    for (const layout& array : _arrays.inputs()) _put(array.data), _put(*steps++);
    // A task is the settings of each part, then a reducer whose bytes are not read.
    std::memset(_end, 0, _program._facts.task_bytes);
    std::memcpy(_end, _call.given, _program._facts.parts * sizeof(settings));
    _end += _program._facts.task_bytes;
    for (const layout& array : _arrays.outputs()) _put(array.data);
  }

  void _start(int kernel, const kernel_facts& facts, const schedule& work, scratch& space) {
    const runtime::function entry = _program._function(kernel, _context.id);
    std::optional<gpu_context::lease> lease;
    if (work.tickets != 0)
      lease.emplace(_context, _stream, work.tickets, work.slots * facts.state_bytes);
    space = lease ? lease->parts : scratch{};
    runtime::launch(entry, divide_up(work.waves, facts.threads / _device.wave_size), facts.threads,
                    _stream, _parameter);
    if (lease) lease->mark_use();
  }

  const gpu_program& _program;
  const request& _call;
  checked_arrays _arrays;
  gpu_context& _context;
  runtime::stream _stream;
  device_facts _device;
  alignas(16) std::byte _parameter[16 * 2 + max_task_bytes + 8 * max_parts +
                                   sizeof(axes_frame<2, max_parts, max_rank>)];
  std::byte* _end = _parameter;
};

gpu_program::gpu_program(int device, const program_facts& facts, element stored,
                         std::vector<element> outputs, compiler compile)
    : _device(device),
      _facts(facts),
      _stored(stored),
      _outputs(std::move(outputs)),
      _compile(std::move(compile)) {
  if (_outputs.size() > max_parts || facts.task_bytes > launch::max_task_bytes) {
    refuse("one pass takes at most ", max_parts, " operators");
  }
}

runtime::function gpu_program::_function(int index, std::uint64_t context) const {
  loaded_kernel& kernel = _kernels[index];
  if (kernel.code == nullptr) {
    kernel.code = runtime::load(_compile(kernel_names[index]), "lanefold_reduce");
  }
  if (kernel.context != context || kernel.entry == nullptr) {
    kernel.entry = runtime::function_of(kernel.code);
    kernel.context = context;
  }
  return kernel.entry;
}

void gpu_program::run(request& call, runtime::stream on) const {
  const runtime::device_scope scope(_device);
  launch one(*this, call, gpu_context::of(scope), on);
  call.segmented ? one.over_segments() : one.over_axes();
}

template <class Start>
std::string gpu_program::_to_host(request& call, std::size_t bytes, runtime::stream on,
                                  const Start& start) const {
  const runtime::device_scope scope(_device);
  if (runtime::is_capturing(on)) refuse("the stream is being captured, and this call must wait");
  gpu_context& context = gpu_context::of(scope);
  workspace& space = context.default_space;
  workspace::pinned_block slot = space.borrow_pinned(bytes);
  call.outputs[0].data = slot.memory.get();
  launch one(*this, call, context, on);
  start(one);
  runtime::wait(on);
  std::string result(static_cast<const char*>(slot.memory.get()), bytes);
  space.return_pinned(std::move(slot));
  return result;
}

std::string gpu_program::run_to_host(request& call, runtime::stream on) const {
  const auto bytes = static_cast<std::size_t>(call.outputs[0].size() * bytes_of(_outputs[0]));
  return _to_host(call, bytes, on, [](launch& one) { one.over_axes(); });
}

std::string gpu_program::reduce_slice(request& call, int64_t offset, bool is_one_state,
                                      runtime::stream on) const {
  const auto size = static_cast<std::size_t>(_facts.for_axes.state_bytes);
  const state_rules rules{size, is_one_state, nullptr, nullptr, nullptr};
  const std::size_t count = rules.count(offset, checked_end(offset, call.input.size()));
  if (count == 0) return {};
  return _to_host(call, count * size, on,
                  [&](launch& one) { is_one_state ? one.over_axes() : one.over_forest(offset); });
}

}  // namespace lanefold::detail::python
