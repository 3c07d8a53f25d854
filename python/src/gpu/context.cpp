#include "gpu/context.hpp"

#include <map>

namespace lanefold::detail::python {

/// The scratch of one stream at a time. Nothing tells of a stream's end, so a new stream takes over
/// any whose work is done, and there are only as many as streams were ever busy at once.
struct gpu_context::stream_space {
  std::uint64_t stream_id = 0;
  workspace space{nullptr};
  runtime::event last_use = runtime::make_event();
};

gpu_context& gpu_context::of(const runtime::device_scope& scope) {
  static std::mutex lock;
  static auto& all = *new std::map<std::uint64_t, gpu_context*>;
  const std::scoped_lock hold(lock);
  gpu_context*& found = all[scope.context()];
  if (found == nullptr) found = new gpu_context(scope.context());
  return *found;
}

std::shared_ptr<gpu_context::stream_space> gpu_context::_space_for(runtime::stream on) {
  const std::uint64_t stream_id = runtime::id_of(on);
  const std::scoped_lock hold(_lock);
  auto found =
      std::ranges::find(_spaces, stream_id, [](const auto& each) { return each->stream_id; });
  if (found != _spaces.end() && (*found)->space.stream == on) return *found;
  // A second owner is a lease, whose launch the event does not yet cover.
  found = std::ranges::find_if(_spaces, [](const auto& each) {
    return each.use_count() == 1 && runtime::has_passed(each->last_use);
  });
  if (found == _spaces.end()) found = _spaces.insert(found, std::make_shared<stream_space>());
  (*found)->stream_id = stream_id;
  (*found)->space.stream = on;
  return *found;
}

gpu_context::lease::lease(gpu_context& context, runtime::stream on, int64_t tickets,
                          std::size_t slot_bytes, bool for_keys) {
  const auto reserve = [&](workspace& space) {
    parts = (for_keys ? space.for_keys() : space).reserve(tickets, slot_bytes, _turn);
  };
  if (runtime::is_legacy_default(on)) {
    reserve(context.default_space);
  } else if (runtime::is_capturing(on)) {
    // The graph owns this scratch. Asking for the stream's id would spoil the capture.
    parts = workspace(on).reserve(tickets, slot_bytes, _turn);
  } else {
    _borrowed = context._space_for(on);
    reserve(_borrowed->space);
  }
}

void gpu_context::lease::mark_use() {
  if (_borrowed) runtime::record(_borrowed->last_use, _borrowed->space.stream);
}

}  // namespace lanefold::detail::python
