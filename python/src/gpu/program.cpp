#include "interpreter.hpp"

#include <cstring>
#include <optional>

#include <lanefold/gpu/parameter.hpp>
#include <lanefold/gpu/scheduler.hpp>

#include "gpu/context.hpp"
#include "gpu/program.hpp"
#include "gpu/sorter.hpp"

namespace lanefold::detail::python {
namespace {

/// The members of `kernels_of`: one for each `kernel_kind`, and then their variants.
constexpr const char* kernel_names[] = {
    "rows",           "columns",      "pieces",  "half_pieces",     "threads",
    "segments",       "prefixes",     "windows", "long_windows",    "buckets",
    "joins",          "forest",       "whole",   "straight_forest", "exclusive_prefixes",
    "placed_buckets", "joined_states"};
constexpr int whole_kernel = static_cast<int>(kernel_kind::forest) + 1;
constexpr int straight_forest_kernel = whole_kernel + 1;
constexpr int exclusive_kernel = straight_forest_kernel + 1;
constexpr int placed_kernel = exclusive_kernel + 1;
constexpr int joined_states_kernel = placed_kernel + 1;
static_assert(std::size(kernel_names) == gpu_program::kernel_count);

constexpr int max_task_bytes = 1024;

const kernel_facts& facts_for(plan_case kind, const program_facts& all) {
  if (kind == plan_case::segments) return all.for_segments;
  if (kind == plan_case::buckets) return all.for_buckets;
  if (kind == plan_case::joins) return all.for_joins;
  if (kind == plan_case::prefixes) return all.for_prefixes;
  return kind == plan_case::windows ? all.for_windows : all.for_axes;
}

}  // namespace

gpu_program::gpu_program(int device, const program_facts& facts, compiler compile)
    : _device(device), _facts(facts), _compile(std::move(compile)) {
  if (greater(facts.task_bytes, facts.join_task_bytes + 8) > max_task_bytes)
    refuse("one pass takes at most ", max_parts, " operators");
}

void gpu_program::execute(program_request& call) const {
  call.op = {_facts.properties, true, call.given};
  const plan shape = make_plan(call);
  if (shape.outputs == 0) return;
  const without_gil unlocked;
  const runtime::device_scope scope(_device);
  gpu_context& context = gpu_context::of(scope);
  if (std::holds_alternative<by_keys>(call.cut)) return _sort_and_launch(call, shape, context);
  if (call.returned == nullptr) return _launch(call, shape, context, nullptr);

  const auto stream = reinterpret_cast<runtime::stream>(call.stream);
  if (runtime::is_capturing(stream))
    refuse("the stream is being captured, and this call must wait");
  workspace::pinned_block slot = context.default_space.borrow_pinned(call.returned->bytes());
  _launch(call, shape, context, slot.memory.get());
  runtime::wait(stream);
  call.returned->receive(slot.memory.get());
  context.default_space.return_pinned(std::move(slot));
}

void gpu_program::_sort_and_launch(program_request call, const plan& shape,
                                   gpu_context& context) const {
  gpu_sorter sorter(context, reinterpret_cast<runtime::stream>(call.stream));
  partition sort(call, shape, !_facts.reads_index && shape.outputs == 1);
  sorter.sort(sort);
  call.inputs = sort.sorted_inputs();
  _launch(call, sort.sorted, context, nullptr);
  sorter.mark_use();
}

void gpu_program::_launch(const program_request& call, const plan& shape, gpu_context& context,
                          void* slot) const {
  const bool is_forest = shape.kind == plan_case::forest;
  const bool is_straight = (is_forest || shape.kind == plan_case::whole) && shape.reduced_rank == 1;
  const bool needs_places = call.is_keyed() && _facts.reads_index;
  const kernel_facts& facts =
      needs_places ? _facts.for_placed_buckets : facts_for(shape.kind, _facts);
  const device_facts device = context.facts();
  const schedule work = make_schedule(shape, facts, device);
  int kernel = static_cast<int>(work.kernel);
  if (is_straight) kernel = is_forest ? straight_forest_kernel : whole_kernel;
  if (shape.kind == plan_case::prefixes && shape.exclusive) kernel = exclusive_kernel;
  if (needs_places) kernel = placed_kernel;
  const bool is_join = shape.kind == plan_case::joins, gives_states = call.keeper != nullptr;
  if (is_join && gives_states) kernel = joined_states_kernel;
  const runtime::function entry =
      _kernels[kernel].in(context.id, [&] { return _compile(kernel_names[kernel]); });

  // The kernel's parameter starts with its operands, as `kernels_of` lays them out.
  alignas(16) std::byte
      parameter[16 * max_arrays + max_task_bytes + sizeof(buckets_frame<max_arrays, 0, max_rank>)];
  std::byte* next = parameter;
  const auto put = [&](const auto& word) {
    std::memcpy(next, static_cast<const void*>(&word), sizeof(word));
    next += sizeof(word);
  };
  for (const int64_t* step = shape.innermost().stride; const layout& array : call.inputs) {
    const int64_t skipped =
        skipped_by_source(shape) * *step * static_cast<int64_t>(array.element_size);
    put(static_cast<const std::byte*>(array.data) + skipped);
    put(*step++);
  }
  const std::size_t origin_bytes = gives_states ? sizeof(call.origin) : 0;
  const std::size_t task_bytes =
      is_join ? _facts.join_task_bytes : _facts.task_bytes - origin_bytes;
  std::memset(next, 0, task_bytes);
  std::memcpy(next, call.op.task, _facts.parts * sizeof(settings));
  next += task_bytes;
  if (gives_states) put(call.origin);
  for (const layout& array : call.outputs) put(array.data);
  if (slot != nullptr) put(slot);

  const auto stream = reinterpret_cast<runtime::stream>(call.stream);
  std::optional<gpu_context::lease> lease;
  if (work.tickets != 0 || work.slots != 0)
    lease.emplace(context, stream, work.tickets, work.slots * facts.state_bytes);
  const int outputs = slot != nullptr ? 1 : static_cast<int>(call.outputs.size());
  fill_frame(next, {outputs, is_straight ? 1 : max_rank}, call, shape, work,
             lease ? lease->parts : meeting_space{});
  runtime::launch(entry, blocks_of(work, facts, device), facts.threads, stream, parameter);
  if (lease) lease->mark_use();
}

}  // namespace lanefold::detail::python
