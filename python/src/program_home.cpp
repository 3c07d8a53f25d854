#include "program_home.hpp"

namespace lanefold::detail::python {
namespace {

static_assert(state_home::host == host_device);

std::uint64_t queue_of(int device, std::uintptr_t stream) {
  if (device == host_device) return 0;
  const runtime::device_scope scope(device);
  if (runtime::is_capturing(as_stream(stream))) {
    refuse("the stream is being captured, and states cannot be kept in a graph");
  }
  return scope.context() << 48 ^ runtime::id_of(as_stream(stream));
}

}  // namespace

program_home::program_home(nb::object kept_by, nb::object joiner, int on_device,
                           std::uintptr_t stream)
    : state_home(on_device, queue_of(on_device, stream)),
      keeper(nb::cast<const cpu_program&>(kept_by)),
      _keeper(std::move(kept_by)),
      _joiner(std::move(joiner)),
      _stream(stream) {
  if (device != host) _last_use.emplace(device, stream);
}

std::shared_ptr<void> program_home::allocate(std::size_t bytes) const {
  if (device == host) return on_cpu::allocate_large(bytes);
  const runtime::device_scope scope(device);
  const auto release = [owner = device, context = scope.context()](void* memory) {
    if (!runtime::is_alive(owner, context)) return;
    const runtime::device_scope then(owner);
    runtime::release(memory);
  };
  return {runtime::allocate(bytes), release};
}

void program_home::join(const state_chain& chain, int64_t count, void* to) const {
  const int64_t step = 1;
  const layout from{"states", nullptr, 0, 1, 1, &count, &step};
  const layout joined{"states", to, keeper.rules().size, 1, 1, &count, &step};
  const settings none[max_parts] = {};
  program_request call{};
  call.inputs = {&from, 1};
  call.cut = from_states{{}, &chain};
  call.outputs = {&joined, 1};
  call.given = none;
  call.keeper = &keeper;
  execute(call);
}

void program_home::copy(void* to, const void* from, std::size_t bytes) const {
  if (device == host || bytes == 0) return;
  wait();
  const without_gil unlocked;
  const runtime::device_scope scope(device);
  runtime::copy_now(to, from, bytes);
}

void program_home::wait() const {
  if (!_last_use) return;
  if (!_last_use->is_alive()) throw error(message("the GPU was reset, and its states are lost"));
  const without_gil unlocked;
  const runtime::device_scope scope(device);
  _last_use->wait();
}

void program_home::execute(program_request& call) const {
  call.stream = _stream;
  nb::cast<const program&>(_joiner).execute(call);
  mark_use();
}

void program_home::mark_use() const {
  if (!_last_use) return;
  const runtime::device_scope scope(device);
  _last_use->move_on(_stream);
}

}  // namespace lanefold::detail::python
